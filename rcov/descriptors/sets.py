"""Each view of an image set as a vector. Views are uint8, with shape (n, height, width)."""

import numpy as np
from PIL import Image, ImageOps

from rcov.descriptors.feature_maps import hog
from rcov.descriptors.features import Pixel, neighbours

VIEW_SIZE = 64  # what HOG and local binary patterns are computed on


def _resized(views: np.ndarray, size: int, equalise: bool = False) -> np.ndarray:
    images = (
        Image.fromarray(view).resize((size, size), Image.Resampling.BILINEAR) for view in views
    )
    return np.array([ImageOps.equalize(image) if equalise else image for image in images])


def _pooled(channels: list[np.ndarray], cell: int) -> np.ndarray:
    """Sums over square cells, with shape (n, rows, columns, channels)."""
    cells = VIEW_SIZE // cell
    return np.stack(
        [each.reshape(-1, cells, cell, cells, cell).sum((2, 4)) for each in channels], -1
    )


def pixel_vectors(views: np.ndarray, size: int, equalise: bool = False) -> np.ndarray:
    """The poster's features: the pixels of a small copy."""
    return _resized(views, size, equalise).reshape(len(views), -1) / 255


def hog_vectors(views: np.ndarray, cell: int) -> np.ndarray:
    """Dalal and Triggs's HOG: overlapping blocks of 2x2 cells, normalised by L2-Hys."""
    cells = _pooled(hog.features(_resized(views, VIEW_SIZE)[None]), cell)
    blocks = np.concatenate(
        [cells[:, :-1, :-1], cells[:, :-1, 1:], cells[:, 1:, :-1], cells[:, 1:, 1:]], -1
    )
    blocks = np.minimum(blocks / np.sqrt((blocks**2).sum(-1, keepdims=True) + cell**4), 0.2)
    return (blocks / np.sqrt((blocks**2).sum(-1, keepdims=True) + 0.01)).reshape(len(views), -1)


def pattern_vectors(views: np.ndarray, cell: int) -> np.ndarray:
    """Root histograms of rotation-invariant uniform local binary patterns, cell by cell."""
    pixel = Pixel(neighbours(_resized(views, VIEW_SIZE)[None]))
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    bits = np.array([pixel(*offset) > pixel(0, 0) + 1 for offset in ring])
    codes = np.where((bits != np.roll(bits, 1, 0)).sum(0) <= 2, bits.sum(0), 9)
    return (
        np.sqrt(_pooled([codes == code for code in range(10)], cell)).reshape(len(views), -1) / cell
    )
