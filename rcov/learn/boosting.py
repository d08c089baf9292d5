"""Boosting on a manifold (section 3.2, Fig. 4), with greedy choice among regions (section 5)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.losses import Loss
from rcov.learn.weak import WeakFunction, WeakLearner


class Points(Protocol):
    """Every sample's point in one region, with the chart that turns them into vectors."""

    def base_point(self, weights: np.ndarray) -> Any:
        """Where the chart is centred, given weights for the first len(weights) points."""

    def vectors(self, base_point: Any) -> np.ndarray:
        """One vector a column, as weak learners take them."""


class Learner(NamedTuple):
    """The paper's triplet (r, mu, g): f(X) = g(vec_mu(log_mu(X_r))), eq. 23."""

    region: Any
    base_point: Any
    function: WeakFunction

    def __call__(self, describe: Callable[[Any], Points]) -> np.ndarray:
        return self.function(describe(self.region).vectors(self.base_point))


class Candidate(NamedTuple):
    loss: float
    learner: Learner
    outputs: np.ndarray


@dataclass(frozen=True)
class Booster:
    loss: Loss
    weak_learner: WeakLearner
    ridge: float
    shrinkage: float
    describe: Callable[[Any], Points]  # from a region
    mean_over: int  # the base point is the weighted mean of this many samples, from the first

    def rounds(
        self, sample_regions: Callable[[np.ndarray], Sequence[Any]], first: Iterable[Learner] = ()
    ) -> Iterator[tuple[Learner, np.ndarray]]:
        """Yield the `first` learners and then new ones without end, each with the scores F."""
        scores = np.zeros_like(self.loss.signs)
        for learner in first:
            yield learner, (scores := scores + learner(self.describe))
        while True:
            best = self.best(scores, sample_regions(scores))
            scores = scores + best.outputs
            yield best.learner, scores

    def best(self, scores: np.ndarray, regions: Sequence[Any]) -> Candidate:
        return min(self.candidates(scores, regions), key=lambda each: each.loss)

    def candidates(self, scores: np.ndarray, regions: Sequence[Any]) -> list[Candidate]:
        """The next learner on each of the regions."""
        responses, weights = self.loss.working_response(scores)  # eq. 22

        def fit(region: Any) -> Candidate:
            points = self.describe(region)
            base_point = points.base_point(weights[: self.mean_over])  # eq. 16
            vectors = points.vectors(base_point)  # eq. 11
            fitted = self.weak_learner(vectors, responses, weights, self.ridge)
            function = self.loss.step(fitted, vectors, weights).scaled(self.shrinkage)
            outputs = function(vectors)
            learner = Learner(region, base_point, function)
            return Candidate(self.loss(scores, outputs), learner, outputs)  # eq. 21

        with serial_blas():
            return thread_map(fit, regions)
