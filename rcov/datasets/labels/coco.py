"""COCO JSON: one file for all images. A crowd is an ignored box."""

import json
from pathlib import Path

from rcov.datasets.labels.sheet import Label, Sheet, number
from rcov.errors import InputError


def read_coco(path: Path) -> dict[object, Sheet]:
    """The sheets by image id."""
    try:
        content = json.loads(path.read_bytes())
        names = {str(each["id"]): str(each["name"]).strip() for each in content["categories"]}
        sheets = {}
        for image in content["images"]:
            stated = image.get("width") and image.get("height")
            size = (
                tuple(number(image[key], path) for key in ("width", "height")) if stated else None
            )
            sheets[image["id"]] = Sheet(str(path), image["file_name"].replace("\\", "/"), [], size)
        by_text = {str(key): sheet for key, sheet in sheets.items()}
        if len(by_text) < len(content["images"]):
            raise InputError(f"{path}: two images have the same id")
        for each in content.get("annotations", []):
            x, y, width, height = (number(value, path) for value in each["bbox"])
            ignored = any(each.get(flag) in (1, "1", "true") for flag in ("iscrowd", "ignore"))
            label = Label(names[str(each["category_id"])], (x, y, x + width, y + height), ignored)
            by_text[str(each["image_id"])].labels.append(label)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not COCO labels: the key or id {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not COCO labels: {error}") from error
    return sheets
