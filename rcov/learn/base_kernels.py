"""The poster's base kernels. Each is a function of one inner product.

That product is trace(log C1 log C2) for SPD matrices, and |Y1' Y2|^2 for subspaces. So an RBF and a
polynomial on it give all four families: log-Euclidean and projection, RBF and polynomial.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

WIDTHS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
DEGREES = (1, 2, 3, 4)


@dataclass(frozen=True)
class Products:
    """Inner products between two sets of points, and of each point with itself."""

    cross: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @cached_property
    def squared_distances(self) -> np.ndarray:
        return np.maximum(self.left[:, None] + self.right - 2 * self.cross, 0)

    @cached_property
    def cosines(self) -> np.ndarray:
        return self.cross / np.sqrt(np.outer(self.left, self.right) + 1e-300)


class BaseKernel(NamedTuple):
    """exp(-gamma |x - y|^2) if `degree` is 0, and else (gamma <x, y>)^degree."""

    gamma: float
    degree: int = 0
    unit: bool = False  # it is divided by sqrt(K(x, x) K(y, y))

    def __call__(self, products: Products) -> np.ndarray:
        if not self.degree:
            return np.exp(-self.gamma * products.squared_distances)
        first = products.cosines if self.unit else self.gamma * products.cross
        return reduce(np.multiply, [first] * self.degree)  # NumPy's power is far slower


def base_kernels(
    training: Products, widths: Sequence[float], degrees: Sequence[int], unit: bool = False
) -> list[BaseKernel]:
    """Gamma is a width over the median squared distance, or 1 over the mean squared norm."""
    squared = training.squared_distances
    apart = squared[squared > 1e-12 * training.left.max() + 1e-24]
    if not apart.size:
        raise ValueError("all samples are the same point")
    median, norm = float(np.median(apart)), float(training.left.mean())
    return [
        *(BaseKernel(width / median) for width in widths),
        *(BaseKernel(1 / norm, int(k), unit) for k in degrees),
    ]


def kernel_names(descriptors: int, widths: Sequence[float], degrees: Sequence[int]) -> list[str]:
    own = [*(f"rbf {width:g}" for width in widths), *(f"degree {k:g}" for k in degrees)]
    return (
        [f"{name} of {k}" for k in range(descriptors) for name in own] if descriptors > 1 else own
    )
