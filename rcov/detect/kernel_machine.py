"""A window classifier from multiple kernel learning.

A window is a point on a product of SPD manifolds, one for each subwindow of a fixed set. Each
base kernel is a log-Euclidean kernel whose distance or inner product is summed over a group of
subwindows.
"""

from dataclasses import dataclass

import numpy as np

from rcov.descriptors.tables import Layout, Subwindow, Windows
from rcov.kernels.gaussians import add_gaussians
from rcov.kernels.regions import ENTRIES
from rcov.kernels.threads import spans
from rcov.learn.charts import CHARTS, IDENTITY


def log_vectors(windows: Windows, subwindows: np.ndarray, jitter: float) -> np.ndarray:
    """vec(log C) of each subwindow of each window, with shape (windows, subwindows, 36)."""
    vectors = np.empty((windows.size, len(subwindows), ENTRIES), np.float32)
    for k, row in enumerate(subwindows):
        matrices = windows.describe(Subwindow(*row), jitter)[:ENTRIES]
        vectors[:, k] = CHARTS["identity-tangent"].vectors(matrices, IDENTITY).T[: windows.size]
    return vectors


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """sum_s a_s sum_m mu_m K_m(x, x_s) + b, with K_m = exp(-gamma_m |x - x_s|^2) on its group."""

    layout: Layout
    jitter: float
    intercept: float
    subwindows: np.ndarray  # (groups * size, 5), group by group
    gammas: np.ndarray  # (groups, kernels in a group)
    weights: np.ndarray  # mu, of the same shape
    support: np.ndarray  # (support vectors, groups, size * 36)
    coefficients: np.ndarray  # a_s; with the support vectors, padded to a multiple of 16

    def check(self) -> None:
        self.layout.check(self.subwindows)
        count, groups = len(self.coefficients), len(self.gammas)
        shape = (count, groups, len(self.subwindows) // groups * ENTRIES)
        if self.support.shape != shape or self.weights.shape != self.gammas.shape or count % 16:
            raise ValueError("its arrays do not fit together")

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int:
        vectors = log_vectors(windows, self.subwindows, self.jitter)
        values = self.decision(vectors.reshape(windows.size, *self.support.shape[1:]))
        scores[windows.positions[-1, : windows.size]] = values
        return windows.size * len(self.subwindows)

    def decision(self, vectors: np.ndarray) -> np.ndarray:
        values = np.full(len(vectors), self.intercept, np.float32)
        for group, (gammas, weights) in enumerate(zip(self.gammas, self.weights)):
            centre = self.support[:, group].mean(0)  # so that float32 distances do not cancel
            x, s = vectors[:, group] - centre, self.support[:, group] - centre
            left = np.column_stack([x, (x * x).sum(1), np.ones_like(x[:, 0])])
            right = np.column_stack([-2 * s, np.ones_like(s[:, 0]), (s * s).sum(1)])
            for span in spans(len(x), 256):
                add_gaussians(
                    left[span] @ right.T, gammas, weights, self.coefficients, values[span]
                )
        return values
