"""Each column of the poster's tables, on one split, for one descriptor of a set or several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rcov.learn.baselines import (
    Baseline,
    cross_validated,
    discriminant_analysis,
    partial_least_squares,
)
from rcov.learn.mkl import ManifoldMKL
from rcov.learn.set_geometry import Tabulated


class Split(NamedTuple):
    """A table for each descriptor, and the indices of the sets on each side."""

    tables: Sequence[Tabulated]
    train: np.ndarray
    labels: np.ndarray  # of the training sets
    test: np.ndarray


class Answer(NamedTuple):
    labels: np.ndarray  # of the test sets
    weights: np.ndarray = np.empty(0)  # of the base kernels, as shares


def nearest_neighbour(split: Split) -> Answer:
    """Each descriptor counts equally in the distance on the product of their manifolds."""
    scaled = [
        table.squared_distances(split.test, split.train)
        / table.squared_distances(split.train).mean()
        for table in split.tables
    ]
    return Answer(split.labels[np.sum(scaled, 0).argmin(1)])


def on_linear_kernel(baseline: Baseline, split: Split) -> Answer:
    """Each descriptor counts equally in the kernel."""
    sides = [
        [t.products(each, split.train) for t in split.tables] for each in (split.train, split.test)
    ]
    spreads = np.array([products.squared_distances.mean() for products in sides[0]])
    known, unknown = (np.tensordot(1 / spreads, [p.cross for p in side], 1) for side in sides)
    return Answer(cross_validated(baseline, known, unknown, split.labels))


def learned_kernel(split: Split, C: float, lam: float = 0.0, scaling: str = "distance") -> Answer:
    """The public estimator, with the base kernels of every descriptor."""
    model = ManifoldMKL(lam, C, manifold=list(split.tables), scaling=scaling, max_samples=None)
    train, test = (np.tile(each, (len(split.tables), 1)).T for each in (split.train, split.test))
    weights = model.fit(train, split.labels).kernel_weights_
    return Answer(model.predict(test), weights / weights.sum())


class SetMethod(NamedTuple):
    classify: Callable[..., Answer]  # from a split and the settings
    settings: tuple[str, ...] = ()
    subspaces: bool | None = None  # whether it is for subspaces or for covariances, if not both

    def takes(self, subspaces: bool) -> bool:
        return self.subspaces in (None, subspaces)


METHODS = {
    "mkl": SetMethod(learned_kernel, ("C", "lam")),
    "nn": SetMethod(nearest_neighbour),
    "simple-mkl": SetMethod(learned_kernel, ("C",)),
    "unit-simple-mkl": SetMethod(partial(learned_kernel, scaling="diagonal"), ("C",)),
    "gda": SetMethod(partial(on_linear_kernel, discriminant_analysis), subspaces=True),
    "proj-pls": SetMethod(partial(on_linear_kernel, partial_least_squares), subspaces=True),
    "cdl-lda": SetMethod(partial(on_linear_kernel, discriminant_analysis), subspaces=False),
    "cdl-pls": SetMethod(partial(on_linear_kernel, partial_least_squares), subspaces=False),
}
