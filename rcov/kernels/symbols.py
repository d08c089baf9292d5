"""Recording a formula: a `Symbol` stands in for an array, and notes what NumPy does to it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from rcov.kernels.graph import ELEMENTWISE, Graph, Node


class Recorder:
    def __init__(self) -> None:
        self._places: dict[Node, int] = {}  # so that a repeated operation is recorded once

    def record(
        self,
        operation: str,
        operands: Sequence[Symbol] = (),
        numbers: Sequence[float] = (),
        shape: tuple[int, ...] = (),
    ) -> Symbol:
        node = Node(operation, tuple(each.index for each in operands), tuple(map(float, numbers)))
        return Symbol(self, self._places.setdefault(node, len(self._places)), shape)

    def symbol(self, value: Any) -> Symbol:
        """A symbol, or one for constants."""
        if isinstance(value, Symbol):
            return value
        array = np.asarray(value)
        if array.dtype.kind not in "fiub" or array.ndim > 2 or not np.isfinite(array).all():
            raise TypeError(f"{value!r:.40} is neither traced nor finite numbers")
        if not array.ndim:
            return self.record("number", numbers=[float(array)])
        numbers = [*np.atleast_2d(array).shape, *array.flat]
        return self.record("constant", numbers=numbers, shape=array.shape)

    def graph(self, outputs: Sequence[Any]) -> Graph:
        indices = [self.symbol(each).index for each in outputs]
        return Graph.of(list(self._places), indices)


class Symbol(NDArrayOperatorsMixin):
    """A number, a vector or a matrix. In the graph, a vector is a matrix of one row."""

    def __init__(self, recorder: Recorder, index: int, shape: tuple[int, ...]) -> None:
        self.recorder, self.index, self.shape, self.ndim = recorder, index, shape, len(shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        target = options.pop("out", (self,))[0]  # `x += y` gives a new symbol, as for a number
        if method != "__call__" or options or not isinstance(target, Symbol):
            raise TypeError(f"np.{ufunc.__name__} can only be called plainly, for a new value")
        return self._apply(ufunc.__name__, operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        return self._apply(function.__name__, operands, **options)

    def _apply(self, name: str, operands: Sequence[Any], **options: Any) -> Symbol:
        if name in ELEMENTWISE:
            symbols = [*map(self.recorder.symbol, operands)]
            shape = np.broadcast_shapes(*(each.shape for each in symbols))
            return self.recorder.record(name, symbols, shape=shape)
        if name == "matmul":
            return _matmul(*map(self.recorder.symbol, operands))
        if name not in _DERIVED:
            raise TypeError(f"np.{name} is not among the operations that can be traced")
        return _DERIVED[name](*operands, **options)

    def function(self, name: str, *numbers: float) -> Symbol:
        """A function of a square matrix."""
        if self.ndim != 2 or self.shape[0] != self.shape[1]:
            raise TypeError(f"{name} needs a square matrix, not the shape {self.shape}")
        return self.recorder.record(name, [self], numbers, self.shape)

    def _as(self, *shape: int) -> Symbol:
        return Symbol(self.recorder, self.index, shape)

    @property
    def T(self) -> Symbol:
        if self.ndim < 2:
            return self
        return self.recorder.record("transpose", [self], shape=self.shape[::-1])

    mT = T

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a traced number has no length")
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        """Rows and columns are picked by products with parts of the identity."""
        parts = index if isinstance(index, tuple) else (index,)
        if self.ndim == 1 and any(part is None for part in parts):
            row = self[next((p for p in parts if p is not None), slice(None))]
            return row._as(1, len(row)) if parts[0] is None else row._as(1, len(row)).T
        if len(parts) > self.ndim or sum(np.ndim(part) for part in parts) > 1:
            raise TypeError(f"the index {index} cannot be traced")
        picked = np.eye(len(self))[parts[0]] @ self
        return picked @ np.eye(self.shape[1])[parts[1]].T if parts[1:] else picked

    def __bool__(self) -> bool:
        raise TypeError("a traced value cannot steer `if`, min or max: use np.where or np.maximum")

    def __float__(self) -> float:
        raise TypeError("a traced value is not one number: use NumPy's functions, not math's")

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if self.ndim:
            raise TypeError("a traced matrix went to a function that cannot be traced")
        boxed = np.empty((), object)  # so that np.mean and np.sum take lists of features
        boxed[()] = self
        return boxed

    def clip(self, low: Any, high: Any = None) -> Any:
        return _clip(self, low, high)

    def diagonal(self) -> Any:
        return np.ones(len(self)) @ np.where(np.eye(len(self), self.shape[1]), self, 0)

    def sum(self) -> Any:
        return (np.ones(len(self)) @ self).sum() if self.ndim else self


def _matmul(a: Symbol, b: Symbol) -> Symbol:
    shape = (np.zeros(a.shape) @ np.zeros(b.shape)).shape
    if b.ndim == 1:  # a product with a column, which is then laid flat again
        column = _matmul(a._as(*np.atleast_2d(np.zeros(a.shape)).shape), b._as(1, len(b)).T)
        return column.T._as(*shape)
    return a.recorder.record("matmul", [a, b], shape=shape)


def _power(x: Any, power: Any) -> Any:
    if isinstance(power, Symbol):
        return np.exp(power * np.log(x))
    if power < 0:
        return 1 / _power(x, -power)
    if power in (0, 0.5, 1):
        return np.sqrt(x) if power == 0.5 else x if power else 0 * x + 1
    if power % 1:  # the root keeps a negative x as NaN
        return np.where(x > 0, np.exp(power * np.log(np.maximum(x, 1e-30))), np.sqrt(x))
    return _power(x * x, power // 2) * x if power % 2 else _power(x * x, power // 2)


def _clip(x: Any, low: Any, high: Any = None) -> Any:
    raised = x if low is None else np.maximum(x, low)
    return raised if high is None else np.minimum(raised, high)


def _cos(x: Any) -> Any:
    """Its series, within 1e-9, on the angle brought within half a turn of 0."""
    near = x - 2 * math.pi * np.rint(x / (2 * math.pi))
    return _series(near * near, 1)


def _series(squared: Any, term: int) -> Any:
    rest = _series(squared, term + 1) if term < 10 else 1
    return 1 - squared * rest * (1 / (2 * term * (2 * term - 1)))


_DERIVED: dict[str, Callable[..., Any]] = {
    "negative": lambda x: 0 - x,
    "positive": lambda x: x,
    "fabs": np.absolute,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "power": _power,
    "hypot": lambda x, y: np.sqrt(x * x + y * y),
    "log1p": lambda x: np.log(1 + x),
    "log2": lambda x: np.log(x) / math.log(2),
    "log10": lambda x: np.log(x) / math.log(10),
    "tanh": lambda x: 1 - 2 / (np.exp(2 * np.minimum(x, 20)) + 1),
    "arctan": lambda x: np.arctan2(x, 1),
    "cos": _cos,
    "sin": lambda x: _cos(x - math.pi / 2),
    "floor": lambda x: np.rint(x) - (np.rint(x) > x),
    "remainder": lambda x, y: x - y * np.floor(x / y),
    "sign": lambda x: (x > 0) - (x < 0),
    "clip": _clip,
    "greater": lambda x, y: np.less(y, x),
    "less_equal": lambda x, y: 1 - np.less(y, x),
    "greater_equal": lambda x, y: 1 - np.less(x, y),
    "equal": lambda x, y: 1 - (abs(x - y) > 0),
    "not_equal": lambda x, y: abs(x - y) > 0,
    "bitwise_and": np.minimum,
    "bitwise_or": np.maximum,
    "invert": lambda x: 1 - x,
    "transpose": lambda x: x.T,
    "dot": np.matmul,
    "outer": lambda x, y: x[:, None] * y,
    "sum": Symbol.sum,
    "diagonal": Symbol.diagonal,
    "trace": lambda x: x.diagonal().sum(),
    "diag": lambda x: x.diagonal() if x.ndim == 2 else np.where(np.eye(len(x)), x, 0),
    "triu": lambda x, k=0: np.where(np.triu(np.ones(x.shape), k), x, 0),
    "tril": lambda x, k=0: np.where(np.tril(np.ones(x.shape), k), x, 0),
    "inv": lambda x: x.function("inv"),
    "cholesky": lambda x: x.function("cholesky"),
}
