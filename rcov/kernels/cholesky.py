"""A chart of 8x8 SPD matrices that costs a small part of a logarithm. Shapes are as in `tangent`.

With X = L L', the coordinates are log L_ii^2, the log variance of feature i given those before it,
and 2 L_ij / sqrt(X_ii). The 2 gives both kinds a like spread, since they share one ridge.
"""

import numpy as np

from rcov.kernels.compiler import kernel
from rcov.kernels.lanes import traced
from rcov.kernels.tangent import UPPER
from rcov.kernels.tracing import LANES, Memory, Value


@traced()
def _cholesky_tile(matrices: Memory, first: Value) -> None:
    rest = {pair: matrices.load(row, first) for row, pair in enumerate(UPPER)}
    shrink = {i: 2.0 / entry.sqrt() for (i, j), entry in rest.items() if i == j}
    column: dict[int, Value] = {}
    for row, (i, j) in enumerate(UPPER):
        if i == j:
            variance = rest[i, i].maximum(1e-6)
            inverse = 1.0 / variance.sqrt()
            matrices[row, first] = variance.log()
        else:
            column[j] = rest[i, j] * inverse
            matrices[row, first] = column[j] * shrink[j]
            for k in range(i + 1, j + 1):
                rest[k, j] -= column[k] * column[j]


@kernel
def cholesky_vectors(matrices: np.ndarray, count: int) -> None:
    """Replace the first `count` columns by their coordinates."""
    for first in range(0, count, LANES):
        _cholesky_tile(matrices, first)
