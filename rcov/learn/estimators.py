"""What the scikit-learn estimators share: their tags, and checks of their input."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rcov.learn.choices import choose_chart
from rcov.learn.manifolds import Charted
from rcov.spd.checks import as_real


class PointEstimator(BaseEstimator):
    """A sample is a point of a manifold, of the `sample_shape_` that it was fitted on."""

    chart = None  # for one that was pickled without it
    sample_shape_: tuple[int, ...]

    @property
    def n_features_in_(self) -> int:
        """The length of X's second axis, as elsewhere in scikit-learn."""
        return (*self.sample_shape_, 1)[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def as_points(X: Any, ndims: Collection[int], shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Samples along the first axis. After fitting, each must have the `shape` seen then."""
    if issparse(X):
        raise ValueError("X is sparse, and must be a dense array")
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
        message = f"X has samples of shape {points.shape[1:]}, but the model was fitted on {shape}"
        usual = f": X has {points.shape[1]} features, but it is expecting {shape[0]} features"
        raise ValueError(message + f"{usual} as input" * (points.shape[1] != shape[0]))
    if not (finite := np.isfinite(points).reshape(len(points), -1).all(1)).all():
        raise ValueError(f"X[{finite.argmin()}] is not finite: it holds NaN or infinity")
    return points


def as_descriptors(
    X: Any, manifold: Any, shapes: Sequence[tuple[int, ...]] | None = None
) -> list[np.ndarray]:
    """The points of each descriptor. Those of a manifold that is not named are its own to check."""
    is_list = isinstance(manifold, list | tuple)
    if not (is_list or isinstance(manifold, str)):
        return [np.asarray(X)]
    if is_list or _is_ragged(X):
        if len({len(sample) for sample in X} | ({len(manifold)} if is_list else set())) != 1:
            raise ValueError("each sample of X must have one descriptor for each manifold")
        parts: Any = list(zip(*X))
    else:
        points = as_points(X, (3, 4, 5))
        parts = [points] if points.ndim == 3 else points.swapaxes(0, 1)
    if shapes and len(parts) != len(shapes):
        raise ValueError(
            f"X has {len(parts)} descriptors, but the model was fitted on {len(shapes)}"
        )
    return [
        np.asarray(part)
        if is_list and not isinstance(manifold[k], str)
        else as_points(part, (3, 4), shapes[k] if shapes else None)
        for k, part in enumerate(parts)
    ]


def _is_ragged(X: Any) -> bool:
    """Whether the first sample holds matrices of several shapes."""
    is_loose = isinstance(X, list | tuple) or getattr(X, "dtype", None) == np.dtype(object)
    if not (is_loose and len(X) and np.iterable(first := next(iter(X)))):
        return False
    shapes = {np.shape(each) for each in first}
    return len(shapes) > 1 and min(map(len, shapes)) > 1


def encode_labels(y: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and the index of each sample's class."""
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True)
    check_classification_targets(labels)
    if len(labels) != count:
        raise ValueError(f"X has {count} samples, but y has {len(labels)}")
    classes, indices = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y has only one class; at least two classes are needed")
    return classes, indices


def one_against_rest(labels: np.ndarray, classes: int = 0) -> np.ndarray:
    """A row of +1 and -1 for each class, or a single row for two classes."""
    signs = np.where(labels == np.arange(classes or labels.max() + 1)[:, None], 1.0, -1.0)
    return signs[1:] if len(signs) == 2 else signs


def predicted(scores: np.ndarray) -> np.ndarray:
    """Class indices from scores with a column for each row of `one_against_rest`."""
    return (
        scores.argmax(1) if scores.ndim == 2 and scores.shape[1] > 1 else (scores.ravel() > 0) * 1
    )


def charted(chart: Any) -> Charted:
    return Charted(choose_chart(chart))
