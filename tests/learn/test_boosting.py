import pickle

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pyriemann.estimation import Covariances
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from rcov import ManifoldMKL, RiemannianLogitBoost, TangentSpace, spd
from rcov.kernels.columns import padded
from rcov.learn.losses import LogitBoost
from rcov.learn.rehearsal import _probabilities
from rcov.learn.weak import fit_lda, fit_linear, fit_stump, fit_svm


def signals(rng, n, classes=2):
    labels = np.arange(n) % classes
    return rng.normal(size=(n, 4, 60)) * (1 + np.eye(4)[labels])[..., None], labels


def covariances(rng, n, classes=2):
    x, labels = signals(rng, n, classes)
    return x @ x.mT / 60, labels


@pytest.mark.parametrize(("n", "length"), [(1500, 7), (20, 90)])
def test_the_linear_learner_is_weighted_ridge_regression(n, length, rng):
    x, z, w = rng.normal(5, 1, (n, length)), rng.normal(size=n), rng.random(n)
    variance = np.cov(x.T, aweights=w, ddof=0).diagonal().mean()
    expected = Ridge(0.1 * variance * w.sum()).fit(x, z, w)
    fitted = fit_linear(padded(x.T), padded(z), padded(w), 0.1)
    assert_allclose(fitted(padded(x.T))[:n], expected.predict(x), atol=1e-5)


def test_a_stump_finds_the_step(rng):
    x = rng.normal(size=(5, 800))
    z = np.where(x[3] > 0.5, 2.0, -1.0)
    assert (
        abs(fit_stump(padded(x), padded(z), padded(np.ones(800)), 0)(padded(x)) - z).mean() < 0.15
    )


def test_a_stump_is_the_best_weighted_one_on_its_grid_of_thresholds(rng):
    x, w = rng.normal(size=(800, 5)), rng.random(800)
    z, centre = np.tanh(x[:, 1]) + rng.normal(0, 0.5, 800), np.average(x, 0, w)
    steps = 6 / 64 * np.sqrt(np.average((x - centre) ** 2, 0, w))
    bins = np.floor((x - centre) / steps).clip(-32, 31)
    best = DecisionTreeRegressor(max_depth=1).fit(bins, z, w).predict(bins)
    assert_allclose(fit_stump(padded(x.T), padded(z), padded(w), 0)(padded(x.T)), best, atol=1e-5)


@pytest.mark.parametrize(
    ("fit", "peer"), [(fit_lda, LinearDiscriminantAnalysis()), (fit_svm, LinearSVC(C=100))]
)
def test_lda_and_svm_split_along_scikit_learns_direction(fit, peer, rng):
    z = np.repeat([1.0, -1.0], 400)
    x = rng.exponential(size=(800, 4)) @ rng.normal(size=(4, 4)) + 0.4 * z[:, None]
    learner = fit(padded(x.T), padded(z), padded(np.ones(800)), 1e-6)
    ours, theirs = learner.affine[:-1], peer.fit(x, z).coef_[0]
    assert_allclose(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs), atol=0.01)
    above = learner(padded(x.T)) == np.float32(learner.high)
    assert_allclose([learner.low, learner.high], [z[~above].mean(), z[above].mean()], atol=1e-5)


def test_logitboost_is_equations_20_to_22(rng):
    labels, scores = rng.integers(0, 2, 32), rng.normal(size=32)
    p = np.exp(scores) / (np.exp(scores) + np.exp(-scores))
    loss = LogitBoost(padded(2 * labels - 1), padded(np.ones(32)), 1e-12)
    z, w = loss.working_response(padded(scores))
    assert_allclose([z, w], [(labels - p) / (p * (1 - p)), p * (1 - p)], rtol=1e-4)
    expected = -(labels * np.log(p) + (1 - labels) * np.log(1 - p)).sum()
    assert_allclose(loss(padded(scores / 2), padded(scores / 2)), expected, rtol=1e-5)


@pytest.mark.parametrize("loss", ["logit", "gentle", "ada"])
@pytest.mark.parametrize("weak_learner", ["linear", "stump", "lda", "svm"])
def test_every_variant_learns(loss, weak_learner, rng):
    model = RiemannianLogitBoost(10, loss=loss, weak_learner=weak_learner)
    assert model.fit(*covariances(rng, 90)).score(*covariances(rng, 200)) > 0.95


