"""The poster's problem: minimise J1(mu) + lambda J2(mu) over kernel weights mu >= 0.

J1 is the SVM's cost and J2 the manifold structure cost. Both are made free of units and of the
sample count: J1 is taken per sample and binary problem, J2 is relative to the sum of d^4, and the
geodesic distances and each kernel's induced distances are scaled to a mean square of 1.
"""

import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from rcov.kernels.threads import spans
from rcov.learn.svm import fit_machines


class KernelModel(NamedTuple):
    """An SVM for each binary problem, on the kernel sum_m weights[m] K_m, with K_m as given."""

    weights: np.ndarray
    shares: np.ndarray  # mu: the weights of the kernels once scaled, which can be compared
    coefficients: np.ndarray  # (problems, n): alpha_i y_i
    intercepts: np.ndarray
    history: list[float]  # J at the start and after each accepted step
    converged: bool

    def decision(self, kernel: np.ndarray) -> np.ndarray:
        """From the combined kernel between new points and the training points."""
        return kernel @ self.coefficients.T + self.intercepts


@dataclass
class Objective:
    """J and its gradient. `kernels`, of shape (M, n, n), is scaled in place."""

    kernels: np.ndarray
    squared_distances: np.ndarray | None  # among the first samples; lambda = 0 needs none
    signs: np.ndarray  # (problems, n)
    C: float
    lam: float
    svm_tolerance: float = 1e-5
    rescale: bool = True

    def __post_init__(self) -> None:
        size, count = self.kernels.shape[:2]
        spreads = np.einsum("mii->m", self.kernels) - self.kernels.sum((1, 2)) / count
        self.scales = (2 * spreads / (count - 1)).clip(1e-12) if self.rescale else np.ones(size)
        self.kernels /= self.scales[:, None, None]
        self.coefficients = np.zeros_like(self.signs)  # of the last machines, where the next start
        # J2 = mu' A mu - 2 b' mu + 1, where A and b are found once.
        true = self.squared_distances
        sums = np.eye(size + 1) if true is None else self._moments(true)
        self.A, self.b = sums[:-1, :-1] / sums[-1, -1], sums[-1, :-1] / sums[-1, -1]

    def _moments(self, true: np.ndarray) -> np.ndarray:
        """Over all pairs, the products of each kernel's squared distances and the manifold's."""
        size, count = len(self.kernels), len(true)
        kernels = self.kernels[:, :count, :count]
        diagonals, sums = np.einsum("mii->mi", kernels), np.zeros((size + 1, size + 1))
        unit = true.sum() / (count * (count - 1))
        for rows in spans(count, 32):
            induced = diagonals[:, rows, None] + diagonals[:, None] - 2 * kernels[:, rows]
            terms = np.vstack([induced.reshape(size, -1), true[rows].ravel() / unit])
            sums += terms @ terms.T
        return sums

    def start(self) -> np.ndarray:
        return np.full(len(self.kernels), 1 / len(self.kernels))

    def combined(self, mu: np.ndarray) -> np.ndarray:
        return np.tensordot(mu, self.kernels, 1)

    def __call__(self, mu: np.ndarray) -> tuple[float, np.ndarray]:
        self.coefficients = a = fit_machines(
            self.combined(mu), self.signs, self.C, self.svm_tolerance, self.coefficients
        ).coefficients
        slopes = self.kernels.reshape(len(mu), -1) @ (a.T @ a).ravel() * (-0.5 / self.signs.size)
        risk = abs(a).sum() / self.signs.size + slopes @ mu
        structure = mu @ self.A @ mu - 2 * self.b @ mu + 1
        return risk + self.lam * structure, slopes + 2 * self.lam * (self.A @ mu - self.b)


def learn_weights(
    objective: Objective, max_iter: int = 200, tolerance: float = 1e-6
) -> tuple[np.ndarray, list[float], bool]:
    """mu, J at the start and after each accepted step, and whether it converged.

    With lambda = 0, J falls for ever as mu grows. So mu then sums to 1, which is SimpleMKL.
    """
    at = lru_cache(1)(lambda *mu: objective(np.clip(mu, 0, None)))
    start = objective.start()
    unit, history = at(*start)[0], list[float]()

    def gradient(mu: np.ndarray) -> np.ndarray:
        """The line search asks for values alone, so this is called where a step was accepted."""
        history.append(at(*mu)[0])
        return at(*mu)[1] / unit

    simplex = {"type": "eq", "fun": lambda mu: mu.sum() - 1, "jac": np.ones_like}
    result = minimize(
        lambda mu: at(*mu)[0] / unit,
        start,
        jac=gradient,
        method="SLSQP",
        bounds=[(0, None)] * len(start),
        constraints=[] if objective.lam else [simplex],
        options={"maxiter": max_iter, "ftol": tolerance},
    )
    if not result.success:
        warnings.warn(
            f"kernel learning has not converged: {result.message}", ConvergenceWarning, stacklevel=4
        )
    if (last := at(*result.x)[0]) < history[-1]:
        history.append(last)
    return np.where(result.x > 1e-9, result.x, 0), history, bool(result.success)
