"""What poor cameras do to an image. Training does it to objects and backgrounds alike."""

import io
from functools import cache
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from rcov.descriptors.images import from_planes, to_planes


@cache
def _normal() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(2**18 + 3, np.float32)


def noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Standard normal values. They come from a table, since drawing each would take longer."""
    return np.resize(np.roll(_normal(), rng.integers(2**18)), shape)


def degraded(
    planes: np.ndarray,
    rng: np.random.Generator,
    *,
    blur: float = 0,
    brightness: float = 1,
    sigma: float = 0,
    quality: int | None = None,
) -> np.ndarray:
    """In a camera's order: the lens, the exposure, the sensor's noise, and JPEG."""
    is_grey = len(planes) == 1
    image = Image.fromarray(from_planes(planes))
    if blur:
        image = image.filter(ImageFilter.GaussianBlur(blur))
    if sigma or brightness != 1:
        pixels = np.asarray(image) * np.float32(brightness) + np.float32(0.5)
        if sigma:  # the same in each colour, so that it is as strong in grey
            pixels += sigma * noise(pixels.shape[:2] + (1,) * (not is_grey), rng)
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
    if quality:
        image.save(stream := io.BytesIO(), "JPEG", quality=quality)
        image = Image.open(stream)
    return to_planes(image, len(planes) > 1)


def maybe_degraded(planes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """That share of images gets one fault or more, of a random strength. As many lose colour."""
    if not share:
        return planes
    is_faulty, is_grey = rng.random(2) < share
    strengths: dict[str, Any] = {
        "blur": rng.uniform(0.4, 1.0),
        "brightness": rng.uniform(0.15, 0.6),
        "sigma": rng.uniform(1.5, 8),
        "quality": int(rng.integers(20, 70)),
    }
    chosen = rng.random(len(strengths)) < 0.15
    chosen[rng.choice(len(strengths), p=[0.1, 0.25, 0.35, 0.3])] = True
    faults = {name: each for (name, each), on in zip(strengths.items(), chosen) if on}
    planes = planes[:1].repeat(len(planes), 0) if is_grey else planes
    return degraded(planes, rng, **faults) if is_faulty else planes
