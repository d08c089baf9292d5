"""Each column of the poster's tables, on one split, for one descriptor of a set or several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rcov.learn.base_kernels import Products, base_kernels
from rcov.learn.baselines import (
    Baseline,
    cross_validated,
    discriminant_analysis,
    partial_least_squares,
)
from rcov.learn.estimators import one_against_rest, predicted
from rcov.learn.kernel_learning import Objective, learn_kernel
from rcov.learn.set_geometry import PairTable


class Split(NamedTuple):
    """For each descriptor: products and squared distances among the training sets, and to them."""

    inner: Sequence[Products]
    inner_squared: Sequence[np.ndarray]
    outer: Sequence[Products]
    outer_squared: Sequence[np.ndarray]

    @classmethod
    def of(cls, tables: Sequence[PairTable], train: np.ndarray, test: np.ndarray) -> "Split":
        inner, inner_squared = zip(*(table.between(train, train) for table in tables))
        outer, outer_squared = zip(*(table.between(test, train) for table in tables))
        return cls(inner, inner_squared, outer, outer_squared)


def nearest_neighbour(split: Split, labels: np.ndarray) -> np.ndarray:
    """Each descriptor counts equally in the distance on the product of their manifolds."""
    scaled = [new / old.mean() for new, old in zip(split.outer_squared, split.inner_squared)]
    return labels[np.sum(scaled, 0).argmin(1)]


def on_linear_kernel(baseline: Baseline, split: Split, labels: np.ndarray) -> np.ndarray:
    """Each descriptor counts equally in the kernel."""
    spreads = np.array([products.squared_distances().mean() for products in split.inner])
    sides = split.inner, split.outer
    known, unknown = (np.tensordot(1 / spreads, [p.cross for p in side], 1) for side in sides)
    return cross_validated(baseline, known, unknown, labels)


def learned_kernel(split: Split, labels: np.ndarray, C: float, lam: float = 0.0) -> np.ndarray:
    """It gets the base kernels of every descriptor."""
    both = zip(split.inner, split.outer)
    pairs = [(kernel(old), kernel(new)) for old, new in both for kernel in base_kernels(old)]
    known, unknown = map(np.array, zip(*pairs))
    squared = np.sum([each / each.mean() for each in split.inner_squared], 0)
    model = learn_kernel(Objective(known, squared, one_against_rest(labels), C, lam))
    return predicted(model.decision(np.tensordot(model.weights, unknown, 1)))


class SetMethod(NamedTuple):
    classify: Callable[..., np.ndarray]  # from a split, its training labels and the settings
    settings: tuple[str, ...] = ()
    subspaces: bool | None = None  # whether it is for subspaces or for covariances, if not both

    def takes(self, subspaces: bool) -> bool:
        return self.subspaces in (None, subspaces)


METHODS = {
    "mkl": SetMethod(learned_kernel, ("C", "lam")),
    "nn": SetMethod(nearest_neighbour),
    "simple-mkl": SetMethod(learned_kernel, ("C",)),
    "gda": SetMethod(partial(on_linear_kernel, discriminant_analysis), subspaces=True),
    "proj-pls": SetMethod(partial(on_linear_kernel, partial_least_squares), subspaces=True),
    "cdl-lda": SetMethod(partial(on_linear_kernel, discriminant_analysis), subspaces=False),
    "cdl-pls": SetMethod(partial(on_linear_kernel, partial_least_squares), subspaces=False),
}
