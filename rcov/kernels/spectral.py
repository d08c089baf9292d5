"""Functions of batches of float64 matrices, 16 at a time: M f(W X W') M' and distances.

Nothing is refused here. A matrix that is not finite, not symmetric or too near singular for this
route gets NaN as its result, and the caller looks at it more closely. Matrices are flat rows.
"""

from typing import Any

import numpy as np

from rcov.kernels.compiler import kernel
from rcov.kernels.eigen import decompose
from rcov.kernels.householder import whiten
from rcov.kernels.lanes import as_lanes, exp, log, maximum, splat, sqrt, where
from rcov.kernels.logarithm import SPARE_ROWS, logarithm, squared_norm
from rcov.kernels.threads import scratch
from rcov.kernels.tracing import LANES

GROUP = LANES  # the matrices that cost the same as one
LOG, EXP, POWER = range(3)
MATRIX, VECTOR, NORM = range(3)  # the form of the result: whole, as in eq. 12, or its norm alone
CLOSED_FORM = 3  # up to this size eigenvalues take no iteration, and so serve the logarithm too
# The rows of `work`. Each holds a matrix or more in 16 lanes.
INPUT, WHITENER, WHITE, FRAME, NORMALS, VALUES, SPARE, PRECISIONS, BASE, SLOTS = range(10)
OUTPUT = NORMALS  # they are no longer needed by then


def workspace(d: int) -> np.ndarray:
    return scratch("spectral", (SLOTS, d * max(d, SPARE_ROWS) + 1, LANES), np.float64)


@kernel
def _gather(rows: np.ndarray, first: int, work: np.ndarray, slot: int) -> None:
    """Put 16 rows into lanes. The last row fills any lanes beyond it."""
    if first >= len(rows) - 1:
        lanes = as_lanes(work, slot, 0, 0)
        for entry in range(rows.shape[1]):
            lanes[entry] = splat(work, rows[-1, entry])
        return
    for start in range(0, rows.shape[1], 64):
        for lane in range(LANES):
            row = min(first + lane, len(rows) - 1)
            for entry in range(start, min(start + 64, rows.shape[1])):
                work[slot, entry, lane] = rows[row, entry]


@kernel
def _scatter(work: np.ndarray, slot: int, rows: np.ndarray, first: int) -> None:
    for start in range(0, rows.shape[1], 64):
        for lane in range(min(LANES, len(rows) - first)):
            for entry in range(start, min(start + 64, rows.shape[1])):
                rows[first + lane, entry] = work[slot, entry, lane]


@kernel
def _symmetrise(a: Any, d: int, tolerance: float) -> Any:
    """Average the two triangles. Returns 0, or NaN if they differ or an entry is not finite."""
    size = gap = fault = splat(a[0], 0.0)
    for i in range(d):
        for j in range(i, d):
            upper, lower = a[i * d + j], a[j * d + i]
            a[i * d + j] = a[j * d + i] = 0.5 * (upper + lower)
            size, gap = maximum(size, abs(upper)), maximum(gap, abs(upper - lower))
            fault += 0.0 * a[i * d + j]
    return where(gap <= tolerance * size, fault, np.nan)


@kernel
def _precisions(whitener: Any, out: Any, d: int) -> None:
    """The diagonal of W' W, the inverse of the base point."""
    for j in range(d):
        out[j] = whitener[j * d + j] * whitener[j * d + j]
        for i in range(j + 1, d):
            out[j] += whitener[i * d + j] * whitener[i * d + j]


@kernel
def _whitened(work: np.ndarray, d: int, whitened: bool, guard: float) -> tuple[Any, Any]:
    """W X W', and the size under which an eigenvalue of it is lost in rounding."""
    x, white = as_lanes(work, INPUT, 0, 0), as_lanes(work, WHITE, 0, 0)
    precisions, floor = as_lanes(work, PRECISIONS, 0, 0), splat(work, 1e-280)
    for j in range(d):
        floor += guard * x[j * d + j] * precisions[j] if whitened else guard * x[j * d + j]
    if whitened:
        whiten(x, as_lanes(work, WHITENER, 0, 0), white, d, as_lanes(work, SPARE, 0, 0))
    return white if whitened else x, floor


@kernel
def _spectrum(work: np.ndarray, d: int, whitened: bool, vectors: bool, guard: float) -> Any:
    """Decompose W X W'. Returns 0, or NaN if `guard` > 0 and an eigenvalue is lost in rounding."""
    x, floor = _whitened(work, d, whitened, guard)
    values, frame = as_lanes(work, VALUES, 0, 0), as_lanes(work, FRAME, 0, 0)
    normals, spare = as_lanes(work, NORMALS, 0, 0), as_lanes(work, SPARE, 0, 0)
    decompose(x, values, frame, d, vectors, normals, spare)
    fault = splat(work, 0.0)
    for j in range(d if guard > 0 else 0):
        fault = where(values[j] > abs(floor), fault, np.nan)
    return fault


