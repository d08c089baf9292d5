"""Parts of a training set, for choices that are made inside it."""

import numpy as np


def spread_over_classes(labels: np.ndarray) -> np.ndarray:
    """A fixed, shuffled order of the samples whose every start has each class in proportion."""
    order = np.lexsort([np.random.default_rng(0).random(len(labels)), labels])
    sizes, owners = np.bincount(labels), labels[order]
    ranks = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[owners]
    return order[np.argsort(ranks / sizes[owners], kind="stable")]


def held_out(labels: np.ndarray, folds: int = 4) -> np.ndarray:
    """For each fold, a mask of its samples. Each class is dealt out in turn."""
    turns = np.argsort(np.argsort(labels, kind="stable"))
    return turns % folds == np.arange(min(folds, len(labels)))[:, None]


def distinct(points: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The indices of the distinct samples that have any weight, and all that each has.

    Copies then cannot fall into different folds, and the samples' order no longer counts.
    """
    rows = np.column_stack([labels, points.reshape(len(points), -1)])
    whole = rows.view(f"V{rows[0].nbytes}").ravel()
    _, firsts, owners = np.unique(whole, return_index=True, return_inverse=True)
    sums = np.bincount(owners, weights)
    return firsts[sums > 0], sums[sums > 0]
