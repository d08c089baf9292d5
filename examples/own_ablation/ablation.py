"""A chart and a feature map of your own. recipe.toml names them."""

import numpy as np

import rcov
from rcov import spd


def bures_wasserstein(X, base):
    """Coordinates in which the distance to the base point is the Bures-Wasserstein one."""
    root = spd.sqrtm(base)
    return spd.sqrtm(root @ X @ root) @ spd.invsqrtm(base) - root


@rcov.feature_map((-255, 255), (-255, 255), 255, 255, 255, 255, np.pi / 2)
def opponent(pixel):
    """Two colour differences, and edges at two distances. With x and y, that is 9x9."""
    red, green, blue = pixel.rgb()
    across, down = abs(pixel(0, 1) - pixel(0, -1)), abs(pixel(1, 0) - pixel(-1, 0))
    wide, tall = abs(pixel(0, 3) - pixel(0, -3)), abs(pixel(3, 0) - pixel(-3, 0))
    colours = [red - green, (red + green) / 2 - blue]
    return [*colours, across, down, wide, tall, np.arctan2(across, down)]
