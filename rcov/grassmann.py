"""The geometry of linear subspaces.

A point is an array of shape (..., D, p) with orthonormal columns. Leading axes broadcast.
"""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from rcov.spd.checks import as_real, as_weights


def as_bases(values: ArrayLike, name: str = "X") -> np.ndarray:
    """The values as float64, if they are orthonormal bases."""
    bases = as_real(values, name).astype(np.float64, copy=False)
    if bases.ndim < 2 or not bases.shape[-2] >= bases.shape[-1] > 0:
        raise ValueError(f"{name} must have shape (..., D, p) with D >= p, not {bases.shape}")
    if not np.isfinite(bases).all():
        raise ValueError(f"{name} is not finite: it holds NaN or infinity")
    errors = abs(bases.mT @ bases - np.eye(bases.shape[-1])).max((-1, -2))
    if (errors > 1e-5).any():
        where = f"{np.argwhere(errors > 1e-5)[0].tolist()}" if errors.ndim else ""
        raise ValueError(f"{name}{where} does not have orthonormal columns: use grassmann.subspace")
    return bases


def _pair(
    first: ArrayLike, second: ArrayLike, names: tuple[str, str]
) -> tuple[np.ndarray, np.ndarray]:
    x, y = as_bases(first, names[0]), as_bases(second, names[1])
    if x.shape[-2:] != y.shape[-2:]:
        raise ValueError(
            f"{names[0]} has bases of shape {x.shape[-2:]}, but {names[1]} has {y.shape[-2:]}"
        )
    return x, y


def subspace(samples: ArrayLike, p: int) -> np.ndarray:
    """The p-dimensional subspace nearest to a set of samples, of shape (..., n, D)."""
    rows = as_real(samples, "samples").astype(np.float64, copy=False)
    if rows.ndim < 2 or not np.isfinite(rows).all():
        raise ValueError("samples must have shape (..., n, D), with no NaN or infinity")
    _, values, directions = np.linalg.svd(rows, full_matrices=False)
    if not 1 <= p <= values.shape[-1] or (values[..., p - 1] <= 1e-12 * values[..., 0]).any():
        raise ValueError(f"the samples do not span {p} dimensions: ask for a smaller subspace")
    return directions[..., :p, :].mT


def principal_angles(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """In ascending order."""
    return angles_between(*_pair(X, Y, ("X", "Y")))


def angles_between(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`principal_angles` of checked bases. Cosines lose small angles, so those use sines too."""
    cosines = np.linalg.svdvals(x.mT @ y)
    angles = np.arccos(np.minimum(cosines, 1))
    if (close := angles[..., 0] < 0.02).any():
        x, y = (each[close] for each in np.broadcast_arrays(x, y))
        sines = np.linalg.svdvals((y - x) - x @ (x.mT @ (y - x)))  # the part of y outside x
        angles[close] = np.arctan2(sines[..., ::-1], cosines[close])
    return angles


def distance(X: ArrayLike, Y: ArrayLike) -> np.ndarray:
    """The geodesic distance: the norm of the principal angles."""
    return np.linalg.norm(principal_angles(X, Y), axis=-1)


def log_map(X: ArrayLike, base: ArrayLike) -> np.ndarray:
    """The D x p matrix, orthogonal to `base`, whose geodesic reaches the span of X."""
    x, origin = _pair(X, base, ("X", "base"))
    left, cosines, right = np.linalg.svd(origin.mT @ x)
    outside = x @ right.mT - origin @ (left * cosines[..., None, :])  # columns of length sin(angle)
    angles = np.arctan2(np.linalg.norm(outside, axis=-2), cosines)
    return (outside / np.sinc(angles / np.pi)[..., None, :]) @ left.mT


def exp_map(V: ArrayLike, base: ArrayLike) -> np.ndarray:
    """The subspace that the geodesic from `base` with velocity V reaches."""
    origin, velocity = as_bases(base, "base"), as_real(V, "V").astype(np.float64)
    if velocity.shape[-2:] != origin.shape[-2:] or not np.isfinite(velocity).all():
        raise ValueError(f"V must be finite, and end in the shape {origin.shape[-2:]} of base")
    left, angles, right = np.linalg.svd(
        velocity - origin @ (origin.mT @ velocity), full_matrices=False
    )
    return (
        origin @ right.mT * np.cos(angles)[..., None, :] + left * np.sin(angles)[..., None, :]
    ) @ right


def mean(
    X: ArrayLike, weights: ArrayLike | None = None, *, tolerance: float = 1e-10, max_iter: int = 500
) -> np.ndarray:
    """The weighted Riemannian mean of bases of shape (n, D, p). It warns if unconverged."""
    x = as_bases(X)
    if x.ndim != 3:
        raise ValueError(f"X must have shape (n, D, p), not {x.shape}")
    shares = as_weights(weights, len(x))
    columns = (x.mT * np.sqrt(shares)[:, None, None]).reshape(-1, x.shape[1])
    estimate = subspace(columns, x.shape[2])  # the mean of the projectors is close
    for _ in range(max_iter):
        step = np.tensordot(shares, log_map(x, estimate), 1)
        estimate = exp_map(step, estimate)
        if np.linalg.norm(step) < tolerance:
            return estimate
    warnings.warn(
        "the mean has not converged: the subspaces are too spread", RuntimeWarning, stacklevel=2
    )
    return estimate
