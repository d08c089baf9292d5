"""M f(W X W') M' by the fastest route that is accurate: lanes, LAPACK, or singular values."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rcov.kernels import spectral
from rcov.kernels.spectral import EXP, LOG, MATRIX, NORM, VECTOR
from rcov.kernels.threads import scratch, serial_blas, spans, thread_map
from rcov.kernels.tracing import LANES
from rcov.spd.checks import Batch

LANE_LIMIT = 128  # past this size, 16 matrices no longer fit in cache


class Task(NamedTuple):
    function: int
    form: int = MATRIX
    power: float = 1.0


def uses_lanes(count: int, d: int) -> bool:
    """Lanes cost the same for 1 matrix as for 16."""
    return d <= LANE_LIMIT and (d <= 12 or count >= 2 + d // 12)


def workspace(d: int) -> np.ndarray:
    return scratch("spectral", (spectral.SLOTS, d * d, LANES), np.float64)


def flat(matrices: np.ndarray) -> np.ndarray:
    rows = np.ascontiguousarray(matrices).reshape(len(matrices), matrices.shape[-1] ** 2)
    rows.flags.writeable = False
    return rows


@cache
def _identity(d: int) -> np.ndarray:
    """No matrices, which the kernels take as the identity."""
    return np.empty((0, d, d))


@cache
def triangle(d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and factors of eq. 12."""
    rows, columns = np.triu_indices(d)
    return rows, columns, np.where(rows == columns, 1, 2**0.5)


def _in_parts(job: Callable[[slice], bool], count: int, d: int, lanes: bool) -> bool:
    """Share out work in parts of a size that the thread count does not change. Any faults?"""
    size = LANES * (1 + 60_000 // (d**3 + 30 * d * d + 60)) if lanes else 1 + 10**6 // d**3
    if count <= size:
        return job(slice(0, count))
    parts = spans(count, size * (1 + count // (64 * size)))
    if lanes:
        return any(thread_map(job, parts))
    with serial_blas():
        return any(thread_map(job, parts))


def _part(matrices: np.ndarray, span: Any) -> np.ndarray:
    return matrices if len(matrices) < 2 else matrices[span]


def factor(base: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Check the matrices, and return their Cholesky factors L and their whiteners, L^-1."""
    x, d = base.matrices, base.d
    roots, whiteners = np.empty((2, *x.shape))
    lanes = uses_lanes(len(x), d)

    def in_lanes(span: slice) -> bool:
        outs = roots[span].reshape(-1, d * d), whiteners[span].reshape(-1, d * d)
        return spectral.factor(flat(x[span]), d, (base.asymmetry, base.guard), *outs, workspace(d))

    def with_lapack(span: slice) -> bool:
        from scipy.linalg.lapack import dpotrf, dtrtri

        for i in range(span.start, span.stop):
            roots[i], failed = dpotrf((x[i] + x[i].T) / 2, lower=True)
            whiteners[i] = inverse = dtrtri(roots[i], lower=True)[0]
            sound = not failed and spectral.all_symmetric(x[i : i + 1], base.asymmetry)
            if not (sound and base.guard * np.einsum("ij,ij,jj", inverse, inverse, x[i]) < 1):
                roots[i, 0, 0] = np.nan
        return bool(np.isnan(roots[span, 0, 0]).any())

    if _in_parts(in_lanes if lanes else with_lapack, len(x), d, lanes):
        base.check(np.flatnonzero(np.isnan(roots[:, 0, 0])))
        roots[:, 0, 0] = np.sqrt(x[:, 0, 0])
    return roots, whiteners


def apply(
    batch: Batch,
    task: Task,
    whiteners: np.ndarray | None = None,
    frames: np.ndarray | None = None,
    index: np.ndarray | None = None,
) -> np.ndarray:
    """One flat result for each matrix, or for each in `index`. See `spectral.apply`."""
    d, x = batch.d, batch.matrices if index is None else batch.matrices[index]
    w, m = (_identity(d) if each is None else each for each in (whiteners, frames))
    out = np.empty((len(x), (d * d, d * (d + 1) // 2, 1)[task.form]))
    lanes = uses_lanes(len(x), d)

    def in_lanes(span: slice) -> bool:
        inputs = flat(x[span]), flat(_part(w, span)), flat(_part(m, span))
        numbers = (task.power, batch.asymmetry, batch.guard)
        return spectral.apply(
            *inputs, (d, task.function, task.form), numbers, out[span], workspace(d)
        )

    def with_lapack(span: slice) -> bool:
        out[span] = np.nan
        if spectral.all_symmetric(x[span], batch.asymmetry):
            with suppress(np.linalg.LinAlgError):
                out[span] = _by_eigenvalues(
                    x[span], _part(w, span), _part(m, span), task, batch.guard
                )
        return bool(np.isnan(out[span, 0]).any())

    if _in_parts(in_lanes if lanes else with_lapack, len(x), d, lanes):
        doubtful = np.flatnonzero(np.isnan(out[:, 0]))
        batch.check(doubtful if index is None else index[doubtful], task.function != EXP)
        careful = _by_eigenvalues if task.function == EXP else _by_singular_values
        out[doubtful] = careful(x[doubtful], _part(w, doubtful), _part(m, doubtful), task, 0.0)
        if not np.isfinite(out[doubtful]).all():
            raise ValueError(f"the result overflows float64: scale {batch.name} down")
    return out


def _by_eigenvalues(
    x: np.ndarray, w: np.ndarray, m: np.ndarray, task: Task, guard: float
) -> np.ndarray:
    white, scales = x, x.diagonal(0, 1, 2)
    if len(w):
        white, scales = w @ x @ w.mT, scales * np.einsum("nij,nij->nj", w, w)
    white = white + white.mT
    values, vectors = (
        (np.linalg.eigvalsh(white), white) if task.form == NORM else np.linalg.eigh(white)
    )
    if task.function != EXP:
        values[values[:, 0] <= 2 * guard * abs(scales.sum(1))] = np.nan
    return _compose(x, values / 2, vectors, m, task)


def _by_singular_values(
    x: np.ndarray, w: np.ndarray, m: np.ndarray, task: Task, guard: float
) -> np.ndarray:
    """The singular values of W L keep twice the digits that the eigenvalues of W X W' do."""
    roots = np.linalg.cholesky((x + x.mT) / 2)
    vectors, values, _ = np.linalg.svd(w @ roots if len(w) else roots)
    return _compose(x, values**2, vectors, m, task)


@np.errstate(all="ignore")
def _compose(
    x: np.ndarray, values: np.ndarray, vectors: np.ndarray, m: np.ndarray, task: Task
) -> np.ndarray:
    if task.form == NORM:
        return np.where((x == m).all((1, 2)), 0, np.sqrt((np.log(values) ** 2).sum(1)))[:, None]
    z = m @ vectors if len(m) else vectors
    if task.function == LOG:
        result = (z * (np.log(values) / 2)[:, None]) @ z.mT
    else:
        results = np.exp(values) if task.function == EXP else values**task.power
        result = (z * np.where(results < np.inf, results / 2, np.nan)[:, None]) @ z.mT
    result = result + result.mT
    if task.form == VECTOR:
        rows, columns, factors = triangle(x.shape[-1])
        return result[:, rows, columns] * factors
    return result.reshape(len(x), -1)
