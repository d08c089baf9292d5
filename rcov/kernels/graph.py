"""A formula as data: a list of plain operations, each on the results of earlier ones.

One graph gives the float64 result, the SIMD kernel, the key of the compile cache and the model
file's copy of the formula. In a chart every value is a matrix, and a number is a 1x1 one.
"""

import hashlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.tracing import Value, where

Operations = Mapping[str, Callable[..., Any]]


def _choose(condition: Any, x: Any, y: Any) -> Any:
    """x where the condition is not zero, and y elsewhere."""
    if isinstance(condition, Value):
        return where(abs(condition) > 0, condition.like(x) if _plain(x) else x, y)
    return np.where(condition, x, y) if np.ndim(condition) else x if condition else y


def _plain(*operands: Any) -> bool:
    return not any(isinstance(each, Value) for each in operands)


def _less(x: Any, y: Any) -> Any:
    """1 or 0."""
    return np.less(x, y) * 1.0 if _plain(x, y) else where(x < y, (x - y).like(1), 0)


# These hold for NumPy arrays and for traced values alike. Each has its number of operands.
ELEMENTWISE: dict[str, tuple[int, Callable[..., Any]]] = {
    **{name: (1, getattr(np, name)) for name in ("absolute", "sqrt", "log", "exp", "rint")},
    **{name: (2, getattr(np, name)) for name in ("add", "subtract", "multiply", "divide")},
    **{name: (2, getattr(np, name)) for name in ("maximum", "minimum", "copysign")},
    "arctan2": (2, lambda y, x: np.arctan2(y + 0.0, x + 0.0)),  # -0 counts as 0
    "less": (2, _less),
    "where": (3, _choose),
}
PLAIN: Operations = {"number": float} | {name: f for name, (_, f) in ELEMENTWISE.items()}


class Node(NamedTuple):
    operation: str
    operands: tuple[int, ...] = ()  # earlier nodes
    numbers: tuple[float, ...] = ()


@dataclass(frozen=True)
class Graph:
    nodes: tuple[Node, ...]
    outputs: tuple[int, ...]

    def run(self, operations: Operations) -> list[Any]:
        """The outputs. Each operation is called with its operands, and then its numbers."""
        values: list[Any] = []
        for operation, operands, numbers in self.nodes:
            values.append(operations[operation](*[values[k] for k in operands], *numbers))
        return [values[k] for k in self.outputs]

    def leaves(self, operation: str) -> list[tuple[float, ...]]:
        """The numbers of each node of that kind."""
        return [node.numbers for node in self.nodes if node.operation == operation]

    @classmethod
    def of(cls, nodes: Sequence[Node], outputs: Sequence[int]) -> "Graph":
        """With only the nodes that the outputs need."""
        needed = set(outputs)
        for index in reversed(range(len(nodes))):
            needed.update(nodes[index].operands if index in needed else ())
        place = {old: new for new, old in enumerate(sorted(needed))}
        kept = (nodes[k]._replace(operands=tuple(map(place.get, nodes[k].operands))) for k in place)  # type: ignore[arg-type]
        return cls(tuple(kept), tuple(place[k] for k in outputs))

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.nodes, self.outputs)).encode()).hexdigest()[:16]

    def __hash__(self) -> int:
        return hash(self.digest)

    @classmethod
    def parse(cls, data: Any, arities: Mapping[str, int], most: int) -> "Graph":
        """From JSON. `arities` adds to the elementwise operations. ValueError if malformed."""
        known = {"number": 0, **{name: n for name, (n, _) in ELEMENTWISE.items()}, **arities}
        if len(data["nodes"]) > most:
            raise ValueError(f"a formula has {len(data['nodes']):,} operations, over {most:,}")
        nodes: list[Node] = []
        for operation, operands, numbers in data["nodes"]:
            node = Node(operation, tuple(operands), tuple(map(float, numbers)))
            sound = all(map(math.isfinite, node.numbers)) and _earlier(operands, len(nodes))
            if operation in PLAIN:
                sound &= len(numbers) == (operation == "number")
            if not sound or known.get(operation) != len(operands):
                raise ValueError(f"operation {len(nodes)} of a formula is malformed")
            nodes.append(node)
        if not _earlier(data["outputs"], len(nodes)):
            raise ValueError("a formula's outputs are malformed")
        return cls(tuple(nodes), tuple(data["outputs"]))


def _earlier(indices: Sequence[Any], count: int) -> bool:
    return all(type(index) is int and 0 <= index < count for index in indices)
