"""Boosting on a manifold (section 3.2, Fig. 4), with greedy choice among regions (section 5)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.threads import serial_blas, thread_map
from rcov.kernels.tracing import LANES
from rcov.learn.charts import Chart
from rcov.learn.losses import Loss
from rcov.learn.weak import WeakFunction, WeakLearner


class Learner(NamedTuple):
    """The paper's triplet (r, mu, g): f(X) = g(vec_mu(log_mu(X_r))), eq. 23."""

    region: Any
    base_point: Any
    function: WeakFunction


class Candidate(NamedTuple):
    loss: float
    learner: Learner
    outputs: np.ndarray


@dataclass(frozen=True)
class Booster:
    chart: Chart
    loss: Loss
    weak_learner: WeakLearner
    ridge: float
    shrinkage: float
    describe: Callable[[Any], Any]  # from a region to every sample's point
    sample_regions: Callable[[], Sequence[Any]]
    mean_over: int  # the base point is the weighted mean of this many samples, from the first

    def rounds(self) -> Iterator[tuple[Learner, np.ndarray]]:
        """Yield each new learner with the scores F of the samples, without end."""
        scores = np.zeros_like(self.loss.signs)
        while True:
            best = self._best_candidate(scores)
            scores = scores + best.outputs
            yield best.learner, scores

    def _best_candidate(self, scores: np.ndarray) -> Candidate:
        responses, weights = self.loss.working_response(scores)  # eq. 22
        mean_weights = weights[: self.mean_over + -self.mean_over % LANES].copy()
        mean_weights[self.mean_over :] = 0

        def fit(region: Any) -> Candidate:
            points = self.describe(region)
            base_point = self.chart.base_point(points, mean_weights)  # eq. 16
            vectors = self.chart.vectors(points, base_point)  # eq. 11
            fitted = self.weak_learner(vectors, responses, weights, self.ridge)
            function = self.loss.step(fitted, vectors, weights).scaled(self.shrinkage)
            outputs = function(vectors)
            learner = Learner(region, base_point, function)
            return Candidate(self.loss(scores, outputs), learner, outputs)  # eq. 21

        with serial_blas():
            return min(thread_map(fit, self.sample_regions()), key=lambda each: each.loss)
