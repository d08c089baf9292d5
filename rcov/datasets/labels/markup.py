"""XML labels: Pascal VOC, with a file for each image, and CVAT's and dlib's, with one for all."""

import math
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rcov.datasets.labels.sheet import Label, Sheet, enclosing, is_true, number
from rcov.errors import InputError


def read_xml(path: Path) -> list[Sheet]:
    """No sheets if it is XML of another kind."""
    try:
        root = ElementTree.fromstring(path.read_bytes().strip() or b"<annotation/>")
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(
            f"{path}: not XML in UTF-8 or in the encoding it states: {error}"
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag == "annotation":
        labels = [_voc_object(each, path) for each in root.findall("object")]
        size = _size(root.findtext("size/width"), root.findtext("size/height"), path)
        return [Sheet(path, path.stem, labels, size)]
    if root.tag == "annotations":
        if root.find("track") is not None:
            raise InputError(f"{path}: CVAT's tracks are not read; export as CVAT for images")
        return [_cvat_image(image, path) for image in root.findall("image")]
    if root.tag == "dataset":
        return [_dlib_image(image, path) for image in root.findall("images/image")]
    return []


def _size(width: str | None, height: str | None, path: Path) -> tuple[float, ...] | None:
    size = number(width or 0, path), number(height or 0, path)
    return size if all(size) else None


def _numbers(element: Element, names: str, path: Path) -> list[float]:
    """Each is an attribute or a child."""
    return [
        number(element.get(name) or element.findtext(name, ""), f"{path}: {name}")
        for name in names.split()
    ]


def _voc_object(element: Element, path: Path) -> Label:
    """Pixels are counted from 1, and "difficult" is ignored. `robndbox` is roLabelImg's."""
    if (turned := element.find("robndbox")) is not None:
        x, y, width, height, radians = _numbers(turned, "cx cy w h angle", path)
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        degrees = math.degrees(radians)
    else:
        x1, y1, x2, y2 = _numbers(element, "bndbox/xmin bndbox/ymin bndbox/xmax bndbox/ymax", path)
        box, angle = (x1 - 1, y1 - 1, x2, y2), "attributes/attribute[name='rotation']/value"
        degrees = number(element.findtext(angle) or element.findtext("rotation") or 0, path)
    name = element.findtext("name", "").strip()
    return Label(name, enclosing(box, degrees), is_true(element.findtext("difficult")))


def _cvat_image(image: Element, path: Path) -> Sheet:
    labels = []
    for shape in image:
        if shape.tag == "box":
            box = tuple(_numbers(shape, "xtl ytl xbr ybr", path))
            box = enclosing(box, number(shape.get("rotation") or 0, path))
        elif shape.tag == "polygon":
            points = shape.get("points", "").replace(";", ",").split(",")
            xs, ys = ([number(each, path) for each in points[axis::2]] for axis in (0, 1))
            box = min(xs), min(ys, default=0), max(xs), max(ys, default=0)
        elif shape.tag == "mask":
            left, top, width, height = _numbers(shape, "left top width height", path)
            box = left, top, left + width, top + height
        elif shape.tag == "ellipse":
            x, y, rx, ry = _numbers(shape, "cx cy rx ry", path)
            angle = math.radians(number(shape.get("rotation") or 0, path))
            cos, sin = math.cos(angle), math.sin(angle)
            wide, high = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
            box = x - wide, y - high, x + wide, y + high
        else:  # tags, points and lines mark no area
            continue
        labels.append(Label(shape.get("label", "").strip(), box))
    size = _size(image.get("width"), image.get("height"), path)
    return Sheet(path, image.get("name", ""), labels, size)


def _dlib_image(image: Element, path: Path) -> Sheet:
    labels = []
    for box in image.findall("box"):
        left, top, width, height = _numbers(box, "left top width height", path)
        name, corners = box.findtext("label", "").strip(), (left, top, left + width, top + height)
        labels.append(Label(name or "object", corners, is_true(box.get("ignore"))))
    size = _size(image.get("width"), image.get("height"), path)
    return Sheet(path, image.get("file", ""), labels, size)
