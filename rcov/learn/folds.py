"""Parts of a training set, for choices that are made inside it."""

import numpy as np

FOLDS = 4


def spread_over_classes(labels: np.ndarray) -> np.ndarray:
    """A fixed, shuffled order of the samples whose every start has each class in proportion."""
    order = np.lexsort([np.random.default_rng(0).random(len(labels)), labels])
    sizes, owners = np.bincount(labels), labels[order]
    ranks = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[owners]
    return order[np.argsort(ranks / sizes[owners], kind="stable")]


def held_out(labels: np.ndarray, keys: np.ndarray | None = None, count: int = FOLDS) -> np.ndarray:
    """For each fold, a mask of its samples. Each class is dealt out in turn.

    With `keys`, samples with the same label and key stay together, and their order is ignored.
    """
    pairs = np.column_stack([labels, np.arange(len(labels)) if keys is None else keys])
    turns = np.unique(pairs, axis=0, return_inverse=True)[1]
    return turns % count == np.arange(min(count, turns.max() + 1))[:, None]
