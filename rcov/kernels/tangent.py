"""The detector's tangent vectors and weighted means: 8x8 matrices in float32 (eq. 5, 11, 12, 16).

With A = Q T Q' and T tridiagonal, log A = Q (c - sum_k w_k (T + s_k I)^-1) Q'. That needs no
iteration and no branch. Samples are columns: a batch of matrices has shape (36, n), holding upper
triangles, and n is a multiple of 16. A base point M is given by its whitener: the lower triangular
W with W M W' = I.
"""

from typing import Any

import numpy as np

from rcov.kernels.compiler import allocating_kernel, kernel
from rcov.kernels.householder import reflect_block, reflect_row, tridiagonalise, whiten
from rcov.kernels.lanes import traced
from rcov.kernels.regression import weighted_sums
from rcov.kernels.tracing import LANES, Memory, Value

D = 8
UPPER = [(i, j) for i in range(D) for j in range(i, D)]
ENTRIES = len(UPPER)

# The s_k that fit log x best, in least squares, from FLOOR to 1. The error there is under 5e-4.
# The logarithm of an eigenvalue below FLOOR times the trace levels off.
FLOOR = 1e-6
SHIFTS = (5.536e-7, 5.196e-6, 3.155e-5, 1.787e-4, 1.0e-3, 5.597e-3, 3.171e-2, 0.1925, 1.806)


def _rational_logarithm() -> list[float]:
    """The constant c and the weights w_k."""
    x = np.geomspace(FLOOR, 1, 4000)
    basis = np.c_[np.ones_like(x), -np.array(SHIFTS) / (x[:, None] + SHIFTS)]
    fit = np.linalg.lstsq(basis, np.log(x))[0] * (1, *SHIFTS)
    return [float(f"{value:.7g}") for value in fit]


def _subtract_resolvent(total: list[Any], t: list[Any], shift: float, weight: float) -> None:
    """total -= weight (t + shift I)^-1, from the L D L' factors of the tridiagonal t + shift I."""
    inverses, ratios = [1.0 / (t[0] + shift)], []
    for i in range(1, D):
        off = t[(i - 1) * D + i]
        ratios.append(-off * inverses[-1])
        inverses.append(1.0 / (t[i * D + i] + shift + ratios[-1] * off))
    diagonal = inverses[-1] * weight
    for j in reversed(range(D)):
        if j < D - 1:
            diagonal = inverses[j] * weight + ratios[j] * ratios[j] * diagonal
        entry = diagonal
        total[j * D + j] -= entry
        for i in reversed(range(j)):
            entry = entry * ratios[i]
            total[i * D + j] -= entry


def _logarithm(a: list[Any]) -> list[Any]:
    normals: list[Any] = [None] * (D * D)
    work: list[Any] = [None] * D
    trace = sum(a[:: D + 1])
    shrink = 1.0 / trace
    for i, j in UPPER:
        a[i * D + j] *= shrink
    tridiagonalise(a, normals, D, work, 1e-30)
    constant, *weights = _rational_logarithm()
    total: list[Any] = [0.0] * (D * D)
    total[:: D + 1] = [np.log(trace) + constant] * D
    for shift, weight in zip(SHIFTS, weights):
        _subtract_resolvent(total, a, shift, weight)
    for k in reversed(range(D - 2)):
        reflect_block(total, normals, k, D, work)
        for row in range(k + 1):
            reflect_row(total, row, normals, k, D)
    return total


@traced()
def _tangent_tile(matrices: Memory, whitener: Memory, out: Memory, first: Value) -> None:
    full: list[Any] = [None] * (D * D)
    for row, (i, j) in enumerate(UPPER):
        full[i * D + j] = full[j * D + i] = matrices.load(row, first)
    white: list[Any] = [None] * (D * D)
    whiten(full, [whitener[i, j] for i in range(D) for j in range(D)], white, D, [None] * D)
    logarithm = _logarithm(white)
    for row, (i, j) in enumerate(UPPER):
        out[row, first] = logarithm[i * D + j] * (1.0 if i == j else 2**0.5)


@kernel
def tangent_vectors(
    matrices: np.ndarray, count: int, whitener: np.ndarray, out: np.ndarray
) -> None:
    """out = vec(log(W X W')) for the first `count` columns. `out` may be `matrices`."""
    for first in range(0, count, LANES):
        _tangent_tile(matrices, whitener, out, first)


@allocating_kernel
def _symmetric(entries: np.ndarray, off_diagonal: float) -> np.ndarray:
    matrix, row = np.empty((D, D)), 0
    for i in range(D):
        for j in range(i, D):
            matrix[i, j] = matrix[j, i] = entries[row] * (1.0 if i == j else off_diagonal)
            row += 1
    return matrix


@allocating_kernel
def mean_whitener(
    matrices: np.ndarray, weights: np.ndarray, tolerance: float, work: np.ndarray
) -> np.ndarray:
    """The whitener of the weighted mean of the first len(weights) columns (eq. 16).

    It starts at the arithmetic mean, and stops after a step shorter than `tolerance`.
    """
    mass = weights.sum()
    root = np.linalg.cholesky(_symmetric(weighted_sums(matrices, weights), 1.0) / mass)
    for _ in range(20):
        tangent_vectors(matrices, len(weights), np.linalg.inv(root).astype(np.float32), work)
        values, vectors = np.linalg.eigh(_symmetric(weighted_sums(work, weights), 0.5**0.5) / mass)
        half = (root @ vectors) * np.exp(values / 2)
        root = np.linalg.cholesky(half @ half.T)
        if (values**2).sum() < tolerance**2:
            break
    return np.tril(np.linalg.inv(root)).astype(np.float32)
