"""Per-pixel features, as formulas that hold for NumPy arrays and for traced values alike.

`pixel(dy, dx)` gives the intensity of a neighbour, from 0 to 255.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Pixel = Callable[[int, int], Any]
LARGEST_GRADIENT = 255 * math.sqrt(2)
HOG_BINS = 9


def _gradient(pixel: Pixel) -> tuple[Any, Any]:
    return pixel(0, 1) - pixel(0, -1), pixel(1, 0) - pixel(-1, 0)


def paper_features(pixel: Pixel) -> list[Any]:
    """Eq. 25 after x and y, with the filters [-1 0 1] and [-1 2 -1]."""
    ix, iy = map(abs, _gradient(pixel))
    ixx = abs(2 * pixel(0, 0) - pixel(0, -1) - pixel(0, 1))
    iyy = abs(2 * pixel(0, 0) - pixel(-1, 0) - pixel(1, 0))
    return [ix, iy, np.sqrt(ix * ix + iy * iy), ixx, iyy, np.arctan2(ix, iy)]


PAPER_MAXIMA = (255, 255, LARGEST_GRADIENT, 510, 510, math.pi / 2)


def orientation_votes(pixel: Pixel, bins: int, compress: bool = False) -> list[Any]:
    """The gradient's length, or its root, shared between the two nearest unsigned orientations."""
    ix, iy = _gradient(pixel)
    length = np.sqrt(ix * ix + iy * iy)
    vote = np.sqrt(length) if compress else length
    position = np.copysign(np.arctan2(abs(iy), abs(ix)) * (bins / math.pi), ix * iy)
    gaps = [abs(position - (k if 2 * k <= bins else k - bins)) for k in range(bins)]
    return [vote * np.maximum(1 - np.minimum(gap, bins - gap), 0) for gap in gaps]


def oriented_features(pixel: Pixel) -> list[Any]:
    """Six oriented-gradient channels."""
    return orientation_votes(pixel, 6, compress=True)


ORIENTED_MAXIMA = (math.sqrt(LARGEST_GRADIENT),) * 6


def texture_features(pixel: Pixel) -> list[Any]:
    """Intensity, and soft local binary patterns: how the pixel ranks among its neighbours."""

    def brighter(dy: int, dx: int) -> Any:
        difference = pixel(dy, dx) - pixel(0, 0)
        return difference / (abs(difference) + 3)

    left, right, up, down = brighter(0, -1), brighter(0, 1), brighter(-1, 0), brighter(1, 0)
    falling, rising = brighter(-1, -1) - brighter(1, 1), brighter(1, -1) - brighter(-1, 1)
    return [
        pixel(0, 0),
        abs(left - right),
        abs(up - down),
        abs(falling),
        abs(rising),
        abs(left + right + up + down),
    ]


TEXTURE_MAXIMA = (255, 2, 2, 2, 2, 4)
