"""The tangent space at the mean, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rcov import spd
from rcov.learn.choices import choose
from rcov.learn.estimators import as_points, charted
from rcov.spd.checks import Batch
from rcov.spd.routes import factor


class TangentSpace(TransformerMixin, BaseEstimator):
    """Maps SPD matrices to vectors (eq. 11, 12).

    X has shape (n, d, d) or (n, regions, d, d). Each region has its own base point, and the
    regions' vectors are joined. `base` is "mean", "log-euclidean" or "identity".
    A `chart`, which is a function or a built-in name, stands in for eq. 11; it has no inverse.
    After fitting, `base_point_` has the shape of one sample.
    """

    chart = None  # for one that was pickled without it

    def __init__(self, base: str = "mean", *, chart: Any = None) -> None:
        self.base = base
        self.chart = chart

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        points = as_points(X, (3, 4))
        means = {
            "mean": spd.mean,
            "log-euclidean": spd.log_euclidean_mean,
            "identity": lambda region, weights: np.eye(region.shape[-1], dtype=region.dtype),
        }
        mean = choose(means, self.base, "base")
        factor(Batch.of(points, "X"))  # names a bad matrix by its place in all of X
        regions = points.reshape(len(points), -1, *points.shape[-2:]).swapaxes(0, 1)
        self.base_point_ = np.reshape(
            [mean(each, sample_weight) for each in regions], points.shape[1:]
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        points = as_points(X, (3, 4), self.base_point_.shape)
        if self.chart is None:
            return spd.tangent_vectors(points, self.base_point_).reshape(len(points), -1)
        factor(Batch.of(points, "X"))
        vectors = charted(self.chart).tangent_vectors(points, self.base_point_)
        return vectors.reshape(len(points), -1)

    def inverse_transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.chart is not None:
            raise ValueError("a chart has no inverse_transform")
        vectors = as_points(X, (2,))
        by_region = vectors.reshape(len(vectors), *self.base_point_.shape[:-2], -1)
        return spd.from_tangent_vectors(by_region, self.base_point_)
