"""The kernel of a chart, from its graph.

Samples are columns: a batch of matrices holds their upper triangles, and any further rows are
carried along. What depends on the base point alone is worked out beforehand, and `given`.
"""

from collections.abc import Callable
from functools import cache, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rcov.kernels import matrices
from rcov.kernels.compiler import Indirect, specialised
from rcov.kernels.graph import PLAIN, Graph
from rcov.kernels.lanes import traced
from rcov.kernels.tracing import REGISTER, Memory, Value

COLUMNS = types.float32[:, ::1]
CHART = Indirect(COLUMNS, types.int64, types.float32[::1], COLUMNS)


class Program(NamedTuple):
    """A graph with the leaves `X` and `given`, and the entries of its result that are kept.

    The numbers of a `given` are its place in the flat array, its shape, and 1 or 0 for whether it
    has entries below and above its diagonal.
    """

    graph: Graph
    size: int
    entries: tuple[tuple[int, int, float], ...]  # row, column, factor
    carried: int = 0


def _is(entry: Any, number: float) -> bool:
    return not isinstance(entry, Value) and entry == number


def _times(x: Any, y: Any) -> Any:
    return 0.0 if _is(x, 0) or _is(y, 0) else y if _is(x, 1) else x if _is(y, 1) else x * y


def _plus(x: Any, y: Any) -> Any:
    return y if _is(x, 0) else x if _is(y, 0) else x + y


def _grid(rows: float, columns: float, entry: Callable[[int, int], Any]) -> np.ndarray:
    """A matrix of traced values and plain numbers. Known zeros cost nothing in a product."""
    grid = np.empty((int(rows), int(columns)), object)
    for i, j in np.ndindex(grid.shape):
        grid[i, j] = entry(i, j)
    return grid


def _matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return _grid(len(a), b.shape[1], lambda i, j: reduce(_plus, map(_times, a[i], b[:, j])))


def _elementwise(function: Callable[..., Any]) -> Callable[..., np.ndarray]:
    def apply(*operands: Any) -> np.ndarray:
        grids = np.broadcast_arrays(*(np.atleast_2d(each) for each in operands))
        rows, columns = grids[0].shape
        return _grid(rows, columns, lambda i, j: function(*(each[i, j] for each in grids)))

    return apply


def _flat(a: np.ndarray) -> list[Any]:
    some = next(entry for entry in a.flat if isinstance(entry, Value))
    return [entry if isinstance(entry, Value) else some.like(entry) for entry in a.flat]


def _square(function: Callable[..., list[Any]], a: np.ndarray, *numbers: float) -> np.ndarray:
    flat, d = function(_flat(a), len(a), *numbers), len(a)
    return _grid(d, d, lambda i, j: flat[i * d + j])


def _spectral(a: np.ndarray, power: float) -> np.ndarray:
    # Only one triangle is read, and after W X W' the lower one costs less.
    upper = _square(matrices.spectral_function, a.T, power)
    return _grid(len(a), len(a), lambda i, j: upper[min(i, j), max(i, j)])


def _inverse(a: np.ndarray) -> np.ndarray:
    """Of a triangular matrix, or else of a positive definite one."""
    if all(_is(entry, 0) for entry in a[np.triu_indices(len(a), 1)]):
        return _square(matrices.lower_inverse, a)
    if all(_is(entry, 0) for entry in a[np.tril_indices(len(a), -1)]):
        return _inverse(a.T).T
    whitener = _inverse(_square(matrices.cholesky, a))
    return _matmul(whitener.T, whitener)


def _power(a: np.ndarray, power: float) -> np.ndarray:
    whole, fraction = int(power), power - int(power)
    factors = [a if whole > 0 else _inverse(a)] * abs(whole) if whole else []
    return reduce(_matmul, factors + ([_spectral(a, fraction)] if fraction else []))


_TRACED: dict[str, Any] = {
    **{name: _elementwise(function) for name, function in PLAIN.items()},
    "add": _elementwise(_plus),
    "multiply": _elementwise(_times),
    "divide": _elementwise(lambda x, y: 0.0 if _is(x, 0) else np.divide(x, y)),
    "constant": lambda rows, columns, *flat: np.reshape(flat, (int(rows), -1)).astype(object),
    "transpose": np.transpose,
    "matmul": _matmul,
    "cholesky": lambda a: _square(matrices.cholesky, a),
    "inv": _inverse,
    "logm": lambda a: _spectral(a, 0.0),
    "powm": _power,
}


@cache
def chart_kernel(program: Program) -> Any:
    """kernel(matrices, count, given, out) on the first `count` columns, in place or not."""
    d = program.size
    upper = [(i, j) for i, j in product(range(d), repeat=2) if i <= j]

    @traced()
    def tile(source: Memory, first: Value, given: Memory, out: Memory) -> None:
        rows = [
            source.load(row, first, lanes=REGISTER) for row in range(len(upper) + program.carried)
        ]
        entries = dict(zip(upper, rows))

        def read(start: float, height: float, width: float, below: float, above: float) -> Any:
            def entry(i: int, j: int) -> Any:
                kept = i == j or (below if i > j else above)
                return given[int(start + i * width + j)].broadcast(REGISTER) if kept else 0.0

            return _grid(height, width, entry)

        x = _grid(d, d, lambda i, j: entries[min(i, j), max(i, j)])
        with np.errstate(all="ignore"):
            (result,) = program.graph.run(_TRACED | {"X": lambda: x, "given": read})
        vector = [_times(result[i, j], factor) for i, j, factor in program.entries]
        for row, entry in enumerate(vector + rows[len(upper) :]):
            out[row, first] = entry if isinstance(entry, Value) else rows[0].like(entry)

    @specialised(program.graph.digest, *program[1:])
    def chart(source: np.ndarray, count: int, given: np.ndarray, out: np.ndarray) -> None:
        for first in range(0, count, REGISTER):
            tile(source, first, given, out)

    return chart
