"""Saving time on candidates: all are fitted to a sample, and only the best to every window."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rcov.learn.boosting import Booster, Points

SAMPLE = 1536
EVEN = 0.15  # the share of the sample that goes to all windows alike, since a step may upset any


def _chances(pulls: np.ndarray, size: int) -> np.ndarray:
    """In proportion to each window's pull on the fit, at most 1, and summing to about `size`."""
    shares = (1 - EVEN) * pulls / (pulls.sum() + 1e-300) + EVEN / len(pulls)
    chances = shares * size
    for _ in range(4):
        sure = chances >= 1
        chances = np.where(sure, 1, shares * (size - sure.sum()) / shares[~sure].sum())
    return np.minimum(chances, 1)


def ranked(
    booster: Booster,
    regions: Sequence[Any],
    scores: np.ndarray,
    describe_some: Callable[[np.ndarray], Callable[[Any], Points]],
    rng: np.random.Generator,
) -> list[Any]:
    """The regions, best first on a sample whose weights make its loss an unbiased estimate."""
    loss = booster.loss
    responses, weights = loss.working_response(scores)
    chances = _chances(abs(responses * weights)[loss.priors > 0].astype(float), SAMPLE)
    chosen = np.flatnonzero(np.diff(np.floor(np.append(rng.random(), chances).cumsum())))
    small = replace(
        booster,
        loss=loss.of(loss.signs[chosen], loss.priors[chosen] / chances[chosen], loss.weight_floor),
        describe=describe_some(chosen),
        mean_over=int(np.searchsorted(chosen, booster.mean_over)),
    )
    candidates = small.candidates(np.resize(scores[chosen], len(small.loss.signs)), regions)
    return [each.learner.region for each in sorted(candidates, key=lambda each: each.loss)]
