"""Inner products and geodesic distances between sets of vectors, found when first needed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rcov import grassmann
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.base_kernels import Products


class Subspace(NamedTuple):
    basis: np.ndarray

    def compare(self, other: "Subspace") -> tuple[float, float]:
        """The projection kernel, and the squared geodesic distance."""
        angles = grassmann.principal_angles(self.basis, other.basis)
        return (np.cos(angles) ** 2).sum(), (angles**2).sum()


class Covariance(NamedTuple):
    """floor (I + U diag(excess) U'): few views of many features give this form, and it is cheap."""

    basis: np.ndarray
    excess: np.ndarray
    floor: float

    @classmethod
    def of(cls, views: np.ndarray, centred: bool = True) -> "Covariance":
        """The rows' covariance, or second moment, plus 1e-3 of its trace on the diagonal."""
        rows = views - views.mean(0) * centred
        _, values, directions = np.linalg.svd(rows, full_matrices=False)
        variances = values**2 / max(len(rows) - centred, 1)
        if not variances.sum() > 1e-20 * (views**2).sum():
            raise ValueError("its images are all alike, so it has no covariance")
        floor = 1e-3 * variances.sum()
        return cls(directions.T, variances / floor, floor)

    def with_unit_trace(self) -> "Covariance":
        """The set's contrast is then lost, which otherwise outweighs all else in a distance."""
        return self._replace(floor=1e-3)

    def compare(self, other: "Covariance") -> tuple[float, float]:
        """trace(log A log B), and the squared geodesic distance, without forming A or B."""
        size, shared = len(self.basis), self.basis.T @ other.basis
        (a, a0), (b, b0) = ((np.log1p(each.excess), np.log(each.floor)) for each in (self, other))
        product = a @ shared**2 @ b + a0 * b.sum() + b0 * a.sum() + size * a0 * b0
        # B's basis in orthonormal coordinates that start with A's. Outside both, B / A is constant.
        lengths, turn = np.linalg.eigh(np.eye(len(b)) - shared.T @ shared)
        coordinates = np.vstack([shared, (turn * np.sqrt(lengths.clip(0))).T])
        whitener = np.append((1 + self.excess) ** -0.5, np.ones(len(b)))
        white = whitener[:, None] * coordinates
        logs = np.log(np.linalg.eigvalsh(np.diag(whitener**2) + (white * other.excess) @ white.T))
        return product, ((logs + b0 - a0) ** 2).sum() + (size - len(logs)) * (b0 - a0) ** 2


class PairTable:
    """Compares each pair of points once, however many splits use it."""

    def __init__(self, points: Sequence[Any]) -> None:
        self._points = points
        self._known = np.full((len(points), len(points), 2), np.nan)
        self._fill(np.tile(np.arange(len(points)), (2, 1)).T)

    def _fill(self, pairs: np.ndarray) -> None:
        def compare(pair: np.ndarray) -> None:
            i, j = pair
            product, squared = self._points[i].compare(self._points[j])
            self._known[i, j] = self._known[j, i] = product, squared * (i != j)

        with serial_blas():
            thread_map(compare, pairs)

    def between(self, rows: np.ndarray, columns: np.ndarray) -> tuple[Products, np.ndarray]:
        """The inner products, and the squared geodesic distances."""
        i, j = np.nonzero(np.isnan(self._known[np.ix_(rows, columns)][..., 0]))
        if len(i):
            self._fill(np.unique(np.sort(np.column_stack([rows[i], columns[j]])), axis=0))
        block, norms = self._known[np.ix_(rows, columns)], self._known[..., 0].diagonal()
        return Products(block[..., 0], norms[rows], norms[columns]), block[..., 1]
