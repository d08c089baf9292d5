"""The geometry of symmetric positive definite matrices, under the affine-invariant metric.

Arrays have shape (..., d, d) and broadcast. Work is done in float64, and float32 in gives float32
out. Matrix results are exactly symmetric. A bad matrix raises ValueError with its index.
"""

from rcov.spd.maps import (
    distance,
    exp_map,
    expm,
    from_tangent_vectors,
    geodesic,
    invsqrtm,
    log_euclidean_distance,
    log_map,
    logm,
    parallel_transport,
    powm,
    regularize,
    sqrtm,
    tangent_vectors,
)
from rcov.spd.means import log_euclidean_mean, mean
from rcov.spd.pairs import pairwise_distances, tangent_error

__all__ = [
    "distance",
    "exp_map",
    "expm",
    "from_tangent_vectors",
    "geodesic",
    "invsqrtm",
    "log_euclidean_distance",
    "log_euclidean_mean",
    "log_map",
    "logm",
    "mean",
    "pairwise_distances",
    "parallel_transport",
    "powm",
    "regularize",
    "sqrtm",
    "tangent_error",
    "tangent_vectors",
]
