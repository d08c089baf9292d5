"""The tangent space at the mean, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rcov import spd
from rcov.learn.choices import choose
from rcov.learn.estimators import PointEstimator, as_points, charted
from rcov.spd.checks import Batch
from rcov.spd.routes import factor, triangle


class TangentSpace(TransformerMixin, PointEstimator):
    """Maps SPD matrices to vectors (eq. 11, 12).

    X has shape (n, d, d) or (n, regions, d, d). Each region has its own base point, and the
    regions' vectors are joined. `base` is "mean", "log-euclidean" or "identity".
    A `chart`, which is a function or a built-in name, stands in for eq. 11; it has no inverse.
    After fitting, `base_point_` has the shape of one sample.
    """

    def __init__(self, base: str = "mean", *, chart: Any = None) -> None:
        self.base = base
        self.chart = chart

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"][: 1 + (self.chart is None)]
        return tags

    @property
    def sample_shape_(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.base_point_.shape

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        points = as_points(X, (3, 4))
        means = {
            "mean": spd.mean,
            "log-euclidean": spd.log_euclidean_mean,
            "identity": lambda regions, weights: np.eye(points.shape[-1]) + 0 * points[0],
        }
        mean = choose(means, self.base, "base")
        factor(Batch.of(points, "X"))  # names a bad matrix by its place in all of X
        base_point = mean(np.moveaxis(points, 0, -3), sample_weight)
        self.base_point_ = base_point.astype(points.dtype if points.dtype == np.float32 else float)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.vectors(X)

    def vectors(self, X: Any) -> np.ndarray:
        """`transform`, as an array whatever `set_output` says."""
        points = as_points(X, (3, 4), self.sample_shape_)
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

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Such as "Cz*Pz", from a name for each row of the matrices, or "region1 x0*x2"."""
        check_is_fitted(self)
        *regions, d, _ = self.sample_shape_
        given = [f"x{k}" for k in range(d)] if input_features is None else list(input_features)
        if len(given) != d:
            raise ValueError(f"input_features should have length equal to {d}, not {len(given)}")
        if self.chart is None:
            names = [f"{given[i]}*{given[j]}" for i, j in zip(*triangle(d)[:2])]
        else:
            length = charted(self.chart).tangent_vectors(np.eye(d)[None], np.eye(d)).size
            names = [f"chart{k}" for k in range(length)]
        starts = [f"region{k} " for k in range(*regions)] if regions else [""]
        return np.array([start + name for start in starts for name in names], object)
