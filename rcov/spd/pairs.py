"""What is computed from all pairs of matrices: distances and tangent-space error."""

import numpy as np
from numpy.typing import ArrayLike

from rcov.kernels import spectral
from rcov.kernels.logarithm import rules
from rcov.kernels.spectral import GROUP, LOG, NORM, workspace
from rcov.kernels.threads import spans, thread_map
from rcov.spd.checks import ACCURATE, Batch, as_real, as_stack, as_weights, same_size
from rcov.spd.maps import distance_between, tangent_vectors
from rcov.spd.routes import Task, apply, cores_for, factor, flat, uses_lanes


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
    """Whole blocks of columns go through the lanes. NaN marks what is left, to go pair by pair."""
    whiteners, d, within = factor(y)[1], x.d, x is y
    if not within:
        factor(x)
    kind = np.float32 if x.single and y.single else np.float64
    out = np.empty((len(x.matrices), len(y.matrices)), kind)

    def in_block(columns: slice) -> np.ndarray:
        rows = columns.stop if within else len(out)
        # With large matrices, idle lanes cost more than gathering each pair would.
        is_full = columns.stop - columns.start == GROUP and uses_lanes(GROUP, d)
        filled = rows if d <= 12 else (columns.start if within else rows) * is_full
        block, bases = out[:rows, columns], (y.matrices[columns], whiteners[columns])
        inputs = flat(x.matrices[:filled]), *map(flat, bases)
        block[filled:] = np.nan
        faulty = filled and spectral.pairwise(*inputs, d, ACCURATE, block, workspace(d), rules())
        if not faulty and filled == rows:
            return np.empty((0, 2), int)
        pairs = np.argwhere(np.isnan(block)) + np.array([0, columns.start])
        return pairs[pairs[:, 0] < pairs[:, 1]] if within else pairs

    def in_pairs(pairs: np.ndarray) -> None:
        i, j = pairs.T
        out[i, j] = apply(x, Task(LOG, NORM), whiteners[j], y.matrices[j], i)[:, 0]

    def mirror(columns: slice) -> None:
        upper = np.triu(out[columns, columns], 1)
        out[columns, columns] = upper + upper.T
        out[columns, : columns.start] = out[: columns.start, columns].T

    blocks = thread_map(in_block, spans(len(y.matrices), GROUP)[::-1])
    left = np.concatenate([np.empty((0, 2), int), *blocks])
    size = GROUP * (1 + 4096 // d**2) if uses_lanes(GROUP, d) else 1
    thread_map(in_pairs, (left[span] for span in spans(len(left), size)))
    thread_map(mirror, spans(len(out) * within, 128))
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
