"""Boosting on a manifold, as a scikit-learn classifier."""

from itertools import islice
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from rcov.learn.boosting import Booster, Learner
from rcov.learn.choices import choose
from rcov.learn.estimators import as_points, charted, encode_labels, one_against_rest, predicted
from rcov.learn.losses import LOSSES
from rcov.learn.manifolds import MANIFOLDS, Manifold, ManifoldPoints
from rcov.learn.weak import WEAK_LEARNERS
from rcov.spd.checks import Batch, as_weights
from rcov.spd.routes import factor

MAX_DIMENSION = 10_000  # of the tangent space: a linear learner solves a system of this size


class RiemannianLogitBoost(ClassifierMixin, BaseEstimator):
    """LogitBoost with each weak learner on the tangent space at the weighted mean (Fig. 4).

    X is n points, or n x regions points: for SPD matrices, (n, d, d) or (n, regions, d, d).
    More than two classes are learned one against the rest.

    Parameters
    ----------
    n_estimators : the number of boosting rounds.
    learning_rate : scales each learner.
    ridge : the penalty on a learner's coefficients, relative to the mean variance.
    loss : "logit", "gentle" or "ada".
    weak_learner : "linear", "stump", "lda" or "svm".
    manifold : "spd", "grassmann", "sphere", or an object that follows `Manifold`.
    chart : for SPD matrices, a function or a built-in name, in place of the tangent space.
    max_regions : how many regions, drawn at random, compete in each round.

    Attributes
    ----------
    learners_ : for each binary problem, the (region, base point, function) of each round.
    """

    chart = None  # for one that was pickled without it

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        learning_rate: float = 0.5,
        ridge: float = 0.1,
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
            if not 0 < getattr(self, name) < np.inf:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        regions = self._regions(X, None)
        self.classes_, labels = encode_labels(y, regions.shape[1])
        priors = as_weights(sample_weight, len(labels), "sample_weight") * len(labels)
        rng, manifold = check_random_state(self.random_state), self._manifold()
        if manifold.tangent_vectors(regions[0, :1], regions[0, 0]).size > MAX_DIMENSION:
            raise ValueError(
                f"the tangent space has over {MAX_DIMENSION:,} dimensions: reduce X first"
            )

        def boost(signs: np.ndarray) -> list[Learner]:
            booster = Booster(
                loss=choose(LOSSES, self.loss, "loss").of(signs, priors, 1e-3),
                weak_learner=choose(WEAK_LEARNERS, self.weak_learner, "weak_learner"),
                ridge=self.ridge,
                shrinkage=self.learning_rate,
                describe=lambda region: ManifoldPoints(manifold, regions[region]),
                sample_regions=lambda _: rng.permutation(len(regions))[: self.max_regions].tolist(),
                mean_over=len(signs),
            )
            return [learner for learner, _ in islice(booster.rounds(), self.n_estimators)]

        self.learners_ = [boost(signs) for signs in one_against_rest(labels)]
        self.sample_shape_ = np.shape(X)[1:]
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """F of eq. 20, with shape (n,) for two classes and (n, classes) for more."""
        check_is_fitted(self, "learners_")
        regions, manifold = self._regions(X, self.sample_shape_), self._manifold()
        scores = np.zeros((regions.shape[1], len(self.learners_)))
        for column, learners in enumerate(self.learners_):
            for region, base_point, function in learners:
                vectors = ManifoldPoints(manifold, regions[region]).vectors(base_point)
                scores[:, column] += function(vectors)[: len(scores)]
        return scores[:, 0] if len(self.learners_) == 1 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return softmax(
            log_expit(2 * (np.c_[-scores, scores] if scores.ndim == 1 else scores)), axis=1
        )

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

    def _regions(self, X: Any, shape: tuple[int, ...] | None) -> np.ndarray:
        """X with shape (regions, n, ...)."""
        axes = self._manifold().point_ndim
        points = as_points(X, (axes + 1, axes + 2), shape)
        if self.manifold == "spd":
            factor(Batch.of(points, "X"))  # names a bad matrix by its place in all of X
        by_region = points.reshape(len(points), -1, *points.shape[-axes:]).swapaxes(0, 1)
        return np.ascontiguousarray(by_region, np.float64)
