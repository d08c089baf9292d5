"""A window classifier from multiple kernel learning.

A window is a point on a product of SPD manifolds, one for each subwindow of a fixed set. Each
base kernel is a log-Euclidean kernel whose distance or inner product is summed over a group of
subwindows.
"""

from dataclasses import dataclass

import numpy as np

from rcov.descriptors.encoding import Encoding
from rcov.descriptors.tables import Layout
from rcov.kernels.gaussians import gaussian_sums
from rcov.kernels.tables import Windows


def log_vectors(encoding: Encoding, windows: Windows, subwindows: np.ndarray) -> np.ndarray:
    """The chart of each subwindow of each window, with shape (windows, subwindows, length)."""
    return encoding.vectors(windows, subwindows).T.reshape(windows.size, len(subwindows), -1)


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """sum_s a_s sum_m mu_m K_m(x, x_s) + b, with K_m = exp(-gamma_m |x - x_s|^2) on its group."""

    encoding: Encoding
    intercept: float
    subwindows: np.ndarray  # (groups * size, 5), group by group
    gammas: np.ndarray  # (groups, kernels in a group)
    weights: np.ndarray  # mu, of the same shape
    support: np.ndarray  # (support vectors, groups, size * length)
    coefficients: np.ndarray  # a_s

    @property
    def layout(self) -> Layout:
        return self.encoding.layout

    def check(self) -> None:
        self.layout.check(self.subwindows)
        count, groups = len(self.coefficients), len(self.gammas)
        shape = (count, groups, len(self.subwindows) // groups * max(self.encoding.lengths))
        if (
            self.support.shape != shape
            or self.weights.shape != self.gammas.shape
            or (self.gammas.ndim, self.coefficients.ndim, self.encoding.base_size) != (2, 1, 0)
            or len(set(self.encoding.lengths)) > 1
            or not np.isfinite(self.intercept)
        ):
            raise ValueError("its arrays do not fit together")

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int:
        vectors = log_vectors(self.encoding, windows, self.subwindows)
        values = self.decision(vectors.reshape(windows.size, *self.support.shape[1:]))
        scores[windows.indices] = values
        return windows.size * len(self.subwindows)

    def decision(self, vectors: np.ndarray) -> np.ndarray:
        values = np.full(len(vectors), self.intercept, np.float32)
        for group, (gammas, weights) in enumerate(zip(self.gammas, self.weights)):
            support = self.support[:, group]
            values += gaussian_sums(vectors[:, group], support, self.coefficients, gammas, weights)
        return values
