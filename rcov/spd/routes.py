"""M f(W X W') M' by the fastest route that is accurate: lanes, LAPACK, or singular values."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from rcov.kernels import dense, spectral
from rcov.kernels.logarithm import rules
from rcov.kernels.spectral import EXP, GROUP, LOG, MATRIX, NORM, VECTOR, workspace
from rcov.kernels.threads import serial_blas, spans, thread_map
from rcov.spd.checks import Batch
from rcov.spd.graded import whitened_svd

LANE_LIMIT = 128  # past this size, 16 matrices no longer fit in cache
BLAS_SIZE = 24  # past this size, BLAS multiplies matrices sooner than lanes do
UNBLOCKED_LIMIT = 600  # past this size, LAPACK's blocked routines find a logarithm sooner


class Task(NamedTuple):
    function: int
    form: int = MATRIX
    power: float = 1.0


def uses_lanes(count: int, d: int) -> bool:
    """Lanes cost the same for 1 matrix as for 16."""
    return d <= LANE_LIMIT and (d <= 12 or count >= 3 + d * d // 400)


def cores_for(batch: Batch) -> AbstractContextManager[None]:
    """Keep BLAS off the cores that a batch will use. After a large product its threads spin on."""
    return serial_blas() if batch.d > BLAS_SIZE and len(batch.matrices) > 1 else nullcontext()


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
    size = GROUP * (1 + 60_000 // (d**3 + 30 * d * d + 60)) if lanes else 1 + 10**6 // d**3
    if count <= size:
        return job(slice(0, count))
    parts = spans(count, size * (1 + count // (64 * size)))
    if lanes and d <= BLAS_SIZE:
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
            roots[i], failed = dpotrf(x[i], lower=True)
            whiteners[i] = dtrtri(roots[i], lower=True)[0]
            sound = not failed and dense.all_symmetric(x[i : i + 1], base.asymmetry)
            if not (sound and base.guard * dense.condition(x[i], whiteners[i]) < 1):
                roots[i, 0, 0] = np.nan
        return math.isnan(roots[span, 0, 0].sum())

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
    # One whitener for many large matrices is two products that BLAS does better than lanes.
    by_blas = not lanes or (
        task.function == LOG and task.form != NORM and len(w) == 1 and d > BLAS_SIZE
    )
    with cores_for(batch):
        turned = (m @ w, m[:0]) if by_blas and task.form == VECTOR and len(m) else (w, m)

    def in_lanes(span: slice) -> bool:
        inputs = x[span], _part(w, span), _part(m, span)
        return _in_lanes(inputs, task, (batch.asymmetry, batch.guard), out[span])

    def with_blas(span: slice) -> bool:
        inputs = x[span], _part(w, span), _part(m, span)
        if not dense.all_symmetric(x[span], batch.asymmetry):
            out[span] = np.nan
        elif task.function == LOG and d <= UNBLOCKED_LIMIT:
            sides = [_part(each, span) for each in turned]
            _by_resolvents(*inputs[:2], sides, task, batch.guard, out[span], lanes)
        else:
            _finish(*_by_eigenvalues(*inputs[:2], task), inputs, task, batch.guard, out[span])
        return math.isnan(out[span, 0].sum())

    if _in_parts(with_blas if by_blas else in_lanes, len(x), d, lanes):
        doubtful = np.flatnonzero(np.isnan(out[:, 0]))
        batch.check(doubtful if index is None else index[doubtful], task.function != EXP)
        inputs, results = (x[doubtful], _part(w, doubtful), _part(m, doubtful)), out[doubtful]
        careful = _by_eigenvalues if task.function == EXP else _by_singular_values
        _finish(*careful(*inputs[:2], task), inputs, task, 0.0, results)
        if not np.isfinite(results).all():
            raise ValueError(f"the result overflows float64: scale {batch.name} down")
        out[doubtful] = results
    return out


def _in_lanes(inputs: Any, task: Task, limits: tuple[float, float], out: np.ndarray) -> bool:
    d = inputs[0].shape[-1]
    what, numbers = (d, task.function, task.form), (task.power, *limits)
    return spectral.apply(*map(flat, inputs), what, numbers, out, workspace(d), rules())


def _by_resolvents(
    x: np.ndarray, w: np.ndarray, sides: Any, task: Task, guard: float, out: np.ndarray, lanes: bool
) -> None:
    """`sides` is W and M, or for a vector their product alone, since M then only rotates."""
    (first, m), form = sides, task.form
    white = first @ x @ first.mT if len(w) else x / 2 + x.mT / 2
    if lanes:
        with np.errstate(all="ignore"):
            growth = np.einsum("nii->ni", x) @ (w[0] ** 2).sum(0) / np.einsum("nii->n", white)
        _in_lanes((white, w[:0], m), task, (1.0, guard * growth.max()), out)
        return
    dense.logarithms(white, x, w, guard, out.reshape(-1)[: len(x) * (form == NORM)])
    if form == NORM:
        out[(x == m).all((1, 2))] = 0
    else:
        dense.pack(m @ white @ m.mT if len(m) else white, form, out)


def _by_eigenvalues(x: np.ndarray, w: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
    white = w @ x @ w.mT if len(w) else x
    return (np.linalg.eigvalsh(white), white) if task.form == NORM else np.linalg.eigh(white)


def _by_singular_values(x: np.ndarray, w: np.ndarray, task: Task) -> tuple[np.ndarray, np.ndarray]:
    vectors, values, _ = whitened_svd(np.linalg.cholesky(x / 2 + x.mT / 2), w)
    return values**2, vectors


def _finish(
    values: np.ndarray,
    vectors: np.ndarray,
    inputs: tuple[np.ndarray, ...],
    task: Task,
    guard: float,
    out: np.ndarray,
) -> None:
    x, w, m = inputs
    dense.map_values(values, x, w, task.function, task.power, guard)
    if task.form == NORM:
        out[:, 0] = np.sqrt(np.vecdot(values, values))
        out[(x == m).all((1, 2))] = 0
    else:
        z = m @ vectors if len(m) else vectors
        dense.pack((z * values[:, None]) @ z.mT, task.form, out)
