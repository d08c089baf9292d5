"""The spaces of image sets: covariances of few long vectors, and a table that many splits share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.base_kernels import Products
from rcov.learn.spaces import Space


@dataclass(frozen=True)
class Covariance:
    """floor (I + U diag(excess) U'): few views of many features give this form, and it is cheap."""

    basis: np.ndarray
    excess: np.ndarray
    floor: float

    @classmethod
    def of(cls, views: np.ndarray, centred: bool = True, unit_trace: bool = False) -> "Covariance":
        """The rows' covariance, or second moment, plus 1e-3 of its trace on the diagonal.

        A `unit_trace` loses the set's contrast, which otherwise outweighs all else in a distance.
        """
        rows = views - views.mean(0) * centred
        _, values, directions = np.linalg.svd(rows, full_matrices=False)
        variances = values**2 / max(len(rows) - centred, 1)
        if not variances.sum() > 1e-20 * (views**2).sum():
            raise ValueError("its images are all alike, so it has no covariance")
        floor = 1e-3 * variances.sum()
        return cls(directions.T, variances / floor, 1e-3 if unit_trace else floor)

    @property
    def squared_norm(self) -> float:
        """Of its logarithm."""
        logs, least = np.log1p(self.excess), np.log(self.floor)
        return logs @ logs + 2 * least * logs.sum() + len(self.basis) * least**2

    def product(self, other: "Covariance") -> float:
        """trace(log A log B), without forming A or B."""
        (a, a0), (b, b0) = ((np.log1p(each.excess), np.log(each.floor)) for each in (self, other))
        shared = self.basis.T @ other.basis
        return a @ shared**2 @ b + a0 * b.sum() + b0 * a.sum() + len(self.basis) * a0 * b0

    def squared_distance(self, other: "Covariance") -> float:
        shared, gap = self.basis.T @ other.basis, np.log(other.floor / self.floor)
        # B's basis in orthonormal coordinates that start with A's. Outside both, B / A is constant.
        lengths, turn = np.linalg.eigh(np.eye(len(other.excess)) - shared.T @ shared)
        coordinates = np.vstack([shared, (turn * np.sqrt(lengths.clip(0))).T])
        whitener = np.append((1 + self.excess) ** -0.5, np.ones_like(other.excess))
        white = whitener[:, None] * coordinates
        logs = np.log(np.linalg.eigvalsh(np.diag(whitener**2) + (white * other.excess) @ white.T))
        return ((logs + gap) ** 2).sum() + (len(self.basis) - len(logs)) * gap**2


class LowRank:
    """The `Space` of arrays of `Covariance`."""

    def embed(self, points: np.ndarray) -> np.ndarray:
        return points

    def products(self, x: np.ndarray, y: np.ndarray) -> Products:
        norms = (np.array([each.squared_norm for each in side]) for side in (x, y))
        return Products(np.array([[a.product(b) for b in y] for a in x]), *norms)

    def squared_distances(self, points: np.ndarray, others: Any = None) -> np.ndarray:
        columns = points if others is None else others
        return np.array(
            [[(a is not b) and a.squared_distance(b) for b in columns] for a in points], float
        )


class Tabulated:
    """A `Space` whose points are indices into a list. Each pair is compared once, when needed."""

    def __init__(self, space: Space, points: np.ndarray) -> None:
        self._space, self._points, self._embedded = space, points, space.embed(points)
        self._products, self._distances = np.full((2, len(points), len(points)), np.nan)
        for k, each in enumerate(self._embedded[:, None]):
            self._products[k, k], self._distances[k, k] = space.products(each, each).left[0], 0

    def embed(self, points: np.ndarray) -> np.ndarray:
        return points

    def products(self, x: np.ndarray, y: np.ndarray) -> Products:
        def compute(left: Any, right: Any) -> np.ndarray:
            return self._space.products(self._embedded[left], self._embedded[right]).cross

        norms = self._products.diagonal()
        return Products(_looked_up(self._products, x, y, compute), norms[x], norms[y])

    def squared_distances(self, points: np.ndarray, others: Any = None) -> np.ndarray:
        def compute(left: Any, right: Any) -> np.ndarray:
            return self._space.squared_distances(self._points[left], self._points[right])

        return _looked_up(self._distances, points, points if others is None else others, compute)


def _looked_up(
    table: np.ndarray, rows: np.ndarray, columns: np.ndarray, compute: Callable[..., np.ndarray]
) -> np.ndarray:
    """A block of a symmetric table. A missing entry is always found from its lower index."""
    i, j = np.nonzero(np.isnan(block := table[np.ix_(rows, columns)]))
    if not len(i):
        return block
    low, high = np.unique(np.sort([rows[i], columns[j]], axis=0), axis=1)

    def fill(first: int) -> None:
        others = high[low == first]
        table[first, others] = table[others, first] = compute([first], others)[0]

    with serial_blas():
        thread_map(fill, np.unique(low))
    return table[np.ix_(rows, columns)]
