"""The input checks that the scikit-learn estimators share."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rcov.learn.choices import choose_chart
from rcov.learn.manifolds import Charted
from rcov.spd.checks import as_real


def as_points(X: Any, ndims: Collection[int], shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Samples along the first axis. After fitting, each must have the `shape` seen then."""
    try:
        points = np.asarray(X)
    except ValueError:
        raise ValueError("the samples of X differ in shape") from None
    points = as_real(points, "X")
    if points.ndim not in ndims or not len(points):
        axes = " or ".join(map(str, ndims))
        raise ValueError(
            f"X must be real numbers with {axes} axes, samples first, not shape {points.shape}"
        )
    if shape is not None and points.shape[1:] != shape:
        raise ValueError(
            f"X has samples of shape {points.shape[1:]}, but the model was fitted on {shape}"
        )
    if not (finite := np.isfinite(points).reshape(len(points), -1).all(1)).all():
        raise ValueError(f"X[{finite.argmin()}] is not finite: it holds NaN or infinity")
    return points


def encode_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the index of each sample's class."""
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    if len(labels) != count:
        raise ValueError(f"X has {count} samples, but y has {len(labels)}")
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y has only one class; at least two classes are needed")
    return classes, indices


def one_against_rest(labels: np.ndarray) -> np.ndarray:
    """A row of +1 and -1 for each class, or a single row for two classes."""
    signs = np.where(labels == np.arange(labels.max() + 1)[:, None], 1.0, -1.0)
    return signs[1:] if len(signs) == 2 else signs


def predicted(scores: np.ndarray) -> np.ndarray:
    """Class indices from scores with a column for each row of `one_against_rest`."""
    return (
        scores.argmax(1) if scores.ndim == 2 and scores.shape[1] > 1 else (scores.ravel() > 0) * 1
    )


def charted(chart: Any) -> Charted:
    return Charted(choose_chart(chart))
