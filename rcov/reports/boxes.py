"""The boxes of many photos, as a table, CSV or COCO results."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcov.detect.grouping import Found
from rcov.errors import InputError
from rcov.reports.text import as_cell


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def as_table(results: dict[Path, Found], classes: Sequence[str]) -> str:
    """The class has a column only if there are several."""
    width = max(5, *map(len, classes)) + 2 if len(classes) > 1 else 0

    def line(numbers: str, label: str, image: object) -> str:
        return f"{numbers}  {_printable(label).ljust(width)[:width]}{_printable(image)}\n"

    names = "".join(f"{name:>9}" for name in ("x1", "y1", "x2", "y2", "score"))
    return line(names, "class", "image") + "".join(
        line("".join(f"{edge:9.1f}" for edge in box) + f"{score:9.3f}", label, path)
        for path, found in results.items()
        for box, score, label in zip(*found, found.labels)
    )


def as_csv(results: dict[Path, Found], classes: Sequence[str]) -> str:
    writer, count = csv.writer(text := io.StringIO(), lineterminator="\n"), 6 + (len(classes) > 1)
    writer.writerow(["image", "x1", "y1", "x2", "y2", "score", "class"][:count])
    for path, found in results.items():
        writer.writerows(
            [as_cell(str(path)), *box.round(2), f"{score:.6g}", as_cell(label)][:count]
            for box, score, label in zip(*found, found.labels)
        )
    return text.getvalue()


def category_ids(classes: Sequence[str], first: int | None, labels: Path | None) -> dict[str, Any]:
    """By name from a COCO file that has them all; else counted from `first`, or from 1."""
    if labels and first is None:
        from rcov.datasets.labels.coco import category_names

        ids = {name: int(k) if k.isdecimal() else k for k, name in category_names(labels).items()}
        if missing := [name for name in classes if name not in ids]:
            if len(classes) > 1:
                raise InputError(f"{labels}: has no category called {missing[0]}")
        else:
            return ids
    return {name: k for k, name in enumerate(classes, 1 if first is None else first)}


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


def as_coco(
    results: dict[Path, Found], ids: dict[Path, Any], categories: dict[str, Any], named: bool
) -> str:
    entries = [
        {
            "image_id": ids[path],
            "category_id": categories[label],
            **({"category_name": label} if named else {}),
            "bbox": [round(float(value), 2) for value in (*box[:2], *(box[2:] - box[:2]))],
            "score": float(score),
        }
        for path, found in results.items()
        for box, score, label in zip(*found, found.labels)
    ]
    return json.dumps(entries) + "\n"
