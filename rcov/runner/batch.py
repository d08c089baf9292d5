"""`rcov detect`: many files in, with their boxes and drawings out."""

import glob
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rcov.descriptors.images import list_images, only_images, read_image
from rcov.detect.detector import Detector
from rcov.detect.grouping import Found
from rcov.errors import InputError
from rcov.folders import written_by_rcov
from rcov.outputs import Outputs, digest
from rcov.reports import drawing

Complain = Callable[[str], None]


def find_images(patterns: Sequence[str], complain: Complain) -> list[Path]:
    """The images that files, folders and globs name. Only a file's own name gives a drawing."""
    found, is_ours = [], written_by_rcov()
    for pattern in patterns:
        literal = Path(pattern).exists()
        paths = [*map(Path, [pattern] if literal else sorted(glob.glob(pattern, recursive=True)))]
        files = [path for path in paths if not path.is_dir() and not _is_clutter(path)]
        images = files if literal else [path for path in only_images(files) if not is_ours(path)]
        images += [image for path in paths if path.is_dir() for image in list_images(path, True)]
        if not images and not (literal and _is_clutter(paths[0])):
            complain(f"{pattern}: {'no images' if paths else 'no such file or folder'}")
        found += images
    return list(dict.fromkeys(found))


def _is_clutter(path: Path) -> bool:
    return path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")


class Drawings:
    """The photos' folders are kept, so that names cannot collide."""

    def __init__(self, images: Sequence[Path], outputs: Outputs) -> None:
        whole = [Path(os.path.abspath(path)) for path in images]
        root = os.path.commonpath([path.parent for path in whole])
        names = (path.relative_to(root).as_posix() for path in whole)
        self._names = {
            path: name if name.lower().endswith((".jpg", ".jpeg", ".png")) else f"{name}.png"
            for path, name in zip(images, names)
        }
        targets = {(outputs.folder / name).resolve() for name in self._names.values()}
        if targets & {path.resolve() for path in images} or len(targets) < len(set(whole)):
            raise InputError(
                f"{outputs.folder}: drawing there would overwrite a photo or another's drawing; "
                "choose another folder"
            )
        outputs.check(self._names.values())
        self._outputs = outputs

    def save(self, path: Path, picture: Any) -> None:
        """It replaces a drawing of the same photo. That of another is set aside."""
        name, job = self._names[path], os.path.relpath(path, self._outputs.folder)
        self._outputs.write(name, drawing.picture_file(picture, name), f"drawing:{digest(job)}")


def detect_all(
    detector: Detector,
    images: Sequence[Path],
    options: dict[str, Any],
    drawings: Drawings | None,
    complain: Complain,
) -> dict[Path, Found]:
    """A file that cannot be read or drawn is complained of, and the rest go on."""
    search, results = detector.searching(**options), {}
    for path in images:
        try:
            image = read_image(path, "RGB" if detector.classifier.layout.colour else "L")
            results[path] = found = detector.detect(image, **options)
            if drawings and search.grouping == "mean-shift":
                windows = detector.detect(image, **dict[str, Any](options, grouping="none"))
                drawings.save(path, drawing.draw_modes(path, found, windows))
            elif drawings:
                drawings.save(path, drawing.draw_boxes(path, found, detector.classes))
        except (InputError, OSError) as error:
            complain(f"{path}: {str(error).removeprefix(f'{path}: ')}")
    return results
