"""Photos with boxes, from COCO, Pascal VOC, YOLO, CVAT, dlib or PASCAL 1.00 labels."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rcov.datasets.benchmark import images_in
from rcov.datasets.labels.coco import is_coco
from rcov.datasets.labels.exports import MASK_FOLDERS, held_out, read_sheets
from rcov.datasets.labels.matching import Finder
from rcov.datasets.labels.sheet import Sheet, composed
from rcov.descriptors.images import image_size
from rcov.detect.scoring import Truth
from rcov.errors import InputError, notice, some


class Photo(NamedTuple):
    path: Path
    boxes: np.ndarray  # (n, 4), clipped to the image
    ignored: np.ndarray
    labels: tuple[str, ...] = ()  # the class of each box, and then of each ignored one
    source: Path = Path()  # where they are written

    def truth(self, name: str) -> Truth:
        own = np.array(self.labels, str) == name
        return Truth(self.boxes[own[: len(self.boxes)]], self.ignored[own[len(self.boxes) :]])


def _photo(path: Path, sheet: Sheet, classes: list[str], dropped: Counter[str]) -> Photo:
    size = image_size(path)
    if sheet.size not in (None, size):
        raise InputError(
            f"{sheet.source}: made for an image of "
            f"{'x'.join(f'{n:g}' for n in sheet.size or ())}, but "
            f"{path} is {size[0]}x{size[1]} when upright. Was it resized or turned after labelling?"
        )
    labels = [label for label in sheet.labels if composed(label.category) in classes]
    distinct = list(
        {(composed(label.category), label.box, label.ignored): label for label in labels}.values()
    )
    corners = np.reshape([label.box for label in distinct], (-1, 2, 2))
    corners = np.sort(corners * (size if sheet.relative else 1.0), axis=1)
    boxes = corners.reshape(-1, 4).clip(0, size * 2)
    seen = (boxes[:, 2:] - boxes[:, :2] >= 1).all(1)
    dropped["repeat another"] += len(labels) - len(distinct)
    dropped["have under a pixel inside their image"] += int((~seen).sum())
    ignored = np.array([label.ignored for label in distinct], bool)
    names = np.array([composed(label.category) for label in distinct], str)
    kept = np.append(names[seen & ~ignored], names[seen & ignored]).tolist()
    return Photo(path, boxes[seen & ~ignored], boxes[seen & ignored], tuple(kept), sheet.source)


def _classes(sheets: list[Sheet], wanted: str | None, labels: Path, several: bool) -> list[str]:
    """The class that `wanted` names or numbers, or else all."""
    every = [label for sheet in sheets for label in sheet.labels]
    names = {
        str(label.number): composed(label.category) for label in every if label.number is not None
    }
    categories = sorted({composed(label.category) for label in every})
    if not categories:
        raise InputError(f"{labels}: the label files hold no objects")
    if wanted in categories or (not wanted and (several or len(categories) == 1)):
        return [wanted] if wanted else categories
    if wanted in names:
        return [names[wanted]]
    raise InputError(f"{labels}: choose a class with --category, from: {', '.join(categories)}")


def _check_units(sheets: list[Sheet]) -> None:
    largest: dict[Path, float] = {}
    for sheet in (sheet for sheet in sheets if not sheet.relative):
        for label in sheet.labels:
            largest[sheet.source] = max(largest.get(sheet.source, 0), *label.box)
    if fractional := [source for source, value in largest.items() if 0 < value <= 2]:
        raise InputError(
            f"{fractional[0]}: its boxes are fractions of the image, but this format "
            "counts pixels; multiply them by the image's width and height"
        )


def _matched(sheets: list[Sheet], find: Finder, images: Path) -> dict[Path, Sheet]:
    matched: dict[Path, Sheet] = {}
    for sheet in sheets:
        if len(found := find(sheet.image, sheet.source)) != 1:
            raise InputError(
                f"{sheet.source}: {len(found)} images in {images} are called {sheet.image}"
            )
        if (first := matched.setdefault(found[0], sheet)) is not sheet:
            raise InputError(
                f"{found[0]} is labelled twice, in {first.source} and {sheet.source}: "
                "name one file or folder with --labels"
            )
    return matched


def _labelled_otherwise(paths: list[Path]) -> set[Path]:
    """The folders with a COCO file of their own: without YOLO files, they are not backgrounds."""
    return {f for f in {path.parent for path in paths} if any(map(is_coco, f.glob("*.json")))}


def read_labelled(
    images: Path,
    labels: Path | None = None,
    category: str | None = None,
    training: bool = False,
    several: bool = False,
) -> list[Photo]:
    """The photos in a folder. `labels` is a file or a folder, by default the same folder.

    In YOLO an image with no label file is a background. In the other formats it is left out.
    For `training`, so are an export's validation and test photos, if it has others.
    With no `category`, there must be one class alone unless `several` may be.
    """
    paths = [p for p in images_in(images, recursive=True) if p.parent.name not in MASK_FOLDERS]
    find, labels = Finder(paths), labels or images
    if not (sheets := read_sheets(labels, find)):
        raise InputError(
            f"{labels}: no labels; name a .json or .xml file, or a folder of .xml or .txt files"
        )
    classes = _classes(sheets, category and composed(category), labels, several)
    _check_units(sheets)
    matched = _matched(sheets, find, images)
    unlabelled = [path for path in paths if path not in matched]
    if all(sheet.relative for sheet in sheets):
        unknown = _labelled_otherwise(unlabelled)
        matched |= {p: Sheet(p, "", []) for p in unlabelled if p.parent not in unknown}
    if left := [str(path) for path in unlabelled if path not in matched]:
        notice(f"{len(left)} images have no labels, and are left out: {some(left)}")
    if training:
        held = held_out(images, {path: sheet.source for path, sheet in matched.items()})
        if 0 < len(held) < len(matched):
            notice(
                f"{len(held)} photos in {images} are for validation or testing, and are left out"
            )
            matched = {path: sheet for path, sheet in matched.items() if path not in held}
    dropped = Counter[str]()
    photos = [_photo(path, matched[path], classes, dropped) for path in sorted(matched)]
    for cause, count in (+dropped).items():
        notice(f"{labels}: {count} boxes {cause}, and are dropped")
    return photos
