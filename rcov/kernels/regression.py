"""The sums behind weak learners and losses.

Samples are the columns of a float32 array of shape (features, n), and n is a multiple of 16.
"""

from typing import Any

import numpy as np

from rcov.kernels.compiler import allocating_kernel, kernel
from rcov.kernels.lanes import exp, load, log, maximum, splat, store, total, where
from rcov.kernels.tracing import LANES

CHUNK = 1024  # samples summed in float32, while they are in cache, before float64 takes over


@allocating_kernel
def weighted_sums(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """sum_i w_i x_i over the first len(weights) columns."""
    sums = np.empty(len(vectors))
    for row in range(len(vectors)):
        partial = splat(weights, 0.0)
        for first in range(0, len(weights), LANES):
            partial += load(vectors, row, first) * load(weights, first)
        sums[row] = total(partial)
    return sums


@kernel
def _add_products(
    rows: np.ndarray, weighted: np.ndarray, count: int, i: int, j: int, sums: np.ndarray
) -> None:
    """Add a 3x4 block of weighted @ rows.T to sums. The twelve sums stay in registers."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = splat(rows, 0.0)
    for k in range(0, count, LANES):
        x0, x1 = load(rows, j, k), load(rows, j + 1, k)
        x2, x3 = load(rows, j + 2, k), load(rows, j + 3, k)
        a, b, c = load(weighted, i, k), load(weighted, i + 1, k), load(weighted, i + 2, k)
        a0, a1, a2, a3 = a0 + a * x0, a1 + a * x1, a2 + a * x2, a3 + a * x3
        b0, b1, b2, b3 = b0 + b * x0, b1 + b * x1, b2 + b * x2, b3 + b * x3
        c0, c1, c2, c3 = c0 + c * x0, c1 + c * x1, c2 + c * x2, c3 + c * x3
    for index, block in enumerate((a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3)):
        sums[i + index // 4, j + index % 4] += total(block)


@allocating_kernel
def weighted_scatter(
    vectors: np.ndarray, responses: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and covariance of (x, z), the features followed by the response.

    `work` has shape (2, features + 4, CHUNK + 16).
    """
    size, mass = len(vectors) + 1, weights.astype(np.float64).sum()
    means = np.append(weighted_sums(vectors, weights), (responses * weights).sum()) / mass
    sums = np.zeros((size + 3, size + 3))
    centred, weighted = work[0], work[1]
    work[:, size:] = 0
    for start in range(0, len(weights), CHUNK):
        count = min(CHUNK, len(weights) - start)
        for row in range(size):
            source = vectors[row] if row < size - 1 else responses
            for k in range(0, count, LANES):
                deviation = load(source, start + k) - means[row]
                store(deviation, centred, row, k)
                store(deviation * load(weights, start + k), weighted, row, k)
        for i in range(0, size, 3):
            for j in range(i, size, 4):
                _add_products(centred, weighted, count, i, j, sums)
    scatter = np.empty((size, size))
    for i in range(size):
        for j in range(i, size):
            scatter[i, j] = scatter[j, i] = sums[i, j] / mass
    return means, scatter


@allocating_kernel
def ridge_solution(means: np.ndarray, scatter: np.ndarray, ridge: float) -> np.ndarray:
    """The coefficients, then the intercept. The penalty is `ridge` times the mean variance."""
    size = len(means) - 1
    system = scatter[:size, :size].copy()
    penalty = ridge * np.trace(system) / size + 1e-30
    for i in range(size):
        system[i, i] += penalty
    coefficients = np.linalg.solve(system, scatter[size, :size].copy())
    return np.append(coefficients, means[size] - (coefficients * means[:size]).sum())


@kernel
def add_outputs(vectors: np.ndarray, count: int, function: np.ndarray, scores: np.ndarray) -> None:
    """scores += g(x) on the first `count` columns.

    `function` is (slope, low, high, b, a...). With u = a.x + b, g is slope * u plus `low` where
    u <= 0 and `high` elsewhere, which covers linear functions and two-valued ones.
    """
    for first in range(0, count, LANES):
        u = splat(vectors, function[3])
        for row in range(len(function) - 4):
            u += load(vectors, row, first) * function[4 + row]
        step = where(u > 0.0, splat(vectors, function[2]), function[1])
        store(load(scores, first) + (u * function[0] + step), scores, first)


@kernel
def margin_loss(
    scores: np.ndarray, step: np.ndarray, signs: np.ndarray, weights: np.ndarray, logistic: bool
) -> Any:
    """With m = y (F + f): sum_i w_i log(1 + exp(-2 m_i)) (eq. 21), or else sum_i w_i exp(-m_i)."""
    loss = splat(scores, 0.0)
    for first in range(0, len(scores), LANES):
        margin = (load(scores, first) + load(step, first)) * load(signs, first)
        if logistic:
            each = maximum(-2.0 * margin, 0.0) + log(1.0 + exp(-2.0 * abs(margin)))
        else:
            each = exp(-margin)
        loss += each * load(weights, first)
    return total(loss)


@allocating_kernel
def best_split(
    vectors: np.ndarray, responses: np.ndarray, weights: np.ndarray
) -> tuple[int, float, float, float]:
    """The least-squares stump: its row, its threshold, and the mean response on each side.

    The thresholds tried are 63 even steps over three standard deviations either side of the mean.
    """
    bins, mass, pull = 64, weights.sum(), (weights * responses).sum()
    best, stump = -1.0, (0, 0.0, pull / mass, pull / mass)
    for row, centre in enumerate(weighted_sums(vectors, weights) / mass):
        values = vectors[row] - np.float32(centre)
        step = 6 / bins * np.sqrt((values * values * weights).sum() / mass) + 1e-30
        masses, pulls = np.zeros(bins), np.zeros(bins)
        for i in range(len(weights)):
            index = int(min(max(values[i] / step + bins / 2, 0), bins - 1))
            masses[index] += weights[i]
            pulls[index] += weights[i] * responses[i]
        masses, pulls = np.cumsum(masses), np.cumsum(pulls)
        for index in range(bins - 1):
            below, above = masses[index], masses[-1] - masses[index]
            if min(below, above) > 1e-9 * mass:
                low, high = pulls[index] / below, (pulls[-1] - pulls[index]) / above
                gain = below * above * (high - low) ** 2
                if gain > best:
                    best, stump = gain, (row, centre + (index + 1 - bins / 2) * step, low, high)
    return stump
