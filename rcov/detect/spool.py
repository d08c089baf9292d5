"""Decoded photos, kept in a temporary file: mining reads each photo many times."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence

import numpy as np

LIMIT = 2**30  # bytes; photos past it are decoded each time


class Spool:
    def __init__(self, readers: Sequence[Callable[[], np.ndarray]]) -> None:
        self._readers, self._lock, self._used = readers, threading.Lock(), 0
        self._places: dict[int, tuple[int, tuple[int, ...]]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def read(self, index: int) -> np.ndarray:
        if index in self._places:
            offset, shape = self._places[index]
            image = np.empty(shape, np.uint8)
            with self._lock:
                self._file.seek(offset)
                self._file.readinto(image.data)
            return image
        image = self._readers[index]()
        with self._lock:
            if self._used + image.size <= LIMIT:
                self._file.seek(self._used)
                self._file.write(image.tobytes())
                self._places[index] = self._used, image.shape
                self._used += image.size
        return image
