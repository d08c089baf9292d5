"""Per-pixel features, as formulas that hold for NumPy arrays and for traced values alike.

`pixel(dy, dx)` gives the intensity of a neighbour, from 0 to 255.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Pixel = Callable[[int, int], Any]
LARGEST_GRADIENT = 255 * math.sqrt(2)
HOG_BINS = 9
LINES = ((0, 1), (1, 0), (1, 1), (1, -1))  # the directions through a pixel


def _gradient(pixel: Pixel) -> tuple[Any, Any]:
    return pixel(0, 1) - pixel(0, -1), pixel(1, 0) - pixel(-1, 0)


def paper_features(pixel: Pixel) -> list[Any]:
    """Eq. 25 after x and y, with the filters [-1 0 1] and [-1 2 -1]."""
    ix, iy = map(abs, _gradient(pixel))
    ixx = abs(2 * pixel(0, 0) - pixel(0, -1) - pixel(0, 1))
    iyy = abs(2 * pixel(0, 0) - pixel(-1, 0) - pixel(1, 0))
    return [ix, iy, np.sqrt(ix * ix + iy * iy), ixx, iyy, np.arctan2(ix, iy)]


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


def _patterns(pixel: Pixel, softness: float) -> list[tuple[Any, Any]]:
    """Soft local binary patterns: how much brighter each line's ends are, from -1 to 1."""

    def brighter(dy: int, dx: int) -> Any:
        difference = pixel(dy, dx) - pixel(0, 0)
        return difference / (abs(difference) + softness)

    return [(brighter(dy, dx), brighter(-dy, -dx)) for dy, dx in LINES]


def texture_features(pixel: Pixel) -> list[Any]:
    """Intensity, edges in four directions, and spots."""
    lines = _patterns(pixel, 3)
    spot = lines[0][0] + lines[0][1] + lines[1][0] + lines[1][1]
    return [pixel(0, 0), *(abs(a - b) for a, b in lines), abs(spot)]


def signed_features(pixel: Pixel) -> list[Any]:
    """Edges in two directions and ridges in four, with their signs."""
    lines = _patterns(pixel, 6)
    return [*(2 + a - b for a, b in lines[:2]), *(2 + a + b for a, b in lines)]


def ridge_features(pixel: Pixel) -> list[Any]:
    """Roots of the two derivatives, and ridges in four directions."""
    return [
        *(np.sqrt(abs(each)) for each in _gradient(pixel)),
        *(abs(a + b) for a, b in _patterns(pixel, 1)),
    ]


class FeatureMap(NamedTuple):
    """Six features that follow x and y in a covariance. Each runs from 0 to its maximum."""

    features: Callable[[Pixel], list[Any]]
    maxima: tuple[float, ...]


FEATURE_MAPS = {
    "paper": FeatureMap(paper_features, (255, 255, LARGEST_GRADIENT, 510, 510, math.pi / 2)),
    "oriented": FeatureMap(oriented_features, (math.sqrt(LARGEST_GRADIENT),) * 6),
    "texture": FeatureMap(texture_features, (255, 2, 2, 2, 2, 4)),
    "signed": FeatureMap(signed_features, (4,) * 6),
    "ridge": FeatureMap(ridge_features, (16, 16, 2, 2, 2, 2)),
}
