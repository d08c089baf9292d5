"""What every label format is read into."""

import math
import unicodedata
from pathlib import Path
from typing import NamedTuple

from rcov.errors import InputError

Box = tuple[float, ...]  # x1, y1, x2, y2 from the top left corner of the top left pixel


class Label(NamedTuple):
    category: str
    box: Box
    ignored: bool = False
    number: int | None = None  # of the class, where the file gives that and not its name


class Sheet(NamedTuple):
    """The labels of one image."""

    source: Path  # where they are written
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


def composed(name: str) -> str:
    """Editors spell accented letters in two ways, which must not make two classes."""
    return unicodedata.normalize("NFC", name)


def is_true(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true")


def text_of(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        raise InputError(f"{path}: not UTF-8 (it has the byte {byte:#x}); save it so") from None


def enclosing(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    if not degrees:
        return box
    (x1, y1, x2, y2), angle = box, math.radians(degrees)
    cos, sin, width, height = abs(math.cos(angle)), abs(math.sin(angle)), abs(x2 - x1), abs(y2 - y1)
    wide, high = width * cos + height * sin, width * sin + height * cos
    return (x1 + x2 - wide) / 2, (y1 + y2 - high) / 2, (x1 + x2 + wide) / 2, (y1 + y2 + high) / 2
