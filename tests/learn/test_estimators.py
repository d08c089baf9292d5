"""scikit-learn's own checks, its conventions, and estimators that users have pickled."""

import pickle
from pathlib import Path

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import check_array, check_is_fitted

from rcov import ManifoldMKL, RiemannianLogitBoost, TangentSpace


def as_matrices(X):
    """Rows as diagonal matrices. What is wrong with the rows stays wrong."""
    rows = check_array(X, dtype=None, ensure_all_finite=False, accept_sparse=True)
    if hasattr(rows, "toarray") or rows.dtype.kind == "c":
        return rows
    rows = rows.astype(rows.dtype if rows.dtype.kind == "f" else float)
    with np.errstate(invalid="ignore"):
        return np.exp(np.arcsinh(rows))[..., None] * np.eye(rows.shape[1], dtype=rows.dtype)


class OnRows:
    """The checks make only 2-D input, so this turns it into matrices."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class Boost(OnRows, RiemannianLogitBoost):
    def fit(self, X, y, sample_weight=None):
        return super().fit(as_matrices(X), y, sample_weight)

    def decision_function(self, X):
        return super().decision_function(as_matrices(X))


class Kernel(OnRows, ManifoldMKL):
    def fit(self, X, y):
        return super().fit(as_matrices(X), y)

    def decision_function(self, X):
        return super().decision_function(as_matrices(X))


class Tangent(OnRows, TangentSpace):
    def fit(self, X, y=None, sample_weight=None):
        return super().fit(as_matrices(X), y, sample_weight)

    def transform(self, X):
        return super().transform(as_matrices(X))


@pytest.mark.parametrize("estimator", [Boost(), Kernel(), Tangent()], ids=str)
def test_scikit_learns_checks_pass(estimator):
    ran, failed = 0, {}
    for model, check in estimator_checks_generator(estimator):
        try:
            check(model)
            ran += 1
        except Exception as error:
            if type(error).__name__ != "SkipTest":
                failed[check.func.__name__] = repr(error)[:300]
    assert not failed
    assert ran > 40


@pytest.mark.parametrize("estimator", [RiemannianLogitBoost(), ManifoldMKL(), TangentSpace()])
def test_tags_and_fitted_attributes_are_true(estimator, rng):
    tags = get_tags(estimator).input_tags
    assert (tags.two_d_array, tags.three_d_array) == (False, True)
    assert not hasattr(estimator, "n_features_in_")
    fitted = clone(estimator).fit(naive.random_spd(rng, 20, 3), np.arange(20) % 2)
    check_is_fitted(fitted)
    assert fitted.n_features_in_ == 3
    assert isinstance(fitted, TangentSpace) or fitted.n_iter_ >= 1


def test_tangent_coordinates_are_named(rng):
    x = np.exp(rng.normal(size=(9, 2, 2, 1))) * np.eye(2)
    table = TangentSpace().set_output(transform="pandas").fit_transform(x)
    assert list(table)[2:4] == ["region0 x1*x1", "region1 x0*x0"]
    assert_allclose(table["region1 x0*x1"], 0, atol=1e-12)
    names = TangentSpace().fit(x[:, 0]).get_feature_names_out(["Cz", "Pz"])
    assert list(names) == ["Cz*Cz", "Cz*Pz", "Pz*Pz"]
    assert len(TangentSpace(chart="flattened").fit(x).get_feature_names_out()) == 6


def test_estimators_that_the_first_release_pickled_give_their_stored_answers():
    cases = pickle.loads((Path(__file__).parents[1] / "stored/estimators.pickle").read_bytes())
    assert len(cases) == 5
    for model, method, x, expected in cases:
        assert_allclose(getattr(model, method)(x), expected, atol=1e-4)
        assert clone(model).get_params() == model.get_params()
