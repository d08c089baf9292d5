"""One matrix at a time, where they are too large or too few for lanes. LAPACK does the rest.

These follow `spectral`: shapes are (n, d, d), and a doubtful result is NaN.
"""

import numpy as np

from rcov.kernels.compiler import kernel
from rcov.kernels.lanes import as_numbers
from rcov.kernels.logarithm import SPARE_ROWS, logarithm, rules, squared_norm
from rcov.kernels.spectral import EXP, LOG, MATRIX
from rcov.kernels.threads import scratch


@kernel
def all_symmetric(x: np.ndarray, tolerance: float) -> bool:
    for a in x:
        size = gap = 0.0
        for i in range(len(a)):
            for j in range(i + 1):
                if not np.isfinite(a[i, j] + a[j, i]):
                    return False
                size, gap = max(size, abs(a[i, j])), max(gap, abs(a[i, j] - a[j, i]))
        if gap > tolerance * size:
            return False
    return True


@kernel
def condition(x: np.ndarray, whitener: np.ndarray) -> float:
    """sum_j x[j, j] (W' W)[j, j]: the scale of the rounding error in W x W'."""
    total = 0.0
    for i in range(len(x)):
        for j in range(i + 1):
            total += x[j, j] * whitener[i, j] ** 2
    return total


@kernel
def _scale(x: np.ndarray, w: np.ndarray, k: int) -> float:
    return condition(x[k], w[min(k, len(w) - 1)]) if len(w) else np.trace(x[k])


@kernel
def _logarithms(
    white: np.ndarray,
    x: np.ndarray,
    w: np.ndarray,
    guard: float,
    norms: np.ndarray,
    work: np.ndarray,
    table: np.ndarray,
) -> None:
    d = white.shape[1]
    normals, spare = as_numbers(work, 0, 0), as_numbers(work, d, 0)
    for k in range(len(white)):
        a, floor = as_numbers(white, k, 0, 0), guard * _scale(x, w, k)
        fault = logarithm(a, d, floor, len(norms) > 0, normals, spare, table)
        a[0] += fault
        if len(norms):
            norms[k] = np.sqrt(squared_norm(a, d))
        for i in range(0 if len(norms) else d):
            for j in range(i):
                a[i * d + j] = a[j * d + i]


def logarithms(
    white: np.ndarray, x: np.ndarray, w: np.ndarray, guard: float, norms: np.ndarray
) -> None:
    """white <- log(white), where white = W x W'. If there is room in `norms`, only those."""
    d = white.shape[1]
    work = scratch("dense", (d + SPARE_ROWS, d), np.float64)
    _logarithms(white, x, w, guard, norms, work, rules())


@kernel
def map_values(
    values: np.ndarray, x: np.ndarray, w: np.ndarray, function: int, power: float, guard: float
) -> None:
    """values <- f(values), for the eigenvalues of each W x W'."""
    for k, row in enumerate(values):
        scale = _scale(x, w, k)
        for i, value in enumerate(row):
            if function != EXP:
                value = np.log(value) * power if value > guard * abs(scale) else np.nan
            row[i] = value if function == LOG else np.exp(value) if value < 709 else np.nan


@kernel
def pack(matrices: np.ndarray, form: int, out: np.ndarray) -> None:
    """Flatten from the upper triangles: into exactly symmetric matrices, or as in eq. 12."""
    d = matrices.shape[1]
    for k, a in enumerate(matrices):
        index = 0
        for i in range(d):
            for j in range(i, d):
                if form == MATRIX:
                    out[k, i * d + j] = out[k, j * d + i] = a[i, j]
                else:
                    out[k, index] = a[i, j] * (1.0 if i == j else 2**0.5)
                    index += 1
