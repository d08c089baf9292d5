"""YOLO text: a line for each object, `class cx cy w h` or a polygon, in shares of the image."""

from collections.abc import Sequence
from pathlib import Path

from rcov.datasets.labels.sheet import Label, Sheet, number
from rcov.errors import InputError


def read_yolo(path: Path, text: str, image: str, names: Sequence[str]) -> Sheet:
    labels = []
    for row, line in enumerate(text.splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        where = f"{path}, line {row}"
        if len(words) < 5 or len(words) % 2 == 0:
            raise InputError(f"{where}: expected `class cx cy w h` in UTF-8, with spaces between")
        index, *values = (number(word, where) for word in words)
        if index < 0 or index % 1:
            raise InputError(f"{where}: the class must be a whole number, not {words[0]}")
        if max(map(abs, values)) > 2:
            raise InputError(f"{where}: coordinates must be shares of the image, from 0 to 1")
        if len(values) == 4:
            x, y, width, height = values
            box = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        else:
            box = (min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
        labels.append(Label(names[int(index)] if index < len(names) else str(int(index)), box))
    return Sheet(str(path), image, labels, relative=True)
