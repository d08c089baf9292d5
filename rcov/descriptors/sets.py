"""An image set's views, uint8 of shape (n, height, width), as vectors or as one covariance."""

import numpy as np
from PIL import Image, ImageOps

from rcov import spd
from rcov.descriptors.covariance import region_covariances
from rcov.descriptors.feature_maps import hog
from rcov.descriptors.features import Pixel, neighbours

VIEW_SIZE = 64  # what HOG and local binary patterns are computed on
RINGS = 20


def _resized(views: np.ndarray, size: int, equalise: bool = False) -> np.ndarray:
    images = (
        Image.fromarray(view).resize((size, size), Image.Resampling.BILINEAR) for view in views
    )
    return np.array([ImageOps.equalize(image) if equalise else image for image in images])


def _pooled(channels: list[np.ndarray], cell: int) -> np.ndarray:
    """Sums over square cells, with shape (n, rows, columns, channels)."""
    cells = channels[0].shape[-1] // cell
    return np.stack(
        [each.reshape(-1, cells, cell, cells, cell).sum((2, 4)) for each in channels], -1
    )


def with_mirrors(views: np.ndarray) -> np.ndarray:
    return np.concatenate([views, views[..., ::-1]])


def red_against_blue(views: np.ndarray) -> np.ndarray:
    """From views of shape (n, height, width, 3)."""
    return views[..., 0] // 2 + (127 - views[..., 2] // 2)


def pixel_vectors(views: np.ndarray, size: int, equalise: bool = False) -> np.ndarray:
    """The poster's features: the pixels of a small copy."""
    return _resized(views, size, equalise).reshape(len(views), -1) / 255


def hog_vectors(views: np.ndarray, cell: int, size: int = VIEW_SIZE) -> np.ndarray:
    """Dalal and Triggs's HOG: overlapping blocks of 2x2 cells, normalised by L2-Hys."""
    cells = _pooled(hog.features(_resized(views, size)[None]), cell)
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


def _standardised(views: np.ndarray) -> np.ndarray:
    pixels = _resized(views, 2 * RINGS + 1)
    return (pixels - pixels.mean((1, 2), keepdims=True)) / pixels.std((1, 2), keepdims=True).clip(1)


def _ring_means(planes: np.ndarray) -> np.ndarray:
    radii = np.rint(np.hypot(*np.indices(planes.shape[1:]) - RINGS)).reshape(-1, 1)
    rings = radii == np.arange(RINGS + 1)
    return planes.reshape(len(planes), -1) @ (rings / rings.sum(0))


def ring_vectors(views: np.ndarray) -> np.ndarray:
    """The brightness at each distance from the centre, which turning a view does not change."""
    return _ring_means(_standardised(views))


def spectrum_vectors(views: np.ndarray) -> np.ndarray:
    """The logarithm of the power at each spatial frequency, in all directions."""
    waves = np.fft.fftshift(np.fft.fft2(_standardised(views), norm="ortho"), (1, 2))
    return np.log(_ring_means(abs(waves) ** 2)[:, 1:] + 1e-3)


def pooled_covariance(views: np.ndarray, features: str, shrink: int) -> np.ndarray:
    """The mean of whole views' region covariances. x and y would give away an image's size."""
    images = [Image.fromarray(view).reduce(shrink) for view in views]
    matrices = [region_covariances(image, [0, 0, *image.size], features) for image in images]
    return spd.regularize(np.mean(matrices, 0)[2:, 2:], 1e-4)
