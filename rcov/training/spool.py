"""Decoded and resized photos, kept in a temporary file: mining reads each many times."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable

import numpy as np

LIMIT = 2**31  # bytes; images past it are made again each time


class Spool:
    def __init__(self) -> None:
        self._lock, self._used = threading.Lock(), 0
        self._places: dict[Hashable, tuple[int, tuple[int, ...]]] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> np.ndarray:
        if key in self._places:
            offset, shape = self._places[key]
            image = np.empty(shape, np.uint8)
            with self._lock:
                self._file.seek(offset)
                self._file.readinto(image.data)
            return image
        image = make()
        with self._lock:
            if self._used + image.size <= LIMIT:
                self._file.seek(self._used)
                self._file.write(image.tobytes())
                self._places[key] = self._used, image.shape
                self._used += image.size
        return image
