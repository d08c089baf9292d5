"""YOLO text: a line for each object, `class cx cy w h` or a polygon, in shares of the image."""

from pathlib import Path
from typing import NamedTuple

import yaml

from rcov.datasets.labels.sheet import Box, Label, Sheet, number, text_of
from rcov.errors import InputError

NAME_FILES = ("classes.txt", "predefined_classes.txt", "labels.txt", "*.names", "*.labels")


class Classes(NamedTuple):
    """What a data set says once, for all its label files."""

    names: dict[int, str]
    keypoint_values: int = 0  # that follow each box


def read_classes(folder: Path) -> Classes | None:
    """From Ultralytics's YAML, or else from a list of names."""
    for path in sorted(folder.glob("*.y*ml"), key=lambda path: (path.stem != "data", path)):
        if b"names" in (content := path.read_bytes()) or b"kpt_shape" in content:
            try:  # this loader keeps every value as text, so a class called "no" is not False
                settings = yaml.load(text_of(path), yaml.BaseLoader)
                if isinstance(settings, dict) and settings.keys() & {"names", "kpt_shape"}:
                    names = settings.get("names", [])
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    points, values = map(int, settings.get("kpt_shape", (0, 0)))
                    return Classes({int(k): str(name) for k, name in pairs}, points * values)
            except InputError:
                raise
            except (yaml.YAMLError, ValueError, TypeError) as error:
                raise InputError(f"{path}: cannot read names and kpt_shape: {error}") from error
    for path in (path for pattern in NAME_FILES for path in sorted(folder.glob(pattern))):
        lines = enumerate(map(str.strip, text_of(path).splitlines()))
        return Classes({index: name for index, name in lines if name})
    return None


def _box(values: list[float], keypoint_values: int, where: str) -> Box:
    """A last value may be a confidence or a track's number."""
    flags = set(values[6::3]) if len(values) % 3 == 1 else set()
    if keypoint_values and len(values) - keypoint_values not in (4, 5) and len(values) > 5:
        raise InputError(f"{where}: kpt_shape asks for {keypoint_values} values after the box")
    is_pose = keypoint_values or (flags and flags <= {0, 1, 2} and (2 in flags or len(values) % 2))
    if is_pose or len(values) < 6:
        x, y, width, height = values = values[:4]
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    else:
        values = values[: len(values) // 2 * 2]
        box = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
    if max(map(abs, values)) > 2:
        raise InputError(f"{where}: coordinates must be shares of the image, from 0 to 1")
    return box


def read_yolo(path: Path, classes: Classes) -> Sheet:
    labels = []
    for row, line in enumerate(text_of(path).splitlines(), 1):
        if not (words := line.partition("#")[0].split()):
            continue
        where = f"{path}, line {row}"
        if len(words) < 5:
            raise InputError(f"{where}: expected `class cx cy w h`, with spaces between")
        index, *values = (number(word, where) for word in words)
        if index < 0 or index % 1:
            raise InputError(f"{where}: the class must be a whole number, not {words[0]}")
        name = classes.names.get(int(index), str(int(index)))
        labels.append(Label(name, _box(values, classes.keypoint_values, where), number=int(index)))
    return Sheet(path, path.stem, labels, relative=True)
