"""Singular values that keep their digits when features are in very different units."""

import numpy as np

# The usual SVD is exact to 1e-16 of the largest value. Under this share, Jacobi's takes over.
SPREAD = 1e-6
Factors = tuple[np.ndarray, np.ndarray, np.ndarray]


def whitened_svd(roots: np.ndarray, whiteners: np.ndarray) -> Factors:
    """U, s and V' of each W L. With X = L L', they keep twice the digits of eigenvalues of W X W'.

    `whiteners` holds one matrix, one for each L, or none for the identity.
    """
    w = np.broadcast_to(whiteners if len(whiteners) else np.eye(roots.shape[-1]), roots.shape)
    left, values, right = np.linalg.svd(w @ roots)
    for k in np.flatnonzero(values[:, -1] < SPREAD * values[:, 0]):
        left[k], values[k], right[k] = _jacobi_svd(roots[k], w[k])
    return left, values, right


def _jacobi_svd(root: np.ndarray, whitener: np.ndarray) -> Factors:
    """W L would mix the units. A pivoted QR sorts them first (Demmel and others, 1999)."""
    from scipy.linalg import qr
    from scipy.linalg.lapack import dgejsv

    units = abs(root).max(1)
    turn, upper, order = qr(whitener * units, pivoting=True)
    graded = upper @ (root / units[:, None])[order]
    values, right, left, work, _, _ = dgejsv(graded.T, joba=2, jobr=0, jobp=0)
    return turn @ left, values * (work[0] / work[1]), right.T
