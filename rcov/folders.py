"""Listing the user's files."""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from rcov.errors import InputError, notice
from rcov.outputs import LEDGER, Outputs


def list_files(folder: Path, recursive: bool = True) -> list[Path]:
    """In order of name, through links, without hidden files and without what rcov wrote."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    is_ours = written_by_rcov()
    return sorted(path for path in _walk(folder, recursive) if not is_ours(path))


def _walk(root: Path, recursive: bool) -> Iterator[Path]:
    seen: set[Path] = set()
    waiting = [root]
    while waiting:
        folder = waiting.pop()
        if (real := folder.resolve()) in seen:  # a loop, or a second way to the same photos
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
        except PermissionError as error:
            notice(f"{folder} is skipped: {error.strerror}")
            continue
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            path = folder / entry.name
            if entry.is_dir():
                if recursive:  # linked folders come last, so that a photo keeps its real name
                    waiting.insert(0 if entry.is_symlink() else len(waiting), path)
            elif not entry.is_file():
                notice(f"{path} is skipped: it is a broken link, or not a plain file")
            else:
                yield path


def written_by_rcov() -> Callable[[Path], bool]:
    """A test for whether a file is a drawing or a figure of rcov's, and so not a photo."""

    @cache
    def ledgers(folder: Path) -> list[Outputs]:
        above = ledgers(folder.parent) if folder.parent != folder else []
        return [*above, Outputs(folder)] if os.path.isfile(folder / LEDGER) else above

    def is_ours(path: Path) -> bool:
        whole = Path(os.path.abspath(path))
        names = ((each, whole.relative_to(each.folder)) for each in ledgers(whole.parent))
        return any(outputs.job_of(name.as_posix()) is not None for outputs, name in names)

    return is_ours
