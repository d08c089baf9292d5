"""The poster's problem: minimise J1(mu) + lambda J2(mu) over kernel weights mu >= 0.

J1 is the SVM's cost and J2 the manifold structure cost. Both are made free of units and of the
sample count: J1 is taken per sample and binary problem, J2 is relative to the sum of d^4, and the
geodesic distances and each kernel's induced distances are scaled to a mean square of 1.
"""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from rcov.errors import InputError
from rcov.kernels.threads import spans, thread_map
from rcov.memory import memory_limit


class KernelModel(NamedTuple):
    """An SVM for each binary problem, on the kernel sum_m weights[m] K_m, with K_m as given."""

    weights: np.ndarray
    shares: np.ndarray  # mu: the weights of the kernels once scaled, which can be compared
    coefficients: np.ndarray  # (problems, n): alpha_i y_i
    intercepts: np.ndarray
    history: list[float]  # J at the start and after each iteration
    converged: bool

    def decision(self, kernel: np.ndarray) -> np.ndarray:
        """From the combined kernel between new points and the training points."""
        return kernel @ self.coefficients.T + self.intercepts


def memory_needed(kernels: int, samples: int, itemsize: int = 8) -> int:
    return (kernels * itemsize + 6 * 8) * samples**2


def check_memory(kernels: int, samples: int) -> None:
    needed = memory_needed(kernels, samples)
    if needed > (memory := memory_limit()):
        raise InputError(
            f"{kernels} kernel matrices of {samples:,} x {samples:,} need "
            f"{needed / 1e9:,.1f} GB of memory, "
            f"and the limit here is {memory / 1e9:.1f} GB: use fewer samples or fewer kernels"
        )


@dataclass
class Objective:
    """J and its gradient. `kernels`, of shape (M, n, n), is centred and scaled in place."""

    kernels: np.ndarray
    squared_distances: np.ndarray
    signs: np.ndarray  # (problems, n)
    C: float
    lam: float
    svm_tolerance: float = 1e-6

    def __post_init__(self) -> None:
        # Centring changes neither cost, but libsvm keeps kernels in float32.
        count = self.signs.shape[1]
        self.row_means = self.kernels.mean(2, dtype=np.float64)
        for kernel, means in zip(self.kernels, self.row_means):
            kernel -= means[:, None] + (means - means.mean())
        self.scales = np.maximum(
            2 * np.einsum("mii->m", self.kernels, dtype=float) / (count - 1), 1e-30
        )
        self.kernels /= self.scales[:, None, None]
        # J2 = mu' A mu - 2 b' mu + 1, where A and b are found once.
        diagonals, sums = np.einsum("mii->mi", self.kernels), np.zeros((len(self.kernels) + 1,) * 2)
        unit = self.squared_distances.sum() / (count * (count - 1))
        for rows in spans(count, 64):
            induced = diagonals[:, rows, None] + diagonals[:, None] - 2 * self.kernels[:, rows]
            terms = np.vstack(
                [induced.reshape(len(induced), -1), self.squared_distances[rows].ravel() / unit]
            )
            sums += (terms := terms.astype(np.float64)) @ terms.T
        self.A, self.b = sums[:-1, :-1] / sums[-1, -1], sums[-1, :-1] / sums[-1, -1]

    def machines(self, mu: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts of the SVMs at mu."""
        kernel = np.tensordot(mu.astype(self.kernels.dtype), self.kernels, 1).astype(
            np.float64, copy=False
        )

        def fit(signs: np.ndarray) -> tuple[np.ndarray, float]:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svm = SVC(
                    C=self.C, kernel="precomputed", tol=self.svm_tolerance, random_state=0
                ).fit(kernel, signs)
            coefficients = np.zeros(len(signs))
            coefficients[svm.support_] = svm.dual_coef_[0]
            return coefficients, svm.intercept_[0]

        fits = thread_map(fit, self.signs) if len(kernel) > 300 else map(fit, self.signs)
        coefficients, intercepts = map(np.array, zip(*fits))
        return coefficients, intercepts

    def __call__(self, mu: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = self.machines(mu)[0]
        products = self.kernels @ coefficients.T.astype(self.kernels.dtype)
        slopes = -0.5 * np.einsum("mip,pi->m", products, coefficients) / self.signs.size
        risk = abs(coefficients).sum() / self.signs.size + slopes @ mu
        structure = mu @ self.A @ mu - 2 * self.b @ mu + 1
        return risk + self.lam * structure, slopes + 2 * self.lam * (self.A @ mu - self.b)


def learn_kernel(objective: Objective, max_iter: int = 200, tolerance: float = 1e-6) -> KernelModel:
    """With lambda = 0, J falls for ever as mu grows. So mu then sums to 1, which is SimpleMKL."""
    count = len(objective.kernels)
    start = np.full(count, 1 / count)
    history = [objective(start)[0]]

    def relative(mu: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(mu.clip(0))
        return value / history[0], gradient / history[0]

    result = minimize(
        relative,
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, None)] * count,
        constraints=[] if objective.lam else [{"type": "eq", "fun": lambda mu: mu.sum() - 1}],
        callback=lambda intermediate_result: history.append(intermediate_result.fun * history[0]),
        options={"maxiter": max_iter, "ftol": tolerance},
    )
    if not result.success:
        warnings.warn(
            f"kernel learning has not converged: {result.message}", ConvergenceWarning, stacklevel=3
        )
    mu = np.where(result.x > 1e-9, result.x, 0)
    coefficients, intercepts = objective.machines(mu)
    weights = mu / objective.scales
    intercepts -= coefficients @ (weights @ objective.row_means)  # undo the centring
    return KernelModel(weights, mu, coefficients, intercepts, history, bool(result.success))