def test_several_classes_with_names_probabilities_and_pickling(rng):
    x, labels = covariances(rng, 90, 3)
    names = np.array(["a", "b", "c"])[labels]
    model = pickle.loads(pickle.dumps(RiemannianLogitBoost(10).fit(x, names)))
    assert_allclose(model.predict_proba(x).sum(1), 1)
    assert (model.classes_[model.predict_proba(x).argmax(1)] == model.predict(x)).all()
    assert model.score(x, names) > 0.95


def test_the_informative_region_is_chosen_and_the_mean_moves(rng):
    x, labels = covariances(rng, 80)
    regions = np.stack([naive.random_spd(rng, 80, 4), x], 1)
    first, second = RiemannianLogitBoost(2, ridge=0.1).fit(regions, labels).learners_[0]
    assert first.region == second.region == 1
    assert (
        spd.distance(first.base_point, spd.mean(x))
        < 1e-3
        < spd.distance(first.base_point, second.base_point)
    )


def test_defaults_stop_early_and_hold_back_on_noise(rng):
    x, labels = covariances(rng, 120, 3)
    clear, noisy = (RiemannianLogitBoost().fit(x, y) for y in (labels, rng.permutation(labels)))
    assert noisy.n_iter_ <= 2 < clear.n_iter_ == len(clear.learners_[0]) <= 12
    assert noisy.ridge_ > clear.ridge_
    assert abs(noisy.predict_proba(x) - 1 / 3).max() < 0.15


def test_a_rehearsal_follows_the_booster_while_the_weights_are_even(rng):
    x, labels = covariances(rng, 60, 3)
    vectors, members = TangentSpace().fit_transform(x), np.eye(3)[labels].T
    first = next(_probabilities([vectors], members, np.ones((1, 60)), [0.3], 0.5))
    model = RiemannianLogitBoost(1, ridge=0.3).fit(x, labels)
    assert_allclose(first[0, 0].T, model.predict_proba(x), atol=1e-3)


def test_a_weight_equals_repeating_the_sample(rng):
    (x, labels), counts = covariances(rng, 40), rng.integers(0, 3, 40)
    weighted = RiemannianLogitBoost(4).fit(x, labels, counts)
    repeated = RiemannianLogitBoost(4).fit(x.repeat(counts, 0), labels.repeat(counts))
    assert_allclose(weighted.decision_function(x), repeated.decision_function(x), atol=1e-3)


@pytest.mark.parametrize("manifold", ["sphere", "grassmann"])
def test_other_manifolds(manifold, rng):
    labels = np.arange(120) % 2
    noisy = (
        np.eye(6)[:, :2] + rng.normal(0, 0.15, (120, 6, 2)) + 0.6 * np.eye(6)[labels + 2][..., None]
    )
    x = np.linalg.qr(noisy)[0]
    x = x[..., 0] if manifold == "sphere" else x
    model = RiemannianLogitBoost(5, manifold=manifold).fit(x[:60], labels[:60])
    assert model.score(x[60:], labels[60:]) > 0.9


@pytest.mark.parametrize(
    ("steps", "grid"),
    [
        ([RiemannianLogitBoost()], {"riemannianlogitboost__n_estimators": [2, 4]}),
        ([ManifoldMKL()], {"manifoldmkl__lam": [0, 1]}),
        ([TangentSpace(), LogisticRegression()], {"tangentspace__base": ["mean", "identity"]}),
    ],
)
def test_estimators_work_in_a_grid_search_after_pyriemann(steps, grid, rng):
    search = GridSearchCV(make_pipeline(Covariances(), *steps), grid, cv=2, error_score="raise")
    assert search.fit(*signals(rng, 40)).best_score_ > 0.9


def test_tangent_space_centres_each_region_and_inverts(rng):
    x, weights = naive.random_spd(rng, 30, 3).reshape(10, 3, 3, 3), rng.random(10)
    space = TangentSpace().fit(x, sample_weight=weights)
    assert_allclose(weights @ space.transform(x), np.zeros(18), atol=1e-9)
    assert_allclose(space.inverse_transform(space.transform(x)), x, atol=1e-10)


@pytest.mark.parametrize("model", [RiemannianLogitBoost(2), ManifoldMKL()])
def test_bad_input_is_refused(model, rng):
    x, labels = covariances(rng, 20)
    with pytest.raises(ValueError, match="one class"):
        model.fit(x, labels * 0)
    with pytest.raises(ValueError, match="fitted on"):
        model.fit(x, labels).predict(x[:, :3, :3])
    x[3, 0, 0] = np.nan
    with pytest.raises(ValueError, match=r"X\[3\].*NaN"):
        model.fit(x, labels)