@kernel
def _logarithm(
    work: np.ndarray, d: int, whitened: bool, turned: bool, guard: float, rules: np.ndarray
) -> tuple[Any, Any]:
    """The upper triangle of log(W X W'), and 0 or NaN."""
    x, floor = _whitened(work, d, whitened, guard)
    normals, spare = as_lanes(work, NORMALS, 0, 0), as_lanes(work, SPARE, 0, 0)
    return x, logarithm(x, d, floor, turned, normals, spare, rules)


@kernel
def _distance(work: np.ndarray, d: int, guard: float, rules: np.ndarray) -> Any:
    """Eq. 9 between INPUT and BASE. It is exactly zero between equal matrices."""
    x, base, gap = as_lanes(work, INPUT, 0, 0), as_lanes(work, BASE, 0, 0), splat(work, 0.0)
    for i in range(d):
        for j in range(i, d):
            gap += abs(x[i * d + j] - base[i * d + j])
    if d > CLOSED_FORM:
        logs, squared = _logarithm(work, d, True, True, guard, rules)
        squared += squared_norm(logs, d)
    else:
        values, squared = as_lanes(work, VALUES, 0, 0), _spectrum(work, d, True, False, guard)
        for i in range(d):
            squared += log(values[i]) * log(values[i])
    return where(gap <= 0.0, 0.0, sqrt(squared))


