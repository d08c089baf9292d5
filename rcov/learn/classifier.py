"""Boosting on a manifold, as a scikit-learn classifier."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from rcov.kernels.columns import padded
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.boosting import Booster, Learner
from rcov.learn.choices import choose
from rcov.learn.estimators import (
    PointEstimator,
    as_points,
    charted,
    encode_labels,
    one_against_rest,
    predicted,
)
from rcov.learn.folds import distinct
from rcov.learn.losses import LOSSES, against_the_others
from rcov.learn.manifolds import MANIFOLDS, Manifold, TangentPoints
from rcov.learn.rehearsal import RIDGES, rehearse
from rcov.learn.weak import WEAK_LEARNERS
from rcov.spd.checks import Batch, as_weights
from rcov.spd.routes import factor

MAX_DIMENSION = 10_000  # of the tangent space: a linear learner solves a system of this size
ROUNDS, MOST_ROUNDS = 12, 60  # the most that are chosen: for each region, and in all


class RiemannianLogitBoost(ClassifierMixin, PointEstimator):
    """LogitBoost with each weak learner on the tangent space at the weighted mean (Fig. 4).

    X is n points, or n x regions points: for SPD matrices, (n, d, d) or (n, regions, d, d).
    With more than two classes, a round fits a learner for each, at one base point. They compete
    in a softmax under the logit loss, and else each stands against the rest.

    Parameters
    ----------
    n_estimators : the number of boosting rounds. None stops when they no longer help on folds of
        the training set; learners that have only two values get 60.
    learning_rate : scales each learner.
    ridge : the penalty on a learner's coefficients, relative to the mean variance. None chooses it
        on the same folds.
    loss : "logit", "gentle" or "ada".
    weak_learner : "linear", "stump", "lda" or "svm".
    manifold : "spd", "grassmann", "sphere", or an object that follows `Manifold`.
    chart : for SPD matrices, a function or a built-in name, in place of the tangent space.
    max_regions : how many regions, drawn at random, compete in each round.

    Attributes
    ----------
    learners_ : for each binary problem, the (region, base point, function) of each round.
    n_iter_, ridge_ : the rounds and the ridge that were used.
    """

    softmax_ = False  # for one that was pickled without it

    def __init__(
        self,
        n_estimators: int | None = None,
        *,
        learning_rate: float = 0.5,
        ridge: float | None = None,
        loss: str = "logit",
        weak_learner: str = "linear",
        manifold: str | Manifold = "spd",
        chart: Any = None,
        max_regions: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.ridge = ridge
        self.loss = loss
        self.weak_learner = weak_learner
        self.manifold = manifold
        self.chart = chart
        self.max_regions = max_regions
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        for name in ("n_estimators", "learning_rate", "ridge", "max_regions"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise ValueError(f"{name} must be positive, not {value}")
        manifold = self._manifold()
        regions = self._regions(manifold, X, None)
        self.classes_, labels = encode_labels(y, regions.shape[1])
        shares = as_weights(sample_weight, len(labels), "sample_weight")
        used, shares = distinct(regions.swapaxes(0, 1), labels, shares)
        regions, labels, priors = regions.take(used, 1), labels[used], shares * len(used)
        if len(np.unique(labels)) < 2:
            raise ValueError("only one class has any sample_weight")
        if manifold.tangent_vectors(regions[0, :1], regions[0, 0]).size > MAX_DIMENSION:
            raise ValueError(
                f"the tangent space has over {MAX_DIMENSION:,} dimensions: reduce X first"
            )
        self.softmax_ = self.loss == "logit" and len(self.classes_) > 2
        with serial_blas():
            self.ridge_, self.n_iter_ = self._plan(manifold, regions, labels, priors)
            rounds = islice(self._rounds(manifold, regions, labels, priors), self.n_iter_)
            self.learners_ = [list(each) for each in zip(*rounds)]
        self.sample_shape_ = np.shape(X)[1:]
        return self

    def _plan(
        self, manifold: Manifold, regions: np.ndarray, labels: np.ndarray, priors: np.ndarray
    ) -> tuple[float, int]:
        is_linear = self.weak_learner == "linear" and self.loss != "ada"
        given = self.n_estimators or (None if is_linear else MOST_ROUNDS)
        if self.ridge and given:
            return self.ridge, given
        most = min(ROUNDS * len(regions), MOST_ROUNDS)
        rounds = range(given, given + 1) if given and is_linear else range(1, most + 1)
        some = regions[:: len(regions) // 32 + 1]
        vectors = [manifold.tangent_vectors(x, manifold.mean(x, priors)) for x in some]
        ridges = [self.ridge] if self.ridge else RIDGES
        ridge, count = rehearse(vectors, labels, priors, ridges, rounds, self.learning_rate)
        return ridge, given or count

    def _rounds(
        self, manifold: Manifold, regions: np.ndarray, labels: np.ndarray, priors: np.ndarray
    ) -> Iterator[list[Learner]]:
        """A learner for each binary problem, without end."""
        kind, rng = choose(LOSSES, self.loss, "loss"), check_random_state(self.random_state)
        losses = [
            kind.of(signs, priors, 1e-3) for signs in one_against_rest(labels, len(self.classes_))
        ]
        weak_learner = choose(WEAK_LEARNERS, self.weak_learner, "weak_learner")
        rate = self.learning_rate * (1 - self.softmax_ / len(losses))
        scores, seen = padded(np.zeros((len(losses), len(labels)))), dict[int, TangentPoints]()
        boosters = [
            Booster(loss, weak_learner, self.ridge_, rate, seen.__getitem__, len(labels))
            for loss in losses
        ]

        def at_mean(region: int) -> TangentPoints:
            points = regions[region]
            return TangentPoints.at(manifold, points, manifold.mean(points, weights))

        while True:
            margins = against_the_others(scores) if self.softmax_ else scores
            responses = [loss.working_response(each)[1] for loss, each in zip(losses, margins)]
            weights = np.sum(responses, 0, float)[: len(labels)]
            drawn = rng.permutation(len(regions))[: self.max_regions].tolist()
            seen.update(zip(drawn, thread_map(at_mean, drawn)))
            best = [booster.best(each, drawn) for booster, each in zip(boosters, margins)]
            scores = scores + [each.outputs for each in best]
            yield [each.learner for each in best]

    def decision_function(self, X: Any) -> np.ndarray:
        """F of eq. 20, with shape (n,) for two classes and (n, classes) for more."""
        check_is_fitted(self, "learners_")
        manifold = self._manifold()
        regions = self._regions(manifold, X, self.sample_shape_)
        scores = np.zeros((regions.shape[1], len(self.learners_)))
        for learners in zip(*self.learners_):
            seen: dict[tuple[int, bytes], TangentPoints] = {}
            for column, (region, base, function) in enumerate(learners):
                if (key := (region, np.asarray(base).tobytes())) not in seen:
                    seen[key] = TangentPoints.at(manifold, regions[region], base)
                scores[:, column] += function(seen[key].columns)[: len(scores)]
        return scores[:, 0] if len(self.learners_) == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        logits = 2 * (np.c_[-scores, scores] if scores.ndim == 1 else scores)
        return softmax(logits if self.softmax_ else log_expit(logits), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        winners = predicted(self.decision_function(X))
        return self.classes_[winners]

    def _manifold(self) -> Manifold:
        given = self.manifold
        if self.chart is None:
            return choose(MANIFOLDS, given, "manifold") if isinstance(given, str) else given
        if given != "spd":
            raise ValueError('a chart needs manifold="spd"')
        return charted(self.chart)

    def _regions(self, manifold: Manifold, X: Any, shape: tuple[int, ...] | None) -> np.ndarray:
        """X with shape (regions, n, ...)."""
        axes = manifold.point_ndim
        points = as_points(X, (axes + 1, axes + 2), shape)
        if self.manifold == "spd":
            factor(Batch.of(points, "X"))  # names a bad matrix by its place in all of X
        by_region = points.reshape(len(points), -1, *points.shape[-axes:]).swapaxes(0, 1)
        return np.ascontiguousarray(by_region, np.float64)
