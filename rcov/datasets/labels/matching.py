"""Finding the image that a label file speaks of."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

# Folders that say what kind of file they hold, and so differ between an image and its labels.
KINDS = {"images", "jpegimages", "pngimages", "labels", "annotations", "annotation", ".", ".."}


def _parts(name: str) -> list[str]:
    """The file's name, then its folders from the inside out."""
    file, *folders = (
        unicodedata.normalize("NFC", name).casefold().replace("\\", "/").split("/")[::-1]
    )
    return [file, *(folder for folder in folders if folder not in KINDS)]


class _Group:
    """Images that are alike in the first `depth` parts of their names."""

    def __init__(self, members: list[tuple[Path, list[str]]], depth: int) -> None:
        self.members, self._depth = members, depth

    @cached_property
    def by_part(self) -> dict[str, "_Group"]:
        groups = defaultdict(list)
        for path, parts in self.members:
            if self._depth < len(parts):
                groups[parts[self._depth]].append((path, parts))
        return {part: _Group(members, self._depth + 1) for part, members in groups.items()}

    @cached_property
    def passed_over(self) -> "_Group":
        return _Group(self.members, self._depth + 1)


class Finder:
    """Looks up a name or a stem. Of several matches, those that share its folders win."""

    def __init__(self, paths: Sequence[Path]) -> None:
        names = ((p, name) for p in paths for name in {p.absolute(), p.absolute().with_suffix("")})
        self._all = _Group([(path, _parts(name.as_posix())) for path, name in names], 0)

    def __call__(self, name: str, written_in: Path) -> list[Path]:
        """`name` is looked for from the folder of the file that it is `written_in`."""
        file, *folders = _parts(f"{written_in.absolute().parent.as_posix()}/{name}")
        if not (group := self._all.by_part.get(file)):
            return []
        for folder in folders:
            if len(group.members) == 1:
                break
            group = group.by_part.get(folder) or group.passed_over
        return [path for path, _ in group.members]
