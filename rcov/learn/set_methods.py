"""Each column of the poster's tables, on one split, for one descriptor of a set or several."""

from collections.abc import Sequence

import numpy as np

from rcov.learn.base_kernels import base_kernels
from rcov.learn.baselines import cross_validated, discriminant_analysis, partial_least_squares
from rcov.learn.estimators import one_against_rest, predicted
from rcov.learn.kernel_learning import Objective, learn_kernel
from rcov.learn.set_geometry import PairTable

BASELINES = {
    "gda": discriminant_analysis,
    "cdl-lda": discriminant_analysis,
    "proj-pls": partial_least_squares,
    "cdl-pls": partial_least_squares,
}


def classify(
    method: str,
    tables: Sequence[PairTable],
    split: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
    C: float,
    lam: float,
) -> np.ndarray:
    """Predict the test sets of `split` from the `labels` of its training sets.

    Each descriptor counts equally in the distance on the product of their manifolds, and in the
    baselines' kernel. The kernel learners get the base kernels of every descriptor.
    """
    train, test = split
    inner, inner_squared = zip(*(table.between(train, train) for table in tables))
    outer, outer_squared = zip(*(table.between(test, train) for table in tables))
    if method == "nn":
        scaled = [new / old.mean() for new, old in zip(outer_squared, inner_squared)]
        return labels[np.sum(scaled, 0).argmin(1)]
    if method in BASELINES:
        spreads = np.array([products.squared_distances().mean() for products in inner])
        kernels = (np.tensordot(1 / spreads, [p.cross for p in side], 1) for side in (inner, outer))
        return cross_validated(BASELINES[method], next(kernels), next(kernels), labels)
    pairs = [
        (kernel(old), kernel(new)) for old, new in zip(inner, outer) for kernel in base_kernels(old)
    ]
    known, unknown = map(np.array, zip(*pairs))
    squared = np.sum([each / each.mean() for each in inner_squared], 0)
    model = learn_kernel(
        Objective(known, squared, one_against_rest(labels), C, lam * (method == "mkl"))
    )
    return predicted(model.decision(np.tensordot(model.weights, unknown, 1)))
