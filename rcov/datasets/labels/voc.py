"""Pascal VOC XML: a file for each image, with pixels counted from 1. "Difficult" is ignored."""

from pathlib import Path
from xml.etree import ElementTree

from rcov.datasets.labels.sheet import Label, Sheet, number
from rcov.errors import InputError


def read_voc(path: Path, image: str) -> Sheet:
    try:
        root = ElementTree.fromstring(path.read_bytes().strip() or b"<annotation/>")
    except (ElementTree.ParseError, ValueError) as error:
        raise InputError(f"{path}: not XML: {error}") from error
    if root.tag.rpartition("}")[2] != "annotation":
        raise InputError(f"{path}: not Pascal VOC labels: the root element is not <annotation>")
    labels = []
    for each in root.findall("{*}object"):
        x1, y1, x2, y2 = (
            number(each.findtext(f"{{*}}bndbox/{{*}}{tag}", ""), f"{path}: <{tag}>")
            for tag in ("xmin", "ymin", "xmax", "ymax")
        )
        difficult = each.findtext("{*}difficult", "").strip().lower() in ("1", "true")
        labels.append(
            Label(each.findtext("{*}name", "").strip(), (x1 - 1, y1 - 1, x2, y2), difficult)
        )
    size = tuple(
        number(root.findtext(f"{{*}}size/{{*}}{tag}") or 0, path) for tag in ("width", "height")
    )
    return Sheet(str(path), image, labels, size if all(size) else None)
