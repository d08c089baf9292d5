"""Photos with boxes, from COCO, Pascal VOC, YOLO or PASCAL 1.00 labels."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rcov.datasets.benchmark import images_in
from rcov.datasets.labels.coco import read_coco
from rcov.datasets.labels.pascal import is_pascal, read_pascal
from rcov.datasets.labels.sheet import Sheet, text_of
from rcov.datasets.labels.voc import read_voc
from rcov.datasets.labels.yolo import read_yolo
from rcov.descriptors.images import image_size, list_files
from rcov.errors import InputError


class Photo(NamedTuple):
    path: Path
    boxes: np.ndarray  # (n, 4), clipped to the image
    ignored: np.ndarray


def _read_folder(folder: Path) -> list[Sheet]:
    names_file = folder / "classes.txt"
    names = (
        [line.strip() for line in text_of(names_file).splitlines()] if names_file.exists() else []
    )
    paths, sheets = list_files(folder, {".xml"}, True) or list_files(folder, {".txt"}, True), []
    for path in paths:
        image = path.relative_to(folder).with_suffix("").as_posix()
        if path.suffix.lower() == ".xml":
            sheets.append(read_voc(path, image))
        elif path.name != names_file.name and not path.name.lower().startswith("readme"):
            text = text_of(path)
            sheets.append(
                read_pascal(path, text, image)
                if is_pascal(text)
                else read_yolo(path, text, image, names)
            )
    return sheets


def finder(paths: Sequence[Path]) -> Callable[[str], list[Path]]:
    """Looks up a name or a stem. Of several matches, those that share most folders win."""

    def parts(name: str) -> list[str]:
        return unicodedata.normalize("NFC", name).casefold().split("/")[::-1]

    by_name = defaultdict(list)
    for path in paths:
        for name in {path.name, path.stem}:
            by_name[parts(name)[0]].append(path)

    def find(name: str) -> list[Path]:
        found = by_name.get(parts(name)[0], [])
        shared = [
            sum(a == b for a, b in zip(parts(name)[1:], parts(p.as_posix())[1:])) for p in found
        ]
        return [path for path, count in zip(found, shared) if count == max(shared)]

    return find


def _photo(path: Path, sheet: Sheet, category: str | None) -> Photo:
    size = image_size(path)
    if sheet.size not in (None, size):
        raise InputError(
            f"{sheet.source}: made for an image of "
            f"{'x'.join(f'{n:g}' for n in sheet.size or ())}, but "
            f"{path} is {size[0]}x{size[1]} when upright. Was it resized or turned after labelling?"
        )
    labels = [label for label in sheet.labels if label.category == category]
    corners = np.reshape([label.box for label in labels], (-1, 2, 2)) * (
        size if sheet.relative else 1.0
    )
    boxes = np.sort(corners, axis=1).reshape(-1, 4).clip(0, size * 2)
    seen = (boxes[:, 2:] > boxes[:, :2]).all(1)
    ignored = np.array([label.ignored for label in labels], bool)
    return Photo(path, boxes[seen & ~ignored], boxes[seen & ignored])


def read_labelled(
    images: Path, labels: Path | None = None, category: str | None = None
) -> list[Photo]:
    """The photos in a folder. `labels` is a COCO file or a folder, by default the same one.

    In YOLO an image with no label file is a background. In the other formats it is left out.
    """
    paths, labels = images_in(images, recursive=True), labels or images
    if not labels.exists():
        raise InputError(f"{labels}: no such file or folder")
    sheets = _read_folder(labels) if labels.is_dir() else list(read_coco(labels).values())
    if not sheets:
        raise InputError(
            f"{labels}: no labels; name a COCO .json file, or a folder of .xml or .txt files"
        )
    categories = sorted({label.category for sheet in sheets for label in sheet.labels})
    if not categories:
        raise InputError(f"{labels}: the label files hold no objects")
    if category not in categories and (category or len(categories) != 1):
        raise InputError(f"{labels}: choose a class with --category, from: {', '.join(categories)}")
    find, matched = finder(paths), dict[Path, Sheet]()
    for sheet in sheets:
        if len(found := find(sheet.image)) != 1:
            raise InputError(
                f"{sheet.source}: {len(found)} images in {images} are called {sheet.image}"
            )
        if matched.setdefault(found[0], sheet) is not sheet:
            raise InputError(f"{sheet.source}: {found[0]} is labelled twice")
    if all(sheet.relative for sheet in sheets):
        matched = {path: Sheet("", "", []) for path in paths} | matched
    return [_photo(path, matched[path], category or categories[0]) for path in sorted(matched)]
