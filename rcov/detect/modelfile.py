"""Model files: a NumPy .npz archive of arrays and one JSON header, with no pickle and no code."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rcov.descriptors.encoding import Encoding
from rcov.detect import version1
from rcov.detect.cascade import Cascade
from rcov.detect.kernel_machine import KernelMachine
from rcov.detect.steps import Refiner, Rescorer
from rcov.errors import InputError
from rcov.files import read_arrays, reading

VERSION = 2
MAX_HEADER = 2**22  # bytes
# What a file can hold: dataclasses of arrays and plain values, with a `check` method.
KINDS: dict[str, Any] = {
    "cascade": Cascade,
    "kernel-machine": KernelMachine,
    "rescorer": Rescorer,
    "refiner": Refiner,
}


class Archive(NamedTuple):
    """The header, and the arrays of the classifier, of each step, and of whatever else."""

    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def of(cls, classifier: Any, **notes: Any) -> "Archive":
        archive = cls({"version": VERSION}, {})
        kind, values = archive.put(classifier)
        archive.header.update(kind=kind, classifier=values, **notes)
        return archive

    def put(self, part: Any, prefix: str = "") -> tuple[str, dict[str, Any]]:
        """Keep a part's arrays, and return its kind and its other values."""
        values = {each.name: getattr(part, each.name) for each in fields(part)}
        names = [name for name, value in values.items() if isinstance(value, np.ndarray)]
        self.arrays.update({prefix + name: values.pop(name) for name in names})
        return next(name for name, each in KINDS.items() if isinstance(part, each)), values

    def get(self, kind: str, values: dict[str, Any], prefix: str = "") -> Any:
        names = (each.name for each in fields(KINDS[kind]) if each.name not in values)
        given: dict[str, Any] = values | {name: self.arrays[prefix + name] for name in names}
        if "encoding" in given:
            given["encoding"] = Encoding.parse(given["encoding"])
        part = KINDS[kind](**given)
        part.check()
        return part

    def classifier(self) -> Any:
        return self.get(self.header["kind"], self.header["classifier"])

    def to_bytes(self) -> bytes:
        text = np.frombuffer(json.dumps(self.header, default=_plain).encode(), np.uint8)
        np.savez_compressed(stream := io.BytesIO(), allow_pickle=False, header=text, **self.arrays)
        return stream.getvalue()


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """Of any version up to this one. Whatever is amiss, in the block too, becomes one line."""
    with reading(path, "an rcov model"):
        arrays = read_arrays(path)
        if arrays["header"].nbytes > MAX_HEADER:
            raise ValueError("its header is too large")
        header = json.loads(arrays.pop("header").tobytes())
        if header["version"] <= VERSION:
            if header["version"] == 1:
                version1.migrate(header, arrays)
            yield Archive(header, arrays)
            return
    raise InputError(
        f"{path}: format version {header['version']} is newer than "
        f"this rcov's {VERSION}: upgrade rcov"
    )
