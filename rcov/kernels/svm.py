"""The dual of a support vector machine, by sequential minimal optimisation.

With a = alpha y, it maximises y' a - a' K a / 2, for a within bounds and summing to 0. Pairs are
chosen by their second-order gain. Any feasible a is a start, which kernel learning needs and
libsvm does not offer. Arrays are float64, with samples along a last axis that `padded` has filled.
"""

from typing import Any

import numpy as np

from rcov.kernels.compiler import allocating_kernel, kernel
from rcov.kernels.lanes import load, maximum, minimum, splat, store, where
from rcov.kernels.tracing import LANES


@kernel
def _best(values: Any, starts: Any, work: np.ndarray) -> tuple[float, int]:
    """The largest of the lanes' values and its index, given the block that each came from."""
    store(values, work, 0)
    store(starts, work, LANES)
    best = 0
    for lane in range(1, LANES):
        best = lane if work[lane] > work[best] else best
    return work[best], int(work[LANES + best]) + best


@kernel
def _solve(
    K: np.ndarray,
    diagonal: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
    a: np.ndarray,
    slopes: np.ndarray,
    tolerance: float,
    work: np.ndarray,
) -> float:
    """Move a and its slopes, y - K a, to the optimum. Returns the intercept."""
    (low, high), i, j, step = bounds, 0, 0, 0.0
    nothing, top, bottom = splat(a, -np.inf), 0.0, 0.0
    for _ in range(100_000 + 1000 * len(a)):
        most, starts, least = nothing, splat(a, 0.0), -nothing
        for k in range(0, len(a), LANES):
            slope = load(slopes, k) - (load(K, i, k) - load(K, j, k)) * step
            store(slope, slopes, k)
            rising = where(load(a, k) < load(high, k), slope, nothing)
            most, starts = maximum(rising, most), where(rising > most, splat(a, k), starts)
            least = minimum(where(load(a, k) > load(low, k), slope, least), least)
        bottom, (top, i) = -_best(-least, starts, work)[0], _best(most, starts, work)
        if not top - bottom > tolerance:
            break
        most = nothing
        for k in range(0, len(a), LANES):
            gap = where(load(a, k) > load(low, k), maximum(top - load(slopes, k), 0.0), 0.0)
            gain = gap * gap / maximum(load(diagonal, k) + diagonal[i] - load(K, i, k) * 2.0, 1e-12)
            most, starts = maximum(gain, most), where(gain > most, splat(a, k), starts)
        j = _best(most, starts, work)[1]
        up, down = high[i] - a[i], a[j] - low[j]
        step = min((top - slopes[j]) / max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12), up, down)
        a[i] = high[i] if step == up else a[i] + step
        a[j] = low[j] if step == down else a[j] - step
    if np.isinf(top) or np.isinf(bottom):  # only one class
        return top if np.isinf(bottom) else bottom
    return (top + bottom) / 2


@allocating_kernel
def solve_machines(
    K: np.ndarray, signs: np.ndarray, costs: np.ndarray, a: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """An SVM for each row of `signs`, with a C for each sample. `a` is the start and the result.

    Returns the intercepts, and each machine's outputs on all samples, those of no cost too.
    """
    diagonal, work = np.zeros(K.shape[1]), np.empty(2 * LANES)
    diagonal[: len(K)] = np.diag(K)
    intercepts, outputs = np.empty(len(signs)), np.empty_like(signs)
    for row in range(len(signs)):
        limits, slopes = signs[row] * costs[row], signs[row].copy()
        for i in np.flatnonzero(a[row]):
            for k in range(len(slopes)):
                slopes[k] -= a[row, i] * K[i, k]
        bounds = np.minimum(limits, 0), np.maximum(limits, 0)
        intercepts[row] = _solve(K, diagonal, bounds, a[row], slopes, tolerance, work)
        outputs[row] = signs[row] - slopes + intercepts[row]
    return intercepts, outputs