@kernel
def _put(out: Any, d: int, form: int, i: int, j: int, entry: Any) -> None:
    if form == MATRIX:
        out[i * d + j] = out[j * d + i] = entry
    else:
        out[i * d + j - i * (i + 1) // 2] = entry * (1.0 if i == j else 2**0.5)


@kernel
def _framed(work: np.ndarray, a: Any, d: int, form: int, framed: bool, fault: Any) -> None:
    """OUTPUT <- FRAME a FRAME' + fault, from the upper triangle of a."""
    out, z = as_lanes(work, OUTPUT, 0, 0), as_lanes(work, FRAME, 0, 0)
    row = as_lanes(work, SPARE, 0, 0)
    for i in range(d):
        for j in range(i, d):
            if framed:
                a[j * d + i] = a[i * d + j]
            else:
                _put(out, d, form, i, j, a[i * d + j] + fault)
    for i in range(d if framed else 0):
        for j in range(d):
            row[j] = _dot(z, i * d, a, j * d, d, fault)
        for j in range(i, d):
            _put(out, d, form, i, j, _dot(row, 0, z, j * d, d, fault))


@kernel
def _dot(x: Any, first: int, y: Any, second: int, count: int, total: Any) -> Any:
    for k in range(count):
        total += x[first + k] * y[second + k]
    return total


@kernel
def _compose(work: np.ndarray, d: int, form: int, fault: Any) -> None:
    """OUTPUT <- FRAME diag(VALUES) FRAME' + fault."""
    out, z = as_lanes(work, OUTPUT, 0, 0), as_lanes(work, FRAME, 0, 0)
    values, scaled = as_lanes(work, VALUES, 0, 0), as_lanes(work, SPARE, 0, 0)
    for i in range(d):
        for k in range(d):
            scaled[k] = z[i * d + k] * values[k]
        for j in range(i, d):
            _put(out, d, form, i, j, _dot(scaled, 0, z, j * d, d, fault))


@kernel
def apply(
    x: np.ndarray,
    whiteners: np.ndarray,
    frames: np.ndarray,
    task: tuple[int, int, int],
    numbers: tuple[float, float, float],
    out: np.ndarray,
    work: np.ndarray,
    rules: np.ndarray,
) -> bool:
    """out = M f(W X W') M', and whether any result is NaN.

    `whiteners` (W) and `frames` (M) have one row, one for each X, or none, for the identity.
    For a NORM, `frames` holds the base points. `task` is (d, f, form), and `numbers` is
    (the power, the tolerance for asymmetry, the guard on small eigenvalues).
    """
    (d, function, form), (power, tolerance, guard) = task, numbers
    values, frame, faulty = as_lanes(work, VALUES, 0, 0), as_lanes(work, FRAME, 0, 0), False
    for first in range(0, len(x), LANES):
        _gather(x, first, work, INPUT)
        fault = _symmetrise(as_lanes(work, INPUT, 0, 0), d, tolerance)
        if len(whiteners) > min(first, 1):
            _gather(whiteners, first, work, WHITENER)
            _precisions(as_lanes(work, WHITENER, 0, 0), as_lanes(work, PRECISIONS, 0, 0), d)
        if form == NORM:
            _gather(frames, first, work, BASE)
            _symmetrise(as_lanes(work, BASE, 0, 0), d, tolerance)
            as_lanes(work, OUTPUT, 0, 0)[0] = _distance(work, d, guard, rules) + fault
        elif function == LOG and d > CLOSED_FORM:
            if len(frames) > min(first, 1):
                _gather(frames, first, work, FRAME)
            logs, doubt = _logarithm(work, d, len(whiteners) > 0, False, guard, rules)
            _framed(work, logs, d, form, len(frames) > 0, fault + doubt)
        else:
            if len(frames):
                _gather(frames, first, work, FRAME)
            else:
                for i in range(d):
                    for j in range(d):
                        frame[i * d + j] = splat(work, 1.0 if i == j else 0.0)
            fault += _spectrum(work, d, len(whiteners) > 0, True, 0.0 if function == EXP else guard)
            for i in range(d):
                values[i] = values[i] if function == EXP else log(values[i]) * power
                if function != LOG:
                    fault = where(abs(values[i]) < 700.0, fault, np.nan)
                    values[i] = exp(values[i])
            _compose(work, d, form, fault)
        _scatter(work, OUTPUT, out, first)
        for lane in range(LANES):
            faulty |= np.isnan(work[OUTPUT, 0, lane])
    return faulty


@kernel
def factor(
    x: np.ndarray,
    d: int,
    limits: tuple[float, float],
    roots: np.ndarray,
    whiteners: np.ndarray,
    work: np.ndarray,
) -> bool:
    """Cholesky factors L and their inverses, and whether any is doubtful: its L[0, 0] is then NaN.

    `limits` is (the tolerance for asymmetry, the guard on small eigenvalues).
    """
    a = as_lanes(work, INPUT, 0, 0)
    root = as_lanes(work, FRAME, 0, 0)
    inverse = as_lanes(work, WHITENER, 0, 0)
    precisions, zero, faulty = as_lanes(work, PRECISIONS, 0, 0), splat(work, 0.0), False
    for first in range(0, len(x), LANES):
        _gather(x, first, work, INPUT)
        fault, condition = _symmetrise(a, d, limits[0]), zero
        for i in range(d):
            for j in range(i + 1):
                rest = a[i * d + j]
                for k in range(j):
                    rest -= root[i * d + k] * root[j * d + k]
                root[j * d + i] = inverse[j * d + i] = zero
                root[i * d + j] = sqrt(rest) if i == j else rest * inverse[j * d + j]
            inverse[i * d + i] = 1.0 / root[i * d + i]
            for j in range(i):
                rest = zero
                for k in range(j, i):
                    rest -= root[i * d + k] * inverse[k * d + j]
                inverse[i * d + j] = rest * inverse[i * d + i]
        _precisions(inverse, precisions, d)
        for j in range(d):
            condition += a[j * d + j] * precisions[j]
        root[0] += where(condition * limits[1] < 1.0, fault, np.nan)
        _scatter(work, FRAME, roots, first)
        _scatter(work, WHITENER, whiteners, first)
        for lane in range(LANES):
            faulty |= np.isnan(work[FRAME, 0, lane])
    return faulty


@kernel
def pairwise(
    x: np.ndarray,
    y: np.ndarray,
    whiteners: np.ndarray,
    d: int,
    guard: float,
    out: np.ndarray,
    work: np.ndarray,
    rules: np.ndarray,
) -> bool:
    """out[i, j] = d(x_i, y_j) for at most 16 checked y, and whether any result is NaN."""
    _gather(y, 0, work, BASE)
    _symmetrise(as_lanes(work, BASE, 0, 0), d, 1.0)
    _gather(whiteners, 0, work, WHITENER)
    _precisions(as_lanes(work, WHITENER, 0, 0), as_lanes(work, PRECISIONS, 0, 0), d)
    lanes, faulty = as_lanes(work, INPUT, 0, 0), False
    for row in range(len(x)):
        for i in range(d):
            for j in range(i, d):
                lanes[i * d + j] = lanes[j * d + i] = splat(
                    work, 0.5 * (x[row, i * d + j] + x[row, j * d + i])
                )
        lanes[0] = _distance(work, d, guard, rules)
        for lane in range(len(y)):
            out[row, lane] = work[INPUT, 0, lane]
            faulty |= np.isnan(out[row, lane])
    return faulty
