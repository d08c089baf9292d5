"""Weak learners: functions g on a vector space, fitted to weighted responses.

Samples are the columns of a float32 array, as `kernels.columns.padded` makes it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rcov.kernels import regression


class WeakFunction(NamedTuple):
    """With u = a.x + b: g(x) = slope * u + (low if u <= 0 else high)."""

    affine: np.ndarray  # a, then b
    slope: float = 1.0
    low: float = 0.0
    high: float = 0.0

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        outputs = np.zeros(vectors.shape[1], np.float32)
        regression.add_outputs(vectors, len(outputs), self.packed(), outputs)
        return outputs

    def scaled(self, factor: float) -> "WeakFunction":
        return WeakFunction(self.affine, self.slope * factor, self.low * factor, self.high * factor)

    @classmethod
    def unpacked(cls, row: np.ndarray) -> "WeakFunction":
        slope, low, high = row[:3].tolist()
        return cls(np.append(row[4:], row[3]), slope, low, high)

    def packed(self) -> np.ndarray:
        head = (self.slope, self.low, self.high, self.affine[-1])
        return np.concatenate([head, self.affine[:-1]], dtype=np.float32)


def fit_linear(x: np.ndarray, z: np.ndarray, w: np.ndarray, ridge: float) -> WeakFunction:
    """Weighted least squares, the paper's weak learner."""
    if x.shape[1] >= len(x):
        return WeakFunction(regression.ridge_solution(*regression.weighted_scatter(x, z, w), ridge))
    shares = w / w.sum(dtype=float)  # with fewer samples than coordinates, the dual is smaller
    centre, level, roots = x @ shares, z @ shares, np.sqrt(shares)
    centred = (x - centre[:, None]) * roots
    system = centred.T @ centred
    system.flat[:: len(system) + 1] += ridge * system.trace() / len(x) + 1e-30
    coefficients = centred @ np.linalg.solve(system, roots * (z - level))
    return WeakFunction(np.append(coefficients, level - coefficients @ centre))


def fit_stump(x: np.ndarray, z: np.ndarray, w: np.ndarray, ridge: float) -> WeakFunction:
    row, threshold, low, high = regression.best_split(x, z, w)
    affine = np.zeros(len(x) + 1)
    affine[[row, -1]] = 1, -threshold
    return WeakFunction(affine, 0.0, low, high)


def _split_along(line: WeakFunction, x: np.ndarray, z: np.ndarray, w: np.ndarray) -> WeakFunction:
    _, threshold, low, high = regression.best_split(line(x)[None], z, w)
    return WeakFunction(np.append(line.affine[:-1], line.affine[-1] - threshold), 0.0, low, high)


def fit_lda(x: np.ndarray, z: np.ndarray, w: np.ndarray, ridge: float) -> WeakFunction:
    """The best split along Fisher's direction, which is that of least squares on the labels."""
    return _split_along(fit_linear(x, np.sign(z), w * abs(z), ridge), x, z, w)


def fit_svm(x: np.ndarray, z: np.ndarray, w: np.ndarray, ridge: float) -> WeakFunction:
    """The best split along the normal of a squared-hinge SVM, after three Newton steps."""
    labels, costs = np.sign(z), w * abs(z)
    line = fit_linear(x, labels, costs, ridge)
    for _ in range(3):
        inside_margin = costs * (labels * line(x) < 1)
        if (inside_margin * labels).min() < 0 < (inside_margin * labels).max():
            line = fit_linear(x, labels, inside_margin, ridge)
    return _split_along(line, x, z, w)


WeakLearner = Callable[[np.ndarray, np.ndarray, np.ndarray, float], WeakFunction]
WEAK_LEARNERS: dict[str, WeakLearner] = {
    "linear": fit_linear,
    "stump": fit_stump,
    "lda": fit_lda,
    "svm": fit_svm,
}
