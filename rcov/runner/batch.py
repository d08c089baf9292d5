"""`rcov detect`: many files in, and their boxes out as a table, CSV or COCO results."""

import csv
import glob
import io
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rcov.descriptors.images import list_images, only_images, read_image
from rcov.detect import drawing
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections
from rcov.errors import InputError
from rcov.runner.text import as_cell


def find_images(
    patterns: Sequence[str], complain: Callable[[str], None], skip: Path | None
) -> list[Path]:
    """The images that files, folders and globs name. Folders are searched without `skip`."""
    found: list[Path] = []
    for pattern in patterns:
        literal = Path(pattern).exists()
        paths = [
            Path(name)
            for name in ([pattern] if literal else sorted(glob.glob(pattern, recursive=True)))
        ]
        images = []
        for path in paths:
            if path.is_dir():
                others = skip.resolve() if skip and skip.resolve() != path.resolve() else None
                images += [p for p in list_images(path, True) if others not in p.resolve().parents]
            elif not is_clutter(path) and (literal or only_images([path])):
                images.append(path)
        if not images and not (literal and is_clutter(paths[0])):
            complain(f"{pattern}: {'no images' if paths else 'no such file or folder'}")
        found += images
    return list(dict.fromkeys(found))


def is_clutter(path: Path) -> bool:
    return path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")


def picture_paths(images: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """Where each drawing goes. Folders are kept, so that names cannot collide."""
    whole = [Path(os.path.abspath(path)) for path in images]
    root = os.path.commonpath([path.parent for path in whole])
    targets = [folder / path.relative_to(root) for path in whole]
    targets = [
        p if p.suffix.lower() in (".jpg", ".jpeg", ".png") else Path(f"{p}.png") for p in targets
    ]
    if {path.resolve() for path in targets} & {path.resolve() for path in images}:
        raise InputError(
            f"{folder}: drawing there would overwrite the photos; choose another folder"
        )
    return dict(zip(images, targets))


def detect_all(
    detector: Detector,
    images: Sequence[Path],
    options: dict[str, Any],
    draw: Path | None,
    complain: Callable[[str], None],
) -> dict[Path, Detections]:
    """A file that cannot be done is complained of, and the rest go on."""
    search, results = detector.searching(**options), {}
    pictures = picture_paths(images, draw) if draw and images else {}
    for path in images:
        try:
            image = read_image(path)
            results[path] = found = detector.detect(image, **options)
        except InputError as error:
            complain(f"{path}: {str(error).removeprefix(f'{path}: ')}")
            continue
        if draw and search.grouping == "mean-shift":
            windows = detector.detect(image, **dict[str, Any](options, grouping="none"))
            drawing.save_picture(drawing.draw_modes(path, found, windows), pictures[path])
        elif draw:
            drawing.save_picture(drawing.draw_boxes(path, found), pictures[path])
    return results


def as_table(results: dict[Path, Detections]) -> str:
    lines = ["".join(f"{name:>9}" for name in ("x1", "y1", "x2", "y2", "score")) + "  image"]
    for path, found in results.items():
        name = "".join(letter if letter.isprintable() else "?" for letter in str(path))
        lines += [
            "".join(f"{edge:9.1f}" for edge in box) + f"{score:9.3f}  {name}"
            for box, score in zip(*found)
        ]
    return "\n".join(lines) + "\n"


def as_csv(results: dict[Path, Detections]) -> str:
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["image", "x1", "y1", "x2", "y2", "score"])
    for path, found in results.items():
        writer.writerows(
            [as_cell(str(path)), *box.round(2), f"{score:.6g}"] for box, score in zip(*found)
        )
    return text.getvalue()


def coco_ids(images: Sequence[Path], labels: Path | None) -> dict[Path, Any]:
    """From a COCO file; else each file's stem if all are distinct numbers; else its path."""
    if labels is None:
        numbers = {path: int(path.stem) for path in images if path.stem.isdecimal()}
        return numbers if len(set(numbers.values())) == len(images) else {p: str(p) for p in images}
    from rcov.datasets.labels import Finder
    from rcov.datasets.labels.coco import read_coco

    find = Finder(images)
    ids = {
        path: key for key, sheet in read_coco(labels).items() for path in find(sheet.image, labels)
    }
    for path in set(images) - set(ids):
        raise InputError(f"{labels}: has no image called {path.name}")
    return ids


def as_coco(results: dict[Path, Detections], ids: dict[Path, Any], category: int) -> str:
    entries = [
        {
            "image_id": ids[path],
            "category_id": category,
            "bbox": [round(float(value), 2) for value in (*box[:2], *(box[2:] - box[:2]))],
            "score": float(score),
        }
        for path, found in results.items()
        for box, score in zip(*found)
    ]
    return json.dumps(entries) + "\n"
