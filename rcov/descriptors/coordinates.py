"""A chart as a graph: tracing its function, checking it, and running it in either precision."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np

from rcov import spd
from rcov.descriptors.features import MAX_FEATURES, name_of, tracing
from rcov.kernels.charts import Program, chart_kernel
from rcov.kernels.columns import padded
from rcov.kernels.graph import PLAIN, Graph, Node
from rcov.kernels.symbols import Recorder

MAX_SIZE, MAX_OPERATIONS, MAX_POWER = MAX_FEATURES + 2, 200, 4
MAX_INSTRUCTIONS = 60_000  # in its kernel, which then compiles in about half a minute
ARITIES = dict.fromkeys(("X", "base", "constant"), 0) | {"matmul": 2}
ARITIES |= dict.fromkeys(("transpose", "cholesky", "inv", "logm", "powm"), 1)
# Which entries of a chart's result are its coordinates, and their factors.
FORMS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "symmetric": lambda ones: np.triu(ones, 1) * 2**0.5 + np.eye(*ones.shape),  # eq. 12
    "upper": np.triu,
    "lower": np.tril,
    "full": lambda ones: ones,
}


_FLOAT64: dict[str, Any] = {
    **PLAIN,
    "number": lambda number: np.full((1, 1), number),
    "constant": lambda rows, columns, *flat: np.reshape(flat, (int(rows), int(columns))),
    "transpose": np.matrix_transpose,
    "matmul": np.matmul,
    "cholesky": np.linalg.cholesky,
    "inv": np.linalg.inv,
    "logm": spd.logm,
    "powm": spd.powm,
}


@cache
def _probes(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Covariances like those of subwindows, and a base point among them."""
    signals = np.random.default_rng(0).normal(size=(17, size, 2 * size + 4))
    matrices = signals @ signals.mT / signals.shape[-1] + 0.1 * np.eye(size)
    return matrices[1:], matrices[0]


