"""The Riemannian and log-Euclidean means of sets of matrices."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from rcov.kernels.spectral import LOG
from rcov.spd.checks import Batch, as_real, as_weights
from rcov.spd.maps import expm
from rcov.spd.routes import Task, apply, cores_for, factor


def _sets(X: ArrayLike, weights: ArrayLike | None) -> tuple[Batch, np.ndarray]:
    """The matrices, and a row of weights that sum to 1 for each set."""
    x = Batch.of(X, "X")
    if not x.shape:
        raise ValueError(f"X must have shape (..., n, d, d), not {np.shape(X)}")
    if weights is None or (given := as_real(weights, "weights")).ndim < 2:
        shares = np.broadcast_to(as_weights(weights, x.shape[-1]), x.shape)
    elif given.shape == x.shape:
        shares = np.array([as_weights(row, len(row)) for row in given.reshape(-1, x.shape[-1])])
    else:
        raise ValueError(f"weights must have shape {x.shape[-1:]} or {x.shape}, not {given.shape}")
    return x, shares.reshape(-1, x.shape[-1])


def _averaged(matrices: np.ndarray, shares: np.ndarray, d: int) -> np.ndarray:
    return np.einsum("sn,snk->sk", shares, matrices.reshape(*shares.shape, d * d)).reshape(-1, d, d)


def _result(matrices: np.ndarray, x: Batch) -> np.ndarray:
    even = ((matrices + matrices.mT) / 2).reshape(*x.shape[:-1], x.d, x.d)
    return even.astype(np.float32 if x.single else np.float64)


def log_euclidean_mean(X: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
    """exp(sum_i w_i log X_i), for each set in an array of shape (..., n, d, d)."""
    x, shares = _sets(X, weights)
    return _result(expm(_averaged(apply(x, Task(LOG)), shares, x.d)), x)


def mean(
    X: ArrayLike, weights: ArrayLike | None = None, *, tolerance: float = 1e-11, max_iter: int = 200
) -> np.ndarray:
    """The weighted Riemannian mean of each set in an array of shape (..., n, d, d) (eq. 14 to 16).

    Eq. 16's step of 1 diverges on widely spread data, so the step is Barzilai and Borwein's, which
    is 1 or less. It stops when the mean tangent vector, which bounds the distance to the true
    mean, is under `tolerance` or down to rounding. Otherwise it warns.
    """
    x, shares = _sets(X, weights)
    if shares.shape[1] == 1 or not len(shares):
        factor(x)
        return _result(x.matrices, x)
    with cores_for(x):
        frames, errors = _descend(x, shares, max(tolerance, 1e-7 * x.single), max_iter)
    if errors.any():
        message = f"the mean has not converged: it may be {errors.max():.2g} from the true one"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return _result(frames @ frames.mT, x)


def _gradients(x: Batch, shares: np.ndarray, sets: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The mean tangent vector of each of these sets, in the axes of its frame."""
    turns, upper = np.linalg.qr(frames.mT)
    whiteners, count = np.linalg.inv(upper).mT, shares.shape[1]
    index = None if len(sets) == len(shares) else (sets[:, None] * count + np.arange(count)).ravel()
    logs = apply(x, Task(LOG), whiteners.repeat(count if len(sets) > 1 else 1, 0), None, index)
    return turns @ _averaged(logs, shares[sets], x.d) @ turns.mT


def _exponentials(moves: np.ndarray, size: float) -> np.ndarray:
    """A short step needs only the start of the series, since the next gradient corrects it."""
    if size < 0.05:
        return np.eye(moves.shape[-1]) + moves + moves @ moves / 2
    values, vectors = np.linalg.eigh(moves)
    return (vectors * np.exp(values)[:, None]) @ vectors.mT


def _descend(
    x: Batch, shares: np.ndarray, tolerance: float, max_iter: int
) -> tuple[np.ndarray, np.ndarray]:
    """F with F F' the mean, and how far off that may be, or 0. F's axes move in parallel."""
    frames, sets, identity = _starting_roots(x, shares), np.arange(len(shares)), np.eye(x.d)
    best, least, stalled = frames.copy(), np.full(len(sets), np.inf), np.zeros(len(sets))
    steps, last = np.ones(len(sets)), np.zeros((len(sets), x.d**2))
    for _ in range(max_iter):
        gradients = _gradients(x, shares, sets, frames).reshape(last.shape)
        sizes = np.sqrt(np.vecdot(gradients, gradients))
        better, done = sizes < least[sets], sizes < tolerance
        best[sets[better]], least[sets[better]] = frames[better], sizes[better]
        stalled[sets] = (stalled[sets] + 1) * ~better
        scales = gradients[:, :: x.d + 1].sum(1) / x.d  # along the identity, a step of 1 is exact
        shapes = gradients - scales[:, None] * identity.ravel()
        curvatures = np.vecdot(last, change := last - shapes)
        steps *= np.where(curvatures > 0, curvatures / (np.vecdot(change, change) + 1e-300), 1)
        steps, last = np.minimum(steps, 2 / np.maximum(abs(shapes).max(1), 2)), shapes
        moves = (shapes * steps[:, None] / 2).reshape(frames.shape)
        frames = frames @ _exponentials(moves, sizes.max()) * np.exp(scales / 2)[:, None, None]
        if (ended := done | (stalled[sets] > 5)).any():
            best[sets[done]], least[sets[done]] = frames[done], 0
            sets, frames, steps, last = (each[~ended] for each in (sets, frames, steps, last))
            if not len(sets):
                break
    if (stalled > 5).any():  # which is as good as it gets, if it is down to rounding
        rounding = 1e-15 * np.linalg.cond(x.matrices).reshape(shares.shape).max(1)
        least[(stalled > 5) & (least <= rounding)] = 0
    return best, least


def _starting_roots(x: Batch, shares: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the arithmetic mean, with each matrix scaled to a trace of 1."""
    with np.errstate(all="ignore"):
        traces = np.einsum("nii->n", x.matrices).reshape(shares.shape)
        starts = _averaged(x.matrices, shares / traces, x.d)
    try:
        return factor(Batch.of(starts, "the arithmetic mean"))[0]
    except ValueError:
        factor(x)  # names the matrix at fault
        return np.tile(np.eye(x.d), (len(shares), 1, 1))
