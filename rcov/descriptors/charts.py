"""The built-in charts: ways to turn a covariance into a vector. An ablation is a chart.

A chart with a second argument gets the weighted mean of the positives as its base point.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rcov import spd


def mean_tangent(X: Any, base: Any) -> Any:
    """Eq. 11, up to a rotation: the Cholesky factor whitens, in place of the symmetric root."""
    whitener = np.linalg.inv(np.linalg.cholesky(base))
    return spd.logm(whitener @ X @ whitener.T)


def identity_tangent(X: Any) -> Any:
    return spd.logm(X)


def flattened(X: Any) -> Any:
    return np.triu(X)


def log_cholesky(X: Any) -> Any:
    """With X = L L': log L_ii^2, and 2 L_ij / sqrt(X_ii). It needs no matrix logarithm.

    The 2 gives both kinds a like spread, since they share one ridge.
    """
    root = np.linalg.cholesky(X).T
    return np.diag(2 * np.log(np.diag(root))) + np.triu(root, 1) * (2 / np.sqrt(np.diag(X)))


CHARTS: dict[str, Callable[..., Any]] = {
    "mean-tangent": mean_tangent,
    "identity-tangent": identity_tangent,
    "flattened": flattened,
    "log-cholesky": log_cholesky,
}
