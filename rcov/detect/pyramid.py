"""The scales at which an image is searched."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from rcov.kernels.resample import resize

Shape = tuple[int, int]


def shrunk(shape: tuple[int, ...], scale: float) -> Shape:
    """The last two axes."""
    return max(round(shape[-2] / scale), 1), max(round(shape[-1] / scale), 1)


def reduction(first: float) -> float:
    """Where even the first scale would halve an image, resizing it whole is most of the work."""
    return first if first >= 2 else 1.0


def reduced(image: np.ndarray, first: float) -> tuple[np.ndarray, np.ndarray]:
    """The image to make all scales from, and the factors that take its boxes back."""
    small = resize(image, shrunk(image.shape, reduction(first)))
    return small, np.tile(np.divide(image.shape, small.shape)[:0:-1], 2)


def scales(
    shape: tuple[int, ...], window: Shape, step: float, first: float = 1.0, border: int = 0
) -> Iterator[float]:
    """The factors by which to shrink an image, for as long as a window fits.

    With a `border`, half the window must still be inside the image each way.
    """
    least = [max(side - 2 * border, side // 2) for side in window]
    for scale in (first * step**level for level in count()):
        height, width = shrunk(shape, scale)
        if height < least[0] or width < least[1] or max(shape[-2:]) < scale:
            return
        yield scale
