"""COCO JSON: one file for all images. A crowd is an ignored box."""

import json
from pathlib import Path
from typing import Any

from rcov.datasets.labels.sheet import Label, Sheet, enclosing, is_true, number
from rcov.errors import InputError


def is_coco(path: Path) -> bool:
    content = path.read_bytes() if path.suffix.lower() == ".json" else b""
    return all(key in content for key in (b'"images"', b'"categories"', b'"bbox"'))


def _names(content: Any) -> dict[str, str]:
    return {str(each["id"]): str(each["name"]).strip() for each in content["categories"]}


def category_names(path: Path) -> dict[str, str]:
    """By id, in a file that `read_coco` has read."""
    return _names(json.loads(path.read_bytes()))


def read_coco(path: Path) -> dict[object, Sheet]:
    """The sheets by image id."""
    try:
        content = json.loads(path.read_bytes())
        names, sheets = _names(content), {}
        for image in content["images"]:
            stated = image.get("width") and image.get("height")
            size = (
                tuple(number(image[key], path) for key in ("width", "height")) if stated else None
            )
            sheets[image["id"]] = Sheet(path, str(image["file_name"]), [], size)
        by_text = {str(key): sheet for key, sheet in sheets.items()}
        if len(by_text) < len(content["images"]):
            raise InputError(f"{path}: two images have the same id")
        for each in content.get("annotations", []):
            x, y, width, height = (number(value, path) for value in each["bbox"])
            ignored = any(is_true(each.get(flag)) for flag in ("iscrowd", "ignore"))
            attributes = each.get("attributes")  # where CVAT puts the rotation
            turned = each | (attributes if isinstance(attributes, dict) else {})
            degrees = number(turned.get("rotation") or 0, path)
            box = enclosing((x, y, x + width, y + height), degrees)
            label = Label(names[str(each["category_id"])], box, ignored)
            by_text[str(each["image_id"])].labels.append(label)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8; save it so") from error
    except KeyError as error:
        raise InputError(f"{path}: not COCO labels: the key or id {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not COCO labels: {error}") from error
    return sheets
