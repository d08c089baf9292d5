"""Choosing a ridge and a number of rounds, by a cheap rehearsal of LogitBoost on folds.

The rehearsal stays in one tangent space, and lets the weights scale the samples' covariance but not
reshape it. A round is then two matrix products, for all folds, ridges and classes at once.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rcov.learn.folds import held_out

RIDGES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
PATIENCE, WORTH = 3, 0.01  # more rounds must lower the held-out error by this share, in so many


def _principal(vectors: np.ndarray, priors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each fold's priors, all samples on its principal axes, and the variances along those.

    The mean variance of a coordinate is 1, as a ridge takes it to be.
    """
    shares = (priors / priors.sum(1, keepdims=True))[..., None]
    centred = vectors - shares.mT @ vectors
    weighted = centred * np.sqrt(shares)
    units = np.sqrt((weighted**2).sum((1, 2), keepdims=True) / vectors.shape[1]) + 1e-150
    centred, weighted = centred / units, weighted / units
    if len(vectors) >= vectors.shape[1]:
        variances, axes = np.linalg.eigh(weighted.mT @ weighted)
        return centred @ axes, variances
    variances, axes = np.linalg.eigh(weighted @ weighted.mT)
    return centred @ weighted.mT @ (axes / np.sqrt(variances.clip(1e-9))[:, None]), variances


def _probabilities(
    regions: Sequence[np.ndarray],
    members: np.ndarray,
    priors: np.ndarray,
    ridges: Sequence[float],
    rate: float,
) -> Iterator[np.ndarray]:
    """After each round, with shape (folds, ridges, classes, samples)."""
    shape = (len(priors), len(ridges), *members.shape)
    spaces = [
        (
            axes.astype(np.float32),
            (1 / (s[:, None, None] + np.reshape(ridges, (-1, 1, 1)))).astype("f4"),
        )
        for axes, s in (_principal(vectors, priors) for vectors in regions)
    ]
    scores, counts = np.zeros(shape, np.float32), priors[:, None, None].astype(np.float32)
    p = scores + 1 / len(members)
    while True:
        weights, pulls = np.maximum(p * (1 - p), 1e-3) * counts, (members - p) * counts
        mass = weights.sum(-1, keepdims=True)
        level = pulls.sum(-1, keepdims=True) / mass
        rest = (pulls - weights * level) / mass
        best, most = np.zeros_like(scores), np.zeros_like(mass)
        for axes, inverses in spaces:
            along = (rest.reshape(len(axes), -1, shape[-1]) @ axes).reshape(*shape[:-1], -1)
            step = ((along * inverses).reshape(len(axes), -1, axes.shape[-1]) @ axes.mT).reshape(
                shape
            )
            gain = np.vecdot(along, along * inverses)[..., None]
            best, most = np.where(gain > most, step, best), np.maximum(gain, most)
        best += level - np.vecdot(best, weights)[..., None] / mass
        scores += rate * (1 - 1 / len(members)) * best
        p = np.exp(np.maximum(scores - scores.max(2, keepdims=True), -30))
        p /= p.sum(2, keepdims=True)
        yield p


def rehearse(
    regions: Sequence[np.ndarray],
    labels: np.ndarray,
    priors: np.ndarray,
    ridges: Sequence[float],
    rounds: range,
    rate: float,
) -> tuple[float, int]:
    """The ridge and the rounds with the least held-out Brier score. `regions` holds vectors."""
    held = held_out(labels)
    members = (labels == np.unique(labels)[:, None]).astype(np.float32)
    path = _probabilities(regions, members, priors * ~held, ridges, rate)
    least, choice = np.inf, (ridges[0], rounds[0])
    for count, p in islice(enumerate(path, 1), rounds[0] - 1, rounds[-1]):
        errors = np.einsum("frn,fn->r", ((p - members) ** 2).sum(2), priors * held) / priors.sum()
        if errors.min() < (1 - WORTH) * least - 1e-3:
            least, choice = errors.min(), (ridges[errors.argmin()], count)
        elif count >= choice[1] + PATIENCE:
            break
    return choice
