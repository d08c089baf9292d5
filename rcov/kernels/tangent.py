"""The weighted mean of a batch of small float32 matrices (eq. 16). Samples are columns."""

import numpy as np

from rcov.kernels.charts import CHART
from rcov.kernels.columns import padded
from rcov.kernels.compiler import allocating_kernel
from rcov.kernels.regression import weighted_sums
from rcov.kernels.threads import scratch

_call_chart = CHART.call


@allocating_kernel
def _symmetric(entries: np.ndarray, d: int, off_diagonal: float) -> np.ndarray:
    matrix, row = np.empty((d, d)), 0
    for i in range(d):
        for j in range(i, d):
            matrix[i, j] = matrix[j, i] = entries[row] * (1.0 if i == j else off_diagonal)
            row += 1
    return matrix


@allocating_kernel
def _mean(
    matrices: np.ndarray,
    d: int,
    weights: np.ndarray,
    logarithm: int,
    tolerance: float,
    work: np.ndarray,
) -> np.ndarray:
    mass = weights.sum()
    mean = _symmetric(weighted_sums(matrices[: len(work)], weights), d, 1.0) / mass
    for _ in range(20):
        root = np.linalg.cholesky(mean)
        whitener = np.ascontiguousarray(np.linalg.inv(root)).astype(np.float32).ravel()
        _call_chart(logarithm, (matrices, len(weights), whitener, work))
        step = _symmetric(weighted_sums(work, weights), d, 0.5**0.5) / mass
        values, vectors = np.linalg.eigh(step)
        half = (root @ vectors) * np.exp(values / 2)
        mean = half @ half.T
        if (values**2).sum() < tolerance**2:
            break
    return (mean + mean.T) / 2


def weighted_mean(
    matrices: np.ndarray, d: int, weights: np.ndarray, logarithm: int, tolerance: float
) -> np.ndarray:
    """Of the first len(weights) columns. It stops after a step shorter than `tolerance`.

    `logarithm` is the address of the chart kernel for vec(log(W X W')), where W is given.
    """
    shares = padded(weights)
    work = scratch("mean", (d * (d + 1) // 2, len(shares)))
    return _mean(matrices, d, shares, logarithm, tolerance, work)
