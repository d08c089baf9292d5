"""The sums behind weak learners and losses.

Samples are the columns of a float32 array of shape (features, n), and n is a multiple of 16.
"""

from itertools import product
from typing import Any

import numpy as np

from rcov.kernels.compiler import allocating_kernel, kernel
from rcov.kernels.lanes import exp, load, log, maximum, splat, sqrt, store, total, traced, where
from rcov.kernels.threads import scratch
from rcov.kernels.tracing import LANES, REGISTER, Memory, Value, fold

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
def _total(values: np.ndarray) -> float:
    partial = splat(values, 0.0)
    for first in range(0, len(values), LANES):
        partial += load(values, first)
    return total(partial)


@traced()
def _add_products(rows: Memory, vectors: Value, i: Value, j: Value, sums: Memory) -> None:
    """Add a 3x4 block of rows @ rows.T to sums. The twelve sums stay in registers."""
    block = list(product(range(3), range(4)))

    def step(partial: list[Value], k: Value) -> list[Value]:
        left = [rows.load(i + a, k * REGISTER, lanes=REGISTER) for a in range(3)]
        for b in range(4):
            right = rows.load(j + b, k * REGISTER, lanes=REGISTER)
            partial[b::4] = [old + each * right for old, each in zip(partial[b::4], left)]
        return partial

    zero = rows.load(0, 0, lanes=REGISTER).like(0)
    for (a, b), partial in zip(block, fold(step, [zero] * len(block), vectors)):
        sums[i + a, j + b] = sums[i + a, j + b] + partial.total()


@allocating_kernel
def _weighted_scatter(
    vectors: np.ndarray, responses: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size, mass = len(vectors) + 1, _total(weights)
    response = weighted_sums(responses.reshape(1, -1), weights)
    means = np.append(weighted_sums(vectors, weights), response) / mass
    sums = np.zeros((size + 3, size + 3))
    roots = work[-1]
    work[size:] = 0
    for start in range(0, len(weights), CHUNK):
        count = min(CHUNK, len(weights) - start)
        for k in range(0, count, LANES):
            store(sqrt(load(weights, start + k)), roots, k)
        for row in range(size):
            source = vectors[row] if row < size - 1 else responses
            for k in range(0, count, LANES):
                store((load(source, start + k) - means[row]) * load(roots, k), work, row, k)
        for i in range(0, size, 3):
            for j in range(i, size, 4):
                _add_products(work, count // REGISTER, i, j, sums)
    scatter = np.empty((size, size))
    for i in range(size):
        for j in range(i, size):
            scatter[i, j] = scatter[j, i] = sums[i, j] / mass
    return means, scatter


def weighted_scatter(x: np.ndarray, z: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean and covariance of (x, z), the features followed by the response."""
    return _weighted_scatter(x, z, w, scratch("scatter", (len(x) + 5, CHUNK + LANES)))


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