@dataclass(frozen=True)
class Chart:
    """A way to turn matrices of one size into vectors, perhaps around a base point."""

    name: str = field(compare=False)
    graph: Graph = field(repr=False)
    size: int
    form: str

    @classmethod
    def of(cls, function: Callable[..., Any], size: int) -> "Chart":
        """Trace `function(X)` or `function(X, base)`, which returns a matrix or a vector."""
        with tracing("chart", name := name_of(function)):
            recorder = Recorder()
            inputs = [recorder.record(leaf, shape=(size, size)) for leaf in ("X", "base")]
            wanted = inspect.signature(function).parameters.values()
            count = sum(each.default is each.empty for each in wanted)
            graph = recorder.graph([function(*inputs[:count])])
            if not graph.leaves("X"):
                raise ValueError("it does not depend on X")
            result = cls(name, graph, size, "full")._result(*_probes(size))
            if not np.isfinite(result).all():
                raise ValueError("it gives NaN or infinity for an ordinary covariance")
            return cls(name, graph, size, _form(result))

    @classmethod
    def parse(cls, data: Any) -> "Chart":
        graph = Graph.parse(data["graph"], ARITIES, MAX_OPERATIONS)
        chart = cls(str(data["name"]), graph, data["size"], data["form"])
        chart._check_limits()
        chart.vectors(*_probes(chart.size))
        return chart

    @cached_property
    def has_base(self) -> bool:
        return bool(self.graph.leaves("base"))

    def _result(self, matrices: np.ndarray, base: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            (result,) = self.graph.run(_FLOAT64 | {"X": lambda: matrices, "base": lambda: base})
        return result

    @cached_property
    def _factors(self) -> np.ndarray:
        return FORMS[self.form](np.ones(self._result(*_probes(self.size)).shape[-2:]))

    @cached_property
    def length(self) -> int:
        """Of a vector."""
        return int(np.count_nonzero(self._factors))

    def vectors(self, matrices: np.ndarray, base: np.ndarray) -> np.ndarray:
        """In float64, with shape (..., length)."""
        kept = self._factors != 0
        return self._result(matrices, base)[..., kept] * self._factors[kept]

    def _values(self) -> list[np.ndarray]:
        """Of every node, on the probes. Those that depend on X have three axes."""
        every, (x, base) = (
            Graph(self.graph.nodes, tuple(range(len(self.graph.nodes)))),
            _probes(self.size),
        )
        with np.errstate(all="ignore"):
            return every.run(_FLOAT64 | {"X": lambda: x, "base": lambda: base})

    @cached_property
    def _parts(self) -> tuple[Graph, Graph]:
        """What depends on the base point alone, and the rest, to which that is `given`."""
        nodes, values = list(self.graph.nodes), self._values()
        given, start = [], 0
        needed = {k for node, v in zip(nodes, values) if v.ndim == 3 for k in node.operands}
        for index in reversed(range(len(nodes))):  # a transpose costs a kernel nothing
            if index in needed and nodes[index].operation == "transpose":
                needed.update(nodes[index].operands)
        for index in sorted(needed):
            plain = nodes[index].operation in ("number", "constant", "transpose")
            if values[index].ndim == 2 and not plain:
                numbers = (start, *values[index].shape, *self._triangles(index))
                nodes[index] = Node("given", (), tuple(map(float, numbers)))
                given.append(index)
                start += values[index].size
        return Graph.of(self.graph.nodes, given), Graph.of(nodes, self.graph.outputs)

    def _triangles(self, index: int) -> tuple[bool, ...]:
        """Whether a node can have entries below its diagonal, and above."""
        operation, operands, _ = self.graph.nodes[index]
        if operation in ("inv", "transpose"):
            return self._triangles(operands[0])[:: 1 if operation == "inv" else -1]
        return True, operation != "cholesky"

    def given(self, bases: np.ndarray) -> np.ndarray:
        """What the kernel needs of each base point, with shape (..., numbers)."""
        lead = bases.shape[:-2]
        parts = self._parts[0].run(_FLOAT64 | {"base": lambda: bases})
        rows = [np.broadcast_to(p, lead + p.shape[-2:]).reshape(*lead, -1) for p in parts]
        return np.concatenate([np.empty((*lead, 0)), *rows], -1, dtype=np.float32)

    @cached_property
    def _program(self) -> Program:
        kept = np.argwhere(self._factors).tolist()
        entries = tuple((i, j, float(self._factors[i, j])) for i, j in kept)
        return Program(self._parts[1], self.size, entries)

    @lru_cache(64)  # noqa: B019  (charts are few and small)
    def kernel(self, carried: int = 0) -> Any:
        """See `chart_kernel`. It carries along that many rows after the matrix."""
        return chart_kernel(self._program._replace(carried=carried))

    def _check_limits(self) -> None:
        sides = [self.size, *(n for each in self.graph.leaves("constant") for n in each[:2])]
        if type(self.size) is not int or not set(sides) <= set(range(1, MAX_SIZE + 1)):
            raise ValueError(f"its matrices must be from 1x1 to {MAX_SIZE}x{MAX_SIZE}")
        if not all(0 < abs(power) <= MAX_POWER for (power,) in self.graph.leaves("powm")):
            raise ValueError(f"a matrix power must be from -{MAX_POWER} to {MAX_POWER}, and not 0")
        if not self.graph.leaves("X") or any(self.graph.leaves("X") + self.graph.leaves("base")):
            raise ValueError("it does not depend on X")
        if len(self.graph.nodes) > MAX_OPERATIONS or self._instructions() > MAX_INSTRUCTIONS:
            raise ValueError("it has too many operations to compile")

    def _instructions(self) -> float:
        """Roughly, from what each entry of each matrix that depends on X costs."""
        d, costs = self.size, dict.fromkeys(("log", "exp", "arctan2"), 20)
        costs |= {"matmul": d, "cholesky": d, "inv": 2 * d, "logm": 4 * d, "powm": 8 * d}
        both = zip(self.graph.nodes, self._values())
        return sum(costs.get(node.operation, 1) * v[0].size for node, v in both if v.ndim == 3)

    def check(self) -> None:
        """Compile the kernel, and raise unless it agrees with float64."""
        with tracing("chart", self.name):
            self._check_limits()
            (x, base), upper = _probes(self.size), np.triu_indices(self.size)
            exact, found = self.vectors(x, base), padded(np.empty((self.length, len(x))))
            self.kernel()(padded(x[:, *upper].T), len(x), self.given(base), found)
            if not abs(found.T - exact).max() < 0.01 * abs(exact).max():
                raise ValueError(
                    "its float32 kernel differs from NumPy's result. Does it invert a matrix that "
                    "is neither triangular nor positive definite, or cancel large terms?"
                )


def _form(results: np.ndarray) -> str:
    if results.shape[-1] != results.shape[-2]:
        return "full"
    if abs(results - results.mT).max() <= 1e-9 * abs(results).max():
        return "symmetric"
    below, above = np.tril(results, -1).any(), np.triu(results, 1).any()
    return "full" if below and above else "lower" if below else "upper"
