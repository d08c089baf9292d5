"""PASCAL 1.00 text, as in INRIA and Penn-Fudan. The file says where pixels are counted from."""

import re
from pathlib import Path

from rcov.datasets.labels.sheet import Label, Sheet, number
from rcov.errors import InputError

PAIR = r"\(([^(),]+),([^(),]+)\)"


def is_pascal(content: bytes) -> bool:
    return bool(re.search(b"PASCAL Annotation|Bounding box for object", content, re.IGNORECASE))


def read_pascal(path: Path) -> Sheet:
    text = path.read_text("utf-8-sig", "backslashreplace")  # INRIA's comments are in Latin-1
    text, labels = re.sub(r"[^\S\n]+", " ", text), []
    origin = re.search(rf"Top left pixel[^:\n]*: ?{PAIR}", text, re.IGNORECASE)
    left, top = (number(each, path) for each in origin.groups()) if origin else (1, 1)
    for row, line in enumerate(text.splitlines(), 1):
        if line.strip().lower().startswith("bounding box"):
            if not (found := re.search(rf'"(.*)".*: ?{PAIR} ?- ?{PAIR}', line)):
                raise InputError(f"{path}, line {row}: cannot read the bounding box")
            x1, y1, x2, y2 = (number(each, f"{path}, line {row}") for each in found.groups()[1:])
            # Poses such as PASpersonWalking and PASpersonStanding are one class.
            name = re.sub(r"^PAS([a-z]+).*", r"\1", found[1])
            labels.append(Label(name, (x1 - left, y1 - top, x2 - left + 1, y2 - top + 1)))
    stated = re.search(r"Objects with ground truth ?: ?(\d+)", text, re.IGNORECASE)
    if stated and int(stated[1]) != len(labels):
        raise InputError(f"{path}: it announces {stated[1]} objects, but has {len(labels)} boxes")
    size = re.search(r"Image size[^:\n]*: ?(\d+) ?x ?(\d+)", text)
    return Sheet(path, path.stem, labels, size and tuple(map(float, size.groups())))
