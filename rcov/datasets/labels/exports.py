"""The label files in a folder, as Roboflow, Ultralytics, CVAT, Darknet, VOC and dlib leave it."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from rcov.datasets.labels.coco import is_coco, read_coco
from rcov.datasets.labels.markup import read_xml
from rcov.datasets.labels.matching import Finder
from rcov.datasets.labels.pascal import is_pascal, read_pascal
from rcov.datasets.labels.sheet import Sheet
from rcov.datasets.labels.yolo import NAME_FILES, Classes, read_classes, read_yolo
from rcov.errors import InputError
from rcov.folders import list_files

MASK_FOLDERS = {"SegmentationClass", "SegmentationObject"}  # VOC's masks have the photos' names
_HELD_OUT = re.compile(r"(?i)(instances_|.*_)?(test|testing|val|valid|validation)\d*")


def read_sheets(labels: Path, find: Finder) -> list[Sheet]:
    """Of one file or of a folder. Text files count only where no XML does, and COCO's last."""
    if not labels.exists():
        raise InputError(f"{labels}: no such file or folder")
    if labels.is_file():
        is_xml = labels.suffix.lower() == ".xml"
        return read_xml(labels) if is_xml else list(read_coco(labels).values())
    files = list_files(labels)
    xml, text, json = (
        [path for path in files if path.suffix.lower() == suffix]
        for suffix in (".xml", ".txt", ".json")
    )
    return (
        [sheet for path in xml for sheet in read_xml(path)]
        or list(_text_sheets(text, labels, find))
        or [sheet for path in filter(is_coco, json) for sheet in read_coco(path).values()]
    )


def _text_sheets(paths: Sequence[Path], root: Path, find: Finder) -> Iterator[Sheet]:
    outermost = root.absolute().parent.parent  # as in root = data/labels/train

    @cache
    def classes(folder: Path) -> Classes:
        """The nearest to a label file."""
        found = read_classes(folder)
        return found or (Classes({}) if folder == outermost else classes(folder.parent))

    for path in paths:
        content = path.read_bytes()
        if is_pascal(content):
            yield read_pascal(path)
        elif find(path.stem, path) or _has_rows(path, content):
            yield read_yolo(path, classes(path.absolute().parent))


def _has_rows(path: Path, content: bytes) -> bool:
    """Unlike notes, lists of images and class names, labels whose image is lost are an error."""
    is_names = any(fnmatch(path.name, pattern) for pattern in NAME_FILES)
    return not is_names and bool(re.match(rb"\W*\d+(\s+-?[\d.,]+){4}", content))


def held_out(root: Path, sources: dict[Path, Path]) -> set[Path]:
    """The images that an export sets apart for validation or testing.

    `sources` gives each image's label file. The split is in a folder's or that file's name, or in
    a list such as test.txt.
    """
    find, held = Finder(list(sources)), set()
    for image, source in sources.items():
        names = [*image.relative_to(root).parts[:-1], *[source.stem] * (source.stem != image.stem)]
        if any(map(_HELD_OUT.fullmatch, names)):
            held.add(image)
    for path in list_files(root):
        if re.fullmatch(r"(?i)(test|val|valid|validation)\.txt", path.name):
            for line in path.read_text("utf-8-sig", "replace").splitlines():
                held.update(found if len(found := find(line.strip(), path)) == 1 else ())
    return held
