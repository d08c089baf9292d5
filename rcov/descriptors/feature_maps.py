"""The built-in feature maps. A user's own are written the same way."""

import math
from functools import reduce
from itertools import product
from operator import add
from typing import Any

import numpy as np

from rcov.descriptors.features import FeatureMap, Pixel, feature_map

LARGEST_GRADIENT = 255 * math.sqrt(2)
HOG_BINS = 9
LINES = ((0, 1), (1, 0), (1, 1), (1, -1))  # the directions through a pixel


def _gradient(pixel: Pixel) -> tuple[Any, Any]:
    return pixel(0, 1) - pixel(0, -1), pixel(1, 0) - pixel(-1, 0)


def _derivatives(pixel: Pixel) -> tuple[Any, ...]:
    """Their sizes, with the filters [-1 0 1] and [-1 2 -1]."""
    ix, iy = map(abs, _gradient(pixel))
    ixx = abs(2 * pixel(0, 0) - pixel(0, -1) - pixel(0, 1))
    iyy = abs(2 * pixel(0, 0) - pixel(-1, 0) - pixel(1, 0))
    return ix, iy, ixx, iyy


@feature_map(255, 255, LARGEST_GRADIENT, 510, 510, math.pi / 2)
def paper(pixel: Pixel) -> list[Any]:
    """Eq. 25 after x and y."""
    ix, iy, ixx, iyy = _derivatives(pixel)
    return [ix, iy, np.sqrt(ix * ix + iy * iy), ixx, iyy, np.arctan2(ix, iy)]


@feature_map(255, 255, 255, 255, 255, 510, 510)
def colour(pixel: Pixel) -> list[Any]:
    """Red, green, blue, and four derivatives of the grey level."""
    return [*pixel.rgb(), *_derivatives(pixel)]


@feature_map(1.5, histogram=True, step=2)
def hues(pixel: Pixel) -> list[Any]:
    """The saturation towards each of six hues, and a little for light and for dark."""
    red, green, blue = pixel.rgb()
    scale = 1 / (np.maximum(np.maximum(red, green), blue) + 16)
    a, b = (red - green) * scale, ((red + green) * 0.5 - blue) * scale
    along = [
        0.866 * a * math.cos(k * math.pi / 3) + b * math.sin(k * math.pi / 3) for k in range(3)
    ]
    light = pixel(0, 0) * (0.2 / 255)
    return [*(np.maximum(sign * x, 0) for x in along for sign in (1, -1)), light, 0.2 - light]


def orientation_votes(pixel: Pixel, bins: int, compress: bool = False) -> list[Any]:
    """The gradient's length, or its root, shared between the two nearest unsigned orientations."""
    ix, iy = _gradient(pixel)
    length = np.sqrt(ix * ix + iy * iy)
    vote = np.sqrt(length) if compress else length
    position = np.copysign(np.arctan2(abs(iy), abs(ix)) * (bins / math.pi), ix * iy)
    gaps = [abs(position - (k if 2 * k <= bins else k - bins)) for k in range(bins)]
    return [vote * np.maximum(1 - np.minimum(gap, bins - gap), 0) for gap in gaps]


@feature_map(LARGEST_GRADIENT, histogram=True)
def hog(pixel: Pixel) -> list[Any]:
    return orientation_votes(pixel, HOG_BINS)


@feature_map(math.sqrt(LARGEST_GRADIENT))
def oriented(pixel: Pixel) -> list[Any]:
    """Six oriented-gradient channels."""
    return orientation_votes(pixel, 6, compress=True)


def _halved(pixel: Pixel) -> Pixel:
    """The image at half its size: each pixel is the mean of a 2x2 block."""
    block = list(product((0, 1), repeat=2))
    return Pixel(
        lambda _, dy, dx: reduce(add, (pixel(2 * dy + y, 2 * dx + x) for y, x in block)) * 0.25
    )


@feature_map(math.sqrt(LARGEST_GRADIENT), step=2)
def coarse(pixel: Pixel) -> list[Any]:
    """`oriented` at half the resolution, where noise is half as strong."""
    return orientation_votes(_halved(pixel), 6, compress=True)


@feature_map((-1, 1), (-1, 1), 1, 1, 16, 16, step=2)
def chroma(pixel: Pixel) -> list[Any]:
    """Two opponent colours, their edges across and down, the grey level, and its edge across."""

    def opponents(dy: int, dx: int) -> tuple[Any, Any]:
        red, green, blue = pixel.rgb(dy, dx)
        scale = 1 / (red + green + blue + 24)
        return (red - green) * scale, ((red + green) * 0.5 - blue) * scale

    def edge(dy: int, dx: int) -> Any:
        (a, b), (c, d) = opponents(dy, dx), opponents(-dy, -dx)
        return np.sqrt((abs(a - c) + abs(b - d)) * 0.25)

    greys = pixel(0, 0), abs(pixel(0, 2) - pixel(0, -2))
    return [*opponents(0, 0), edge(0, 2), edge(2, 0), *map(np.sqrt, greys)]


def _patterns(pixel: Pixel, softness: float) -> list[tuple[Any, Any]]:
    """Soft local binary patterns: how much brighter each line's ends are, from -1 to 1."""

    def brighter(dy: int, dx: int) -> Any:
        difference = pixel(dy, dx) - pixel(0, 0)
        return difference / (abs(difference) + softness)

    return [(brighter(dy, dx), brighter(-dy, -dx)) for dy, dx in LINES]


def _texture(pixel: Pixel) -> list[Any]:
    lines = _patterns(pixel, 3)
    spot = lines[0][0] + lines[0][1] + lines[1][0] + lines[1][1]
    return [pixel(0, 0), *(abs(a - b) for a, b in lines), abs(spot)]


@feature_map(255, 2, 2, 2, 2, 4)
def texture(pixel: Pixel) -> list[Any]:
    """Intensity, edges in four directions, and spots."""
    return _texture(pixel)


@feature_map(*texture.ranges, *oriented.ranges)
def fine(pixel: Pixel) -> list[Any]:
    """`texture` and `oriented` in one 14x14 matrix."""
    return [*_texture(pixel), *orientation_votes(pixel, 6, compress=True)]


@feature_map(4)
def signed(pixel: Pixel) -> list[Any]:
    """Edges in two directions and ridges in four, with their signs."""
    lines = _patterns(pixel, 6)
    return [*(2 + a - b for a, b in lines[:2]), *(2 + a + b for a, b in lines)]


@feature_map(16, 16, 2, 2, 2, 2)
def ridge(pixel: Pixel) -> list[Any]:
    """Roots of the two derivatives, and ridges in four directions."""
    return [
        *(np.sqrt(abs(each)) for each in _gradient(pixel)),
        *(abs(a + b) for a, b in _patterns(pixel, 1)),
    ]


FEATURE_MAPS: dict[str, FeatureMap] = {
    each.name: each
    for each in (paper, colour, hues, chroma, oriented, coarse, texture, fine, signed, ridge, hog)
}
