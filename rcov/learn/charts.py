"""Charts for region descriptors: the ways to turn one into a vector. An ablation is a chart."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from rcov.kernels import cascade, tangent
from rcov.kernels.cholesky import cholesky_vectors
from rcov.kernels.threads import scratch

IDENTITY = np.eye(tangent.D, dtype=np.float32)
MEAN_TOLERANCE = 0.05  # the length of the mean's last step; what is left is several times less


class Chart(Protocol):
    def base_point(self, points: Any, weights: np.ndarray) -> Any:
        """Where the chart is centred, given weights for the first len(weights) points."""

    def vectors(self, points: Any, base_point: Any) -> np.ndarray:
        """One vector a column. It may overwrite `points`."""


@dataclass(frozen=True)
class Flattened:
    """The descriptor itself: the upper triangle of a covariance, or HOG."""

    code: ClassVar[int] = cascade.FLAT  # what the scanner knows the chart by

    def base_point(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return IDENTITY

    def vectors(self, points: np.ndarray, base_point: np.ndarray) -> np.ndarray:
        return points


class LogCholesky(Flattened):
    code = cascade.CHOLESKY

    def vectors(self, points: np.ndarray, base_point: np.ndarray) -> np.ndarray:
        cholesky_vectors(points, points.shape[1])
        return points


class IdentityTangent(Flattened):
    code = cascade.TANGENT

    def vectors(self, points: np.ndarray, base_point: np.ndarray) -> np.ndarray:
        tangent.tangent_vectors(points, points.shape[1], base_point, points)
        return points


class MeanTangent(IdentityTangent):
    def base_point(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        work = scratch("mean", (tangent.ENTRIES, len(weights)))
        return tangent.mean_whitener(points, weights, MEAN_TOLERANCE, work)


CHARTS: dict[str, Flattened] = {
    "mean-tangent": MeanTangent(),
    "identity-tangent": IdentityTangent(),
    "flattened": Flattened(),
    "hog": Flattened(),
    "log-cholesky": LogCholesky(),
}
