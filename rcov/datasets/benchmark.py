"""A per-window benchmark: what to train on, and what to test on."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from rcov.descriptors.images import list_images, read_image
from rcov.detect.job import TrainingSet
from rcov.detect.mining import Background
from rcov.errors import InputError
from rcov.kernels.threads import thread_map


@dataclass(frozen=True)
class Benchmark:
    title: str
    fingerprint: str
    train: TrainingSet
    test_positives: Sequence[np.ndarray]
    test_photos: Sequence[str]  # the photo that each test positive was cut from
    test_backgrounds: Sequence[Background]


def images_in(folder: Path, recursive: bool = False) -> list[Path]:
    if paths := list_images(folder, recursive):
        return paths
    raise InputError(f"{folder}: no images")


def fingerprint(images: Iterable[np.ndarray | Path]) -> str:
    """A digest of the pixels, in order. It reads each file, so an unreadable one is named now."""

    def digest(image: np.ndarray | Path) -> bytes:
        pixels = read_image(image) if isinstance(image, Path) else image
        return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).digest()

    return hashlib.sha256(b"".join(thread_map(digest, images))).hexdigest()[:16]


def backgrounds(images: Iterable[np.ndarray | Path]) -> list[Background]:
    return [
        Background(partial(read_image, image) if isinstance(image, Path) else image.view)
        for image in images
    ]
