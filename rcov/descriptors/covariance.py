"""Region covariance descriptors of any image, in float64 (section 4)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcov.descriptors.feature_maps import FEATURE_MAPS
from rcov.descriptors.features import FeatureMap, feature_map
from rcov.descriptors.images import check_size, to_planes
from rcov.kernels import moments
from rcov.kernels.threads import spans, thread_map
from rcov.spd import regularize
from rcov.spd.checks import as_real

STRIP_PIXELS = 2**15  # features are made a strip at a time, which stays in cache


def _source(image: Any, features: Any) -> tuple[np.ndarray, FeatureMap | None]:
    """The image with its planes first, and the feature map unless those are the features."""
    if features is None:
        own = as_real(image, "the feature image")
        if own.ndim != 3 or not np.isfinite(own).all():
            raise ValueError(f"a feature image is finite, of shape (h, w, d), not {own.shape}")
        check_size(*own.shape[:2])
        return np.moveaxis(own, -1, 0), None
    if callable(features):  # in float64 the ranges do not matter
        features = feature_map(1)(features)
    if not isinstance(found := FEATURE_MAPS.get(features, features), FeatureMap):
        names = ", ".join(FEATURE_MAPS)
        raise ValueError(
            f"features must be a feature map, None or one of {names}: not {features!r}"
        )
    return to_planes(image, found.colour), found


def _planes(source: np.ndarray, features: FeatureMap | None, rows: slice, columns: slice) -> Any:
    """The features of part of an image, with shape (d, rows, columns)."""
    if features is None:
        return np.ascontiguousarray(source[:, rows, columns], np.float64)
    reach = features.reach  # features are taken before cropping
    top, left = max(rows.start - reach, 0), max(columns.start - reach, 0)
    around = source[:, top : rows.stop + reach, left : columns.stop + reach]
    inner = np.s_[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left]
    y, x = np.mgrid[rows, columns]
    planes = np.array([x, y, *(each[inner] for each in features.features(around))])
    if not np.isfinite(planes.sum()):
        raise ValueError(f"the feature map {features.name} gives NaN or infinity on this image")
    return planes


def feature_image(image: Any, features: Any = "paper") -> np.ndarray:
    """x, y and the features at every pixel, with shape (h, w, d)."""
    source, found = _source(image, features)
    return np.moveaxis(_planes(source, found, *(slice(0, n) for n in source.shape[1:])), 0, -1)


def _whole_pixels(boxes: ArrayLike, shape: tuple[int, ...], name: str) -> np.ndarray:
    given = as_real(boxes, name).astype(np.float64)
    if given.size and given.shape[-1:] != (4,):
        raise ValueError(f"{name} must have shape (..., 4): x1, y1, x2, y2; not {given.shape}")
    x1, y1, x2, y2 = corners = np.rint(given.reshape(-1, 4)).T
    inside = (x1 >= 0) & (y1 >= 0) & (x2 <= shape[1]) & (y2 <= shape[0])
    if not (sound := inside & (x1 < x2) & ((x2 - x1) * (y2 - y1) > 1)).all():
        index = sound.argmin()
        raise ValueError(
            f"{name}[{index}] = {corners[:, index].tolist()} must lie inside the "
            f"{shape[1]}x{shape[0]} image and cover at least two pixels"
        )
    return np.ascontiguousarray(corners.T, np.int64)


def _covariances(source: np.ndarray, features: FeatureMap | None, boxes: np.ndarray) -> np.ndarray:
    d = features.size if features else len(source)
    counts = np.zeros(len(boxes))
    means = np.zeros((len(boxes), d))
    scatters = np.zeros((len(boxes), d, d))

    def measure(rows: slice) -> tuple[np.ndarray, ...]:
        hit = np.flatnonzero((boxes[:, 1] < rows.stop) & (boxes[:, 3] > rows.start))
        if not len(hit):
            return hit, counts[:0], means[:0], scatters[:0]
        columns = slice(boxes[hit, 0].min(), boxes[hit, 2].max())
        local = boxes[hit] - (columns.start, rows.start) * 2
        local[:, 1::2] = local[:, 1::2].clip(0, rows.stop - rows.start)
        return hit, *moments.box_moments(_planes(source, features, rows, columns), local)

    strips = spans(source.shape[1], max(STRIP_PIXELS // max(source.shape[2], 1), 16))
    for group in spans(len(strips), 8):
        for part in thread_map(measure, strips[group]):
            moments.merge(counts, means, scatters, *part)
    return scatters / (counts - 1)[:, None, None]


def region_covariances(
    image: Any,
    boxes: ArrayLike,
    features: Any = "paper",
    *,
    window: ArrayLike | None = None,
    jitter: float = 1e-10,
) -> np.ndarray:
    """The covariance of the features in each box (eq. 24), with shape (..., d, d).

    Boxes are x1, y1, x2, y2, with x2 and y2 just outside. `features` is a feature map or the
    name of one, such as "paper" (eq. 25, d = 8) or "colour". It is None if `image` is itself a
    feature image of shape (h, w, d).
    With a `window` box, results are normalised by its variances (eq. 26).
    `jitter` is the `amount` of `spd.regularize`, which keeps a flat region definite.
    """
    source, features = _source(image, features)
    result = _covariances(source, features, _whole_pixels(boxes, source.shape[1:], "boxes"))
    if window is not None:
        whole = _covariances(source, features, _whole_pixels(window, source.shape[1:], "window"))
        deviations = np.sqrt(whole.diagonal(0, 1, 2))
        deviations = np.where(deviations > 0, deviations, 1)
        result /= deviations[:, :, None] * deviations[:, None]
    shape = np.shape(boxes)[:-1] if len(result) else (0,)
    return regularize(result, jitter).reshape(*shape, *result.shape[1:])
