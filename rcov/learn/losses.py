"""What tells boosting methods apart: the loss, the working response and the length of a step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rcov.kernels.columns import padded
from rcov.kernels.regression import margin_loss
from rcov.learn.weak import WeakFunction


def probability(scores: np.ndarray) -> np.ndarray:
    """Eq. 20: p = e^F / (e^F + e^-F)."""
    return expit(2 * scores)


@dataclass(frozen=True)
class Loss(ABC):
    """A loss over samples with labels of +1 or -1 and a fixed weight for each."""

    signs: np.ndarray
    priors: np.ndarray
    weight_floor: float

    @classmethod
    def of(cls, signs: np.ndarray, priors: np.ndarray, weight_floor: float) -> "Loss":
        """The columns that fill up a batch get no weight."""
        return cls(padded(signs), padded(priors), weight_floor)

    @abstractmethod
    def __call__(self, scores: np.ndarray, step: np.ndarray) -> float:
        """The loss at `scores + step`."""

    @abstractmethod
    def working_response(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The responses z and weights w that the next weak learner is fitted to."""

    def step(self, fitted: WeakFunction, vectors: np.ndarray, weights: np.ndarray) -> WeakFunction:
        """The function to add to F."""
        return fitted


class LogitBoost(Loss):
    def __call__(self, scores: np.ndarray, step: np.ndarray) -> float:
        return margin_loss(scores, step, self.signs, self.priors, True)  # eq. 21

    def working_response(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eq. 22. Flooring w bounds z, and unlike clipping z it leaves the gradient w z exact."""
        wrong = probability(-self.signs * scores)
        weights = np.maximum(wrong * (1 - wrong), self.weight_floor)
        return self.signs * wrong / weights, weights * self.priors

    def step(self, fitted: WeakFunction, vectors: np.ndarray, weights: np.ndarray) -> WeakFunction:
        return fitted.scaled(0.5)  # eq. 20


class GentleBoost(Loss):
    def __call__(self, scores: np.ndarray, step: np.ndarray) -> float:
        return margin_loss(scores, step, self.signs, self.priors, False)

    def working_response(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins = np.where(self.priors > 0, self.signs * scores, np.inf)
        return self.signs, self.priors * np.exp(np.maximum(margins.min() - margins, -50))


class AdaBoost(GentleBoost):
    def step(self, fitted: WeakFunction, vectors: np.ndarray, weights: np.ndarray) -> WeakFunction:
        """Keep the sign of g alone, and weigh that vote by its error."""
        low, high = (-1, 1) if fitted.slope else np.sign([fitted.low, fitted.high])
        vote = WeakFunction(fitted.affine, 0.0, low, high)
        edge = float((weights * self.signs * vote(vectors)).sum() / weights.sum())
        return vote.scaled(np.arctanh(np.clip(edge, -0.999, 0.999)))


LOSSES: dict[str, type[Loss]] = {"logit": LogitBoost, "gentle": GentleBoost, "ada": AdaBoost}


def against_the_others(scores: np.ndarray) -> np.ndarray:
    """From a row of F for each class, the F that gives its share of their softmax in eq. 20."""
    logs = 2 * (scores - scores.max(0)).astype(float)
    odds = np.exp(logs)
    return ((logs - np.log(np.maximum(odds.sum(0) - odds, 1e-15))) / 2).astype(np.float32)
