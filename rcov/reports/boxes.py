"""The boxes of many photos, as a table, CSV or COCO results."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcov.detect.grouping import Detections
from rcov.errors import InputError
from rcov.reports.text import as_cell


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
    from rcov.datasets.labels.coco import read_coco
    from rcov.datasets.labels.matching import Finder

    find = Finder(images)
    ids = {
        path: key for key, sheet in read_coco(labels).items() for path in find(sheet.image, labels)
    }
    if missing := set(images) - set(ids):
        raise InputError(f"{labels}: has no image called {min(missing).name}")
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
