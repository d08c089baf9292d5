"""Model files: a NumPy .npz archive of arrays and one JSON header, with no pickle."""

import json
import zlib
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.cascade import Cascade
from rcov.detect.kernel_machine import KernelMachine
from rcov.detect.search import Box, Search
from rcov.errors import InputError
from rcov.files import replacing

VERSION = 1
MAX_BYTES = 2**32
KINDS: dict[str, Any] = {"cascade": Cascade, "kernel-machine": KernelMachine}
DAMAGE = (BadZipFile, EOFError, KeyError, TypeError, ValueError, IndexError, zlib.error)


def write_archive(path: Path, classifier: Any, notes: dict[str, Any], **extra: Any) -> None:
    """Store a classifier, with notes that JSON can hold and any further arrays."""
    values = {each.name: getattr(classifier, each.name) for each in fields(classifier)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    scalars = {name: value for name, value in values.items() if name not in arrays}
    kind = next(name for name, each in KINDS.items() if isinstance(classifier, each))
    header = {"version": VERSION, "kind": kind, "classifier": scalars, **notes}
    with replacing(path) as stream:
        text = np.frombuffer(json.dumps(header, default=asdict).encode(), np.uint8)
        np.savez_compressed(stream, allow_pickle=False, header=text, **arrays, **extra)


def read_archive(path: Path) -> tuple[Any, dict[str, Any], dict[str, np.ndarray]]:
    """The classifier, the header and the further arrays."""
    try:
        with ZipFile(path) as zipped, np.load(path) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["version"] <= VERSION:
                if sum(entry.file_size for entry in zipped.infolist()) > MAX_BYTES:
                    raise ValueError("it unpacks to over 4 GB")
                arrays, kind, values = dict(archive), KINDS[header["kind"]], header["classifier"]
                layout = values["layout"] | {"features": tuple(values["layout"]["features"])}
                values |= {f.name: arrays.pop(f.name) for f in fields(kind) if f.name in arrays}
                classifier = kind(**values | {"layout": Layout(**layout)})
                classifier.check()
                return classifier, header, arrays
    except DAMAGE as error:
        raise InputError(f"{path}: damaged, cut short, or not an rcov model ({error})") from error
    raise InputError(
        f"{path}: format version {header['version']} is newer than "
        f"this rcov's {VERSION}: upgrade rcov"
    )


def write(path: Path, classifier: Any, object_box: Box, search: Search, description: str) -> None:
    notes = {"object_box": object_box, "search": search, "description": description}
    write_archive(path, classifier, notes)


def read(path: Path) -> tuple[Any, Box, Search, str]:
    classifier, header, _ = read_archive(path)
    try:
        left, top, right, bottom = header["object_box"]
        return (
            classifier,
            (left, top, right, bottom),
            Search(**header["search"]),
            header["description"],
        )
    except DAMAGE as error:
        raise InputError(f"{path}: not a finished rcov model ({error})") from error
