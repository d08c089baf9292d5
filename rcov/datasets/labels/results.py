"""Another detector's boxes, from a file of COCO results."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rcov.datasets.labels import Photo
from rcov.datasets.labels.coco import category_names, is_coco, read_coco
from rcov.datasets.labels.matching import Finder
from rcov.datasets.labels.sheet import composed, number
from rcov.detect.grouping import Detections, Found
from rcov.errors import InputError


def _photos_by_id(photos: Sequence[Photo], ids: set[str], path: Path) -> dict[str, Path]:
    """By the ids of COCO labels; or else by a photo's name, or its stem as a number."""
    find, sources = Finder([photo.path for photo in photos]), {photo.source for photo in photos}
    numbered = {str(int(p.path.stem)): p.path.name for p in photos if p.path.stem.isdecimal()}
    names = {key: (numbered.get(key, key), Path("results")) for key in ids}
    if len(sources) == 1 and is_coco(source := sources.pop()):
        names |= {str(key): (sheet.image, source) for key, sheet in read_coco(source).items()}
    found = {key: find(*names[key]) for key in sorted(ids)}
    if unknown := [key for key, paths in found.items() if len(paths) != 1]:
        raise InputError(
            f"{path}: image_id {unknown[0]} is not one labelled photo's: it must be an id in COCO "
            "labels, a file's name, or its stem"
        )
    return {key: paths[0] for key, paths in found.items()}


def read_results(path: Path, photos: Sequence[Photo]) -> dict[Path, Found]:
    """A box's class is its `category_name`, or the name of its `category_id` in COCO labels."""
    names = category_names(photos[0].source) if is_coco(photos[0].source) else {}
    rows: dict[str, list[Any]] = defaultdict(list)
    try:
        content = json.loads(path.read_bytes())
        for each in content["annotations"] if isinstance(content, dict) else content:
            x, y, width, height = (number(value, path) for value in each["bbox"])
            if min(width, height) < 0:
                raise ValueError(
                    "a bbox is x, y, width and height, and this one has a negative side"
                )
            key = str(each.get("category_id", ""))
            name = composed(str(each.get("category_name") or names.get(key, key)).strip())
            box = x, y, x + max(width, 1e-6), y + max(height, 1e-6)
            rows[str(each["image_id"])].append((name, *box, number(each["score"], path)))
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path}: not COCO results: the key {error} is missing") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not COCO results: {error}") from error
    if rows and max(max(row[1:5]) for own in rows.values() for row in own) <= 2:
        raise InputError(f"{path}: its boxes are fractions of the image, but COCO counts pixels")
    by_photo: dict[Path, list[Any]] = {photo.path: [] for photo in photos}
    for key, photo in _photos_by_id(photos, set(rows), path).items():
        by_photo[photo] += rows[key]
    return {photo: _found(own) for photo, own in by_photo.items()}


def _found(rows: list[Any]) -> Found:
    numbers = np.reshape([row[1:] for row in rows], (-1, 5))
    found = Found(*Detections(numbers[:, :4], numbers[:, 4]))
    found.labels = np.array([row[0] for row in rows], str)
    return found
