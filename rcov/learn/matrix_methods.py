"""The classifiers that a recipe can compare on the user's matrices."""

from collections.abc import Callable
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from rcov.learn.classifier import RiemannianLogitBoost
from rcov.learn.mkl import ManifoldMKL
from rcov.learn.tangent_space import TangentSpace


def tangent_regression(C: float = 1.0, base: str = "mean", chart: Any = None) -> Any:
    return make_pipeline(TangentSpace(base, chart=chart), LogisticRegression(C=C, max_iter=1000))


def tuned_regression(base: str = "mean", chart: Any = None) -> Any:
    """With C chosen inside the training set, as the other two choose theirs."""
    grid = {"C": [0.01, 0.1, 1, 10, 100]}
    search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss", cv=4)
    return make_pipeline(TangentSpace(base, chart=chart), search)


ESTIMATORS: dict[str, Callable[..., Any]] = {
    "tangent-regression": tangent_regression,
    "tuned-regression": tuned_regression,
    "logitboost": RiemannianLogitBoost,
    "mkl": ManifoldMKL,
}
