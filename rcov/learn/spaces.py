"""What kernel learning needs of a manifold, and the poster's two manifolds."""

from typing import Any, Protocol

import numpy as np

from rcov import grassmann, spd
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.base_kernels import Products
from rcov.learn.tangent_space import TangentSpace


class Space(Protocol):
    """Any object with these three methods will do. Points lie along the first axis."""

    def embed(self, points: np.ndarray) -> np.ndarray:
        """Check the points, and give what `products` takes."""

    def products(self, x: np.ndarray, y: np.ndarray) -> Products:
        """The inner products that the base kernels are functions of."""

    def squared_distances(self, points: np.ndarray, others: Any = None) -> np.ndarray:
        """Geodesic ones, to each of the others or among the points themselves."""


class Covariances:
    """Products in a tangent space, and affine-invariant distances. Both add up over regions."""

    def __init__(self, tangent: TangentSpace) -> None:
        self.tangent = tangent

    def embed(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(self.tangent.vectors(points), np.float64)

    def products(self, x: np.ndarray, y: np.ndarray) -> Products:
        return Products(x @ y.T, np.vecdot(x, x), np.vecdot(y, y))

    def squared_distances(self, points: np.ndarray, others: Any = None) -> np.ndarray:
        sides = (points,) if others is None else (points, others)
        regions = (each.reshape(len(each), -1, *each.shape[-2:]).swapaxes(0, 1) for each in sides)
        total: Any = sum(spd.pairwise_distances(*each) ** 2 for each in zip(*regions))
        return np.asarray(total, np.float64)


class Subspaces:
    """Projection products, and arc lengths."""

    def embed(self, points: np.ndarray) -> np.ndarray:
        if points.ndim != 3:
            raise ValueError(f"subspaces must have shape (n, D, p), not {points.shape}")
        return grassmann.as_bases(points)

    def products(self, x: np.ndarray, y: np.ndarray) -> Products:
        size, columns = x.shape[2], y.mT.reshape(-1, y.shape[1])
        cross = np.array([((columns @ basis) ** 2).reshape(len(y), -1).sum(1) for basis in x])
        return Products(cross, np.full(len(x), size), np.full(len(y), size))

    def squared_distances(self, points: np.ndarray, others: Any = None) -> np.ndarray:
        def row(i: int) -> np.ndarray:
            angles = grassmann.angles_between(points[i], points[:i] if others is None else others)
            return np.pad(np.vecdot(angles, angles), (0, (len(points) - i) * (others is None)))

        with serial_blas():
            rows = np.array(thread_map(row, range(len(points))))
        return rows + rows.T if others is None else rows
