"""Matrix functions, and the maps between the manifold and its tangent spaces (eq. 4 to 12)."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcov.kernels.dense import all_symmetric, pack
from rcov.kernels.spectral import EXP, LOG, MATRIX, NORM, POWER, VECTOR
from rcov.kernels.symbols import Symbol
from rcov.spd.checks import Batch, as_real, same_size
from rcov.spd.graded import whitened_svd
from rcov.spd.routes import Task, apply, cores_for, factor, triangle


def _shaped(rows: np.ndarray, shape: tuple[int, ...], single: bool) -> Any:
    if single and abs(rows).max(initial=0) > np.finfo(np.float32).max:
        raise ValueError("the result overflows float32: pass float64")
    return rows.reshape(shape).astype(np.float32 if single else np.float64, copy=False)[()]


def _function(X: Any, task: Task) -> Any:
    if isinstance(X, Symbol):  # a chart is being traced
        if task.function == EXP:
            raise TypeError("spd.expm is not among the operations that can be traced")
        return X.function("logm") if task.function == LOG else X.function("powm", task.power)
    x = Batch.of(X, "X")
    return _shaped(apply(x, task), (*x.shape, x.d, x.d), x.single)


def _rotations(base: Batch, roots: np.ndarray) -> np.ndarray:
    """base^(-1/2) L, which turns what L^-1 whitens into the coordinates of eq. 11."""
    turns = apply(base, Task(POWER, power=-0.5)).reshape(roots.shape) @ roots
    cancelled = ~(abs(turns @ turns.mT - np.eye(base.d)).max((1, 2)) < 1e-11)
    if cancelled.any():
        left, _, right = whitened_svd(roots[cancelled], roots[:0])
        turns[cancelled] = left @ right
    return turns


def _seen_from(base: Batch, x: Batch, task: Task, dtype: Any = None) -> np.ndarray:
    """With base = L L': L f(L^-1 X L^-T) L', or its vector or norm in the tangent space."""
    same_size(x, base)
    with cores_for(x):
        frames, whiteners = factor(base)
        if task.form == VECTOR:
            frames = _rotations(base, frames)
        elif task.form == NORM:
            frames = base.matrices
    shape = x.shape if base.shape in ((), x.shape) else np.broadcast_shapes(x.shape, base.shape)
    if len(frames) != 1 and base.shape != shape:
        frames, whiteners = frames[base.spread(shape)], whiteners[base.spread(shape)]
    rows = apply(x, task, whiteners, frames, None if x.shape == shape else x.spread(shape))
    tail = {MATRIX: (x.d, x.d), VECTOR: rows.shape[1:], NORM: ()}[task.form]
    return _shaped(rows, shape + tail, x.single and base.single and not dtype)


def _check_symmetric(x: Batch) -> None:
    if not all_symmetric(x.matrices, x.asymmetry):
        x.check(np.arange(len(x.matrices)), definite=False)


def _finite(number: float, name: str) -> float:
    if as_real(number, name).ndim or not math.isfinite(number):
        raise ValueError(f"{name} must be one finite number, not {number}")
    return float(number)


def logm(X: ArrayLike) -> np.ndarray:
    """The matrix logarithm U log(D) U' (eq. 7)."""
    return _function(X, Task(LOG))


def expm(X: ArrayLike) -> np.ndarray:
    """The exponential U exp(D) U' of symmetric matrices (eq. 6)."""
    return _function(X, Task(EXP))


def powm(X: ArrayLike, power: float) -> np.ndarray:
    """U D^power U'."""
    return _function(X, Task(POWER, power=_finite(power, "power")))


def sqrtm(X: ArrayLike) -> np.ndarray:
    """X^(1/2)."""
    return _function(X, Task(POWER, power=0.5))


def invsqrtm(X: ArrayLike) -> np.ndarray:
    """X^(-1/2)."""
    return _function(X, Task(POWER, power=-0.5))


def log_map(X: ArrayLike, base: ArrayLike) -> np.ndarray:
    """The symmetric matrix at `base` whose geodesic reaches X (eq. 5)."""
    return _seen_from(Batch.of(base, "base"), Batch.of(X, "X"), Task(LOG))


def exp_map(V: ArrayLike, base: ArrayLike) -> np.ndarray:
    """The point that the geodesic from `base` with the symmetric velocity V reaches (eq. 4)."""
    return _seen_from(Batch.of(base, "base"), Batch.of(V, "V"), Task(EXP))


def geodesic(X: ArrayLike, Y: ArrayLike, t: ArrayLike = 0.5) -> np.ndarray:
    """X^(1/2) (X^(-1/2) Y X^(-1/2))^t X^(1/2): X at t = 0, and Y at t = 1.

    An array of t broadcasts against the leading axes.
    """
    x, y, times = Batch.of(X, "X"), Batch.of(Y, "Y"), as_real(t, "t")
    if not np.isfinite(times).all():
        raise ValueError("t must be finite")
    if not times.ndim:
        return _seen_from(x, y, Task(POWER, power=float(times)))
    velocities = _seen_from(x, y, Task(LOG), np.float64) * times[..., None, None]
    return _seen_from(x, Batch.of(velocities, "t")._replace(single=y.single), Task(EXP))


def distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The affine-invariant distance (eq. 8, 9)."""
    return distance_between(Batch.of(X, "X"), Batch.of(Y, "Y"))


def distance_between(first: Batch, second: Batch) -> np.ndarray:
    if len(second.matrices) < len(first.matrices):
        first, second = second, first
    return _seen_from(first, second, Task(LOG, NORM))


def log_euclidean_distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The Frobenius norm of log X - log Y."""
    x, y = Batch.of(X, "X"), Batch.of(Y, "Y")
    same_size(x, y)
    first, second = (apply(z, Task(LOG)).reshape(*z.shape, z.d**2) for z in (x, y))
    same = (np.asarray(X) == np.asarray(Y)).all((-1, -2))
    lengths = np.where(same, 0, np.linalg.norm(first - second, axis=-1))
    return _shaped(lengths, lengths.shape, x.single and y.single)


def tangent_vectors(X: ArrayLike, base: ArrayLike) -> np.ndarray:
    """Orthonormal coordinates of log_base(X), with shape (..., d (d + 1) / 2) (eq. 11, 12)."""
    return _seen_from(Batch.of(base, "base"), Batch.of(X, "X"), Task(LOG, VECTOR))


def from_tangent_vectors(vectors: ArrayLike, base: ArrayLike) -> np.ndarray:
    """The inverse of `tangent_vectors`."""
    at, entries = Batch.of(base, "base"), as_real(vectors, "vectors")
    rows, columns, factors = triangle(at.d)
    if entries.shape[-1:] != rows.shape:
        raise ValueError(f"vectors must have shape (..., {len(rows)}), not {entries.shape}")
    white = np.empty((*entries.shape[:-1], at.d, at.d))
    white[..., rows, columns] = white[..., columns, rows] = entries / factors
    points = apply(Batch.of(white, "vectors"), Task(EXP)).reshape(white.shape)
    roots = factor(at)[0]
    root = (roots @ _rotations(at, roots).mT).reshape(*at.shape, at.d, at.d)
    return _congruence(root, points, at.single and entries.dtype == np.float32)


def parallel_transport(V: ArrayLike, start: ArrayLike, end: ArrayLike) -> np.ndarray:
    """Carry a tangent matrix along the geodesic: E V E', with E = (end start^-1)^(1/2)."""
    v, a, b = Batch.of(V, "V"), Batch.of(start, "start"), Batch.of(end, "end")
    same_size(v, a)
    _check_symmetric(v)
    same_size(a, b)
    shape = np.broadcast_shapes(a.shape, b.shape)
    roots, whiteners = factor(b)[0][b.spread(shape)], factor(a)[1][a.spread(shape)]
    left, _, right = whitened_svd(roots, whiteners)
    carrier = (roots @ (left @ right).mT @ whiteners).reshape(*shape, a.d, a.d)  # no units mix
    return _congruence(carrier, np.asarray(V), v.single and a.single and b.single)


def _congruence(outer: np.ndarray, inner: np.ndarray, single: bool) -> np.ndarray:
    """outer inner outer', exactly symmetric."""
    d = outer.shape[-1]
    if outer.ndim == 2:  # two large products are faster than many small ones
        half = (inner.reshape(-1, d) @ outer.T).reshape(inner.shape)
        product = (half.mT.reshape(-1, d) @ outer.T).reshape(inner.shape)
    else:
        product = np.matmul(outer @ inner, outer.mT, order="C")  # so that reshaping gives a view
    pack(product.reshape(-1, d, d), MATRIX, product.reshape(-1, d * d))
    return _shaped(product, product.shape, single)


def regularize(X: ArrayLike, amount: float = 1e-6) -> np.ndarray:
    """Raise each variance by the share `amount`, so that a singular X becomes definite.

    The result does not depend on the features' units. For float32, `amount` is at least what
    survives rounding. A variance of 0 is raised by that share of the mean variance, or of 1.
    """
    x = Batch.of(X, "X")
    if _finite(amount, "amount") < 0:
        raise ValueError(f"amount must not be negative, not {amount}")
    _check_symmetric(x)
    variances = x.matrices.diagonal(0, 1, 2)
    typical = variances.mean(1, keepdims=True)
    scales = np.where(variances > 0, variances, np.where(typical > 0, typical, 1))
    result = x.matrices / 2 + x.matrices.mT / 2
    share = max(amount, 4 * x.singular) if amount else 0
    result.reshape(-1, x.d**2)[:, :: x.d + 1] += share * scales
    return _shaped(result, (*x.shape, x.d, x.d), x.single)
