"""What poor cameras do to an image. Training does it to objects and backgrounds alike."""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageFilter

from rcov.descriptors.images import to_planes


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
    grey: bool = False,
    blur: float = 0,
    brightness: float = 1,
    sigma: float = 0,
    quality: int | None = None,
) -> np.ndarray:
    """In a camera's order: the lens, the exposure, the sensor's noise, and JPEG."""
    is_grey = grey or len(planes) == 1
    image = Image.merge("L" if is_grey else "RGB", _bands(planes[:1] if is_grey else planes[1:]))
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


def _bands(planes: np.ndarray) -> list[Image.Image]:
    return [Image.fromarray(plane) for plane in planes]


def maybe_degraded(planes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """That share of images gets one fault or more, each of a random strength."""
    if not share or rng.random() >= share:
        return planes
    faults = {
        "grey": True,
        "blur": rng.uniform(0.4, 1.0),
        "brightness": rng.uniform(0.15, 0.6),
        "sigma": rng.uniform(1.5, 8),
        "quality": int(rng.integers(20, 70)),
    }
    chosen = rng.random(len(faults)) < [0.3, 0.15, 0.15, 0.15, 0.15]
    chosen[rng.choice(len(faults), p=[0, 0.1, 0.2, 0.45, 0.25])] = True
    return degraded(planes, rng, **{k: v for (k, v), on in zip(faults.items(), chosen) if on})
