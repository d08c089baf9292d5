"""A per-window benchmark: what to train on, and what to test on."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from rcov.descriptors.images import list_images, read_image, to_planes
from rcov.errors import InputError
from rcov.kernels.threads import thread_map
from rcov.training.job import Background, TrainingSet
from rcov.training.sources import Sources

Pixels = np.ndarray | Path | Callable[[], np.ndarray]


@dataclass(frozen=True)
class Benchmark:
    """Images are planes, all with colour or all without."""

    title: str
    fingerprint: str  # of the grey pixels, so it is the same with colour and without
    train: TrainingSet
    test_positives: Sequence[np.ndarray] = ()
    test_photos: Sequence[str] = ()  # the photo that each test positive was cut from
    test_backgrounds: Sequence[Background] = ()
    sources: Sources | None = None  # of the user's own data, which has no test set

    @cached_property
    def samples_fingerprint(self) -> str:
        """Of what the grey pixels leave open: how they were cut, and their colour."""
        train = self.train
        parts: list[Pixels] = [np.array([*train.window, *train.object_box]), *train.positives]
        if len(train.positives[0]) > 1:
            scenes = (*train.backgrounds, *self.test_backgrounds)
            parts += [*self.test_positives, *(each.read for each in scenes)]
        return fingerprint(parts)


def images_in(folder: Path, recursive: bool = False) -> list[Path]:
    if paths := list_images(folder, recursive):
        return paths
    raise InputError(f"{folder}: no images")


def fingerprint(images: Iterable[Pixels]) -> str:
    """A digest of the pixels, in order. It reads each file, so an unreadable one is named now."""

    def digest(image: Pixels) -> bytes:
        pixels = read_image(image) if isinstance(image, Path) else image
        pixels = pixels() if callable(pixels) else pixels
        return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).digest()

    return hashlib.sha256(b"".join(thread_map(digest, images))).hexdigest()[:16]


def greys(*groups: Iterable[np.ndarray]) -> list[np.ndarray]:
    return [planes[0] for group in groups for planes in group]


def backgrounds(images: Iterable[np.ndarray | Path], colour: bool = False) -> list[Background]:
    """Of files, or of planes."""
    return [
        Background(partial(to_planes, image, colour) if isinstance(image, Path) else image.view)
        for image in images
    ]
