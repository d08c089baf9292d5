"""What is computed from a set of matrices: means, distances and tangent-space error."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from rcov.kernels import spectral
from rcov.kernels.spectral import GROUP, LOG, NORM, workspace
from rcov.kernels.threads import spans, thread_map
from rcov.spd.checks import ACCURATE, Batch, as_real, as_stack, as_weights, same_size
from rcov.spd.maps import distance_between, expm, tangent_vectors
from rcov.spd.routes import Task, apply, cores_for, factor, flat, uses_lanes


def _mean_log(x: Batch, weights: np.ndarray, *whitener_and_frame: np.ndarray) -> np.ndarray:
    logs = apply(x, Task(LOG), *(matrix[None] for matrix in whitener_and_frame))
    return np.einsum("n,nk->k", weights, logs).reshape(x.d, x.d)


def mean(
    X: ArrayLike, weights: ArrayLike | None = None, *, tolerance: float = 1e-11, max_iter: int = 200
) -> np.ndarray:
    """The weighted Riemannian mean of matrices of shape (n, d, d) (eq. 14 to 16).

    Eq. 16's step of 1 diverges on widely spread data, so the step is Barzilai and Borwein's, which
    is 1 or less. It stops when the mean tangent vector, which bounds the distance to the true
    mean, is under `tolerance` or down to rounding. Otherwise it warns.
    """
    x = as_stack(X, "X")
    shares = as_weights(weights, len(x.matrices))
    if len(shares) == 1:
        factor(x)
        return _result(x.matrices[0], x)
    with cores_for(x):
        return _descend(x, shares, tolerance, max_iter)


def _descend(x: Batch, shares: np.ndarray, tolerance: float, max_iter: int) -> np.ndarray:
    identity = np.eye(x.d)
    frame = _starting_root(x, shares)  # frame frame' is the estimate; its axes move in parallel
    best, least, stalled, step, last = frame, np.inf, 0, 1.0, None
    for _ in range(max_iter):
        turn, upper = np.linalg.qr(frame.T)
        gradient = _mean_log(x, shares, np.tril(np.linalg.inv(upper).T), turn)
        size = float(np.linalg.norm(gradient))
        best, least, stalled = (frame, size, 0) if size < least else (best, least, stalled + 1)
        scale = np.trace(gradient) / x.d * identity  # along the identity, a step of 1 is exact
        shape = gradient - scale
        if last is not None and (curvature := np.vdot(last, last - shape)) > 0:
            step = min(step * curvature / np.vdot(last - shape, last - shape), 1.0)
        move = min(step, 2 / (abs(shape).max() + 1e-300))
        values, vectors = np.linalg.eigh(scale + move * shape)
        frame, last, step = frame @ (vectors * np.exp(values / 2)) @ vectors.T, shape, move
        if size < (max(tolerance, 1e-7) if x.single else tolerance):
            return _result(frame @ frame.T, x)
        if stalled > 5:
            break
    if stalled <= 5 or least > 1e-15 * np.linalg.cond(x.matrices).max():
        message = f"the mean has not converged: it may be {least:.2g} from the true one"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return _result(best @ best.T, x)


def _starting_root(x: Batch, weights: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the arithmetic mean, with each matrix scaled to a trace of 1."""
    with np.errstate(all="ignore"):
        start = np.einsum("n,nij->ij", weights / np.einsum("nii->n", x.matrices), x.matrices)
    try:
        return factor(Batch.of(start, "the arithmetic mean"))[0][0]
    except ValueError:
        factor(x)  # names the matrix at fault
        return np.eye(x.d)


def _result(matrix: np.ndarray, x: Batch) -> np.ndarray:
    return ((matrix + matrix.T) / 2).astype(np.float32 if x.single else np.float64)


def log_euclidean_mean(X: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """exp(sum_i w_i log X_i), for matrices of shape (n, d, d)."""
    x = as_stack(X, "X")
    return _result(expm(_mean_log(x, as_weights(weights, len(x.matrices)))), x)


def pairwise_distances(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    """The affine-invariant distance from each X to each Y, or to each X. Shape (len(X), len(Y))."""
    x = as_stack(X, "X")
    y = x if Y is None else as_stack(Y, "Y")
    same_size(x, y)
    if Y is not None and 1 in (len(x.matrices), len(y.matrices)):
        return distance_between(x, y).reshape(len(x.matrices), len(y.matrices))
    with cores_for(x):
        if len(y.matrices) < min(GROUP, len(x.matrices)):  # the longer side fills the lanes
            return np.ascontiguousarray(_distances(y, x).T)
        return _distances(x, y)


def _distances(x: Batch, y: Batch) -> np.ndarray:
    whiteners, d = factor(y)[1], x.d
    if x is not y:
        factor(x)
    out = np.empty(
        (len(x.matrices), len(y.matrices)), np.float32 if x.single and y.single else np.float64
    )
    lanes = uses_lanes(len(y.matrices), d)

    def fill(columns: slice) -> None:
        rows = columns.stop if x is y else len(out)
        block, bases = out[:rows, columns], (y.matrices[columns], whiteners[columns])
        if not lanes:
            block[:] = np.nan
        inputs = flat(x.matrices[:rows]), *map(flat, bases)
        if not lanes or spectral.pairwise(*inputs, d, ACCURATE, block, workspace(d)):
            for j, (base, whitener) in enumerate(zip(*bases)):
                left = np.flatnonzero(np.isnan(block[: columns.start + j if x is y else rows, j]))
                for part in (left[span] for span in spans(len(left), 64)):
                    block[part, j] = apply(x, Task(LOG, NORM), whitener[None], base[None], part)[
                        :, 0
                    ]
        if x is y:
            upper = np.triu(out[columns, columns], 1)
            out[columns, columns] = upper + upper.T
            out[columns, : columns.start] = out[: columns.start, columns].T

    thread_map(fill, spans(len(y.matrices), GROUP if lanes else 1)[::-1])
    return out


def tangent_error(
    X: ArrayLike,
    base: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    distances: np.ndarray | None = None,
) -> float:
    """Eq. 18: the sum over all pairs of (d(X_i, X_j) - |x_i - x_j|)^2, with x at `base`.

    With `weights`, which are used as given, each term is multiplied by w_i w_j. To try many base
    points, pass `distances=pairwise_distances(X)`.
    """
    from scipy.spatial.distance import cdist

    points = as_stack(X, "X").matrices
    if np.ndim(base) != 2:
        raise ValueError(f"base must have shape (d, d), not {np.shape(base)}")
    as_weights(weights, len(points))
    shares = np.ones(len(points)) if weights is None else np.asarray(weights, np.float64)
    vectors = tangent_vectors(points, base)
    true = pairwise_distances(points) if distances is None else as_real(distances, "distances")

    def error(rows: slice) -> float:
        return np.einsum(
            "i,ij,j", shares[rows], (true[rows] - cdist(vectors[rows], vectors)) ** 2, shares
        )

    return float(sum(thread_map(error, spans(len(points), 256))))
