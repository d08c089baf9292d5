"""An image at a series of scales."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.kernels import resample
from rcov.kernels.tracing import LANES

Shape = tuple[int, int]


def resize(image: np.ndarray, shape: Shape) -> np.ndarray:
    """Bilinear with antialiasing. People and backgrounds all go through this one filter."""
    if shape == image.shape:
        return image
    if min(*shape, *image.shape) >= LANES:
        return resample.resize(image, *shape)
    from PIL import Image  # the same filter, for images narrower than a vector

    return np.array(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BILINEAR))


def shrunk(shape: tuple[int, ...], scale: float) -> Shape:
    return max(round(shape[0] / scale), 1), max(round(shape[1] / scale), 1)


def scales(
    shape: tuple[int, ...], layout: Layout, step: float, first: float = 1.0, border: int = 0
) -> Iterator[float]:
    """The factors by which to shrink an image, for as long as a window fits."""
    for scale in (first * step**level for level in count()):
        height, width = shrunk(shape, scale)
        if height + 2 * border < layout.height or width + 2 * border < layout.width:
            return
        yield scale
