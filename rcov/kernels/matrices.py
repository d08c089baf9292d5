"""Functions of small float32 matrices, on traced values: no iteration and no branch.

A matrix is a flat list of d * d values, each with one matrix a lane. With A = Q T Q' and T
tridiagonal, f(A) = Q (c - sum_k w_k (T + s_k I)^-1) Q', for a rational fit of f.
"""

from functools import cache
from typing import Any

import numpy as np

from rcov.kernels.householder import reflect_back, tridiagonalise

# f levels off at eigenvalues under FLOOR times the trace. From there up, these s_k fit the
# logarithm within 5e-4, and a power between -1 and 1 within 1e-3 of its value.
FLOOR = 1e-6
SHIFTS = (5.536e-7, 5.196e-6, 3.155e-5, 1.787e-4, 1.0e-3, 5.597e-3, 3.171e-2, 0.1925, 1.806)
POWER_SHIFTS = tuple(np.geomspace(1e-7, 8, 12).tolist())
Matrix = list[Any]


@cache
def _rational(power: float) -> tuple[float, list[tuple[float, float]]]:
    """c, and each s_k with its w_k. A power of 0 stands for the logarithm."""
    x, shifts = np.geomspace(FLOOR, 1, 4000), POWER_SHIFTS if power else SHIFTS
    basis = np.c_[np.ones_like(x), -np.array(shifts) / (x[:, None] + shifts)]
    problem = (basis / x[:, None] ** power, np.ones_like(x)) if power else (basis, np.log(x))
    constant, *weights = (float(f"{v:.7g}") for v in np.linalg.lstsq(*problem)[0] * (1, *shifts))
    return constant, list(zip(shifts, weights))


def _resolvents(t: Matrix, d: int, terms: list[tuple[float, Any]]) -> Matrix:
    """The upper triangle of sum_k w_k (t + s_k I)^-1, from L D L' factors of the tridiagonal t.

    Each step is taken for all k at once, since one k alone would wait on its own divisions.
    """
    inverses, ratios = [[1.0 / (t[0] + shift) for shift, _ in terms]], []
    for i in range(1, d):
        off = -t[(i - 1) * d + i]
        ratios.append([off * inverse for inverse in inverses[-1]])
        pivots = (t[i * d + i] + shift - r * off for (shift, _), r in zip(terms, ratios[-1]))
        inverses.append([1.0 / pivot for pivot in pivots])
    total: Matrix = [None] * (d * d)
    diagonal = [inverse * weight for inverse, (_, weight) in zip(inverses[-1], terms)]
    for j in reversed(range(d)):
        if j < d - 1:
            parts = zip(inverses[j], terms, ratios[j], diagonal)
            diagonal = [inverse * w + r * r * below for inverse, (_, w), r, below in parts]
        entries = diagonal
        for i in reversed(range(j + 1)):
            entries = [e * r for e, r in zip(entries, ratios[i])] if i < j else entries
            total[i * d + j] = _sum(entries)
    return total


def _sum(values: list[Any]) -> Any:
    half = len(values) // 2
    return _sum(values[:half]) + _sum(values[half:]) if half else values[0]


def spectral_function(matrix: Matrix, d: int, power: float) -> Matrix:
    """The upper triangle of A^power, for a power between -1 and 1, or of log A if that is 0."""
    normals: Matrix = [None] * (d * d)
    work: Matrix = [None] * d
    trace = sum(matrix[:: d + 1])
    shrink = 1.0 / trace
    a = [entry * shrink if k // d <= k % d else None for k, entry in enumerate(matrix)]
    tridiagonalise(a, normals, d, work, 1e-30)
    constant, terms = _rational(power)
    scale = np.exp(power * np.log(trace)) if power else 1.0
    total = _resolvents(a, d, [(shift, -weight * scale) for shift, weight in terms])
    diagonal = scale * constant if power else np.log(trace) + constant
    total[:: d + 1] = [entry + diagonal for entry in total[:: d + 1]]
    reflect_back(total, normals, d, work)
    return total


def cholesky(matrix: Matrix, d: int) -> Matrix:
    """The lower triangular L with L L' = A. A pivot that rounding has eaten is raised."""
    rest, root = list(matrix), [0.0] * (d * d)
    for i in range(d):
        root[i * d + i] = pivot = np.sqrt(np.maximum(rest[i * d + i], 1e-7 * matrix[i * d + i]))
        inverse = 1.0 / pivot
        for j in range(i + 1, d):
            root[j * d + i] = rest[i * d + j] * inverse
            for k in range(i + 1, j + 1):
                rest[k * d + j] -= root[k * d + i] * root[j * d + i]
    return root


def lower_inverse(lower: Matrix, d: int) -> Matrix:
    inverse: Matrix = [0.0] * (d * d)
    for i in range(d):
        inverse[i * d + i] = 1.0 / lower[i * d + i]
        for j in range(i):
            along = sum(lower[i * d + k] * inverse[k * d + j] for k in range(j, i))
            inverse[i * d + j] = -along * inverse[i * d + i]
    return inverse
