"""What every label format is read into."""

import math
from pathlib import Path
from typing import NamedTuple

from rcov.errors import InputError


class Label(NamedTuple):
    category: str
    box: tuple[float, ...]  # x1, y1, x2, y2 from the top left corner of the top left pixel
    ignored: bool = False


class Sheet(NamedTuple):
    """The labels of one image."""

    source: str  # where they are written, for messages
    image: str  # its name or its stem, perhaps with folders
    labels: list[Label]
    size: tuple[float, ...] | None = None  # width and height, if the file states them
    relative: bool = False  # boxes are in shares of the image's width and height


def number(text: object, where: object) -> float:
    try:
        if math.isfinite(value := float(str(text).replace(",", "."))):
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: {str(text)[:40]!r} is not a number")


def text_of(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")
