import cvxpy as cp
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from rcov import ManifoldMKL, spd
from rcov.learn.base_kernels import BaseKernel, Products, base_kernels
from rcov.learn.baselines import discriminant_analysis, partial_least_squares
from rcov.learn.estimators import one_against_rest
from rcov.learn.kernel_learning import Objective, learn_kernel
from rcov.learn.set_geometry import Covariance, Subspace


def problem(rng, n=18, classes=3, lam=2.0):
    x, labels = naive.random_spd(rng, n, 3), np.arange(n) % classes
    logs = spd.logm(x).reshape(n, -1)
    products = Products(logs @ logs.T, *[(logs**2).sum(1)] * 2)
    kernels = np.array([kernel(products) for kernel in base_kernels(products, (0.5, 4), (1, 2))])
    return Objective(
        kernels, spd.pairwise_distances(x) ** 2, one_against_rest(labels), 3.0, lam, 1e-9
    )


def test_the_gradient_agrees_with_finite_differences(rng):
    objective, mu = problem(rng), np.array([0.2, 0.5, 0.1, 0.3])
    slopes = [(objective(mu + h)[0] - objective(mu - h)[0]) / 2e-3 for h in 1e-3 * np.eye(4)]
    assert_allclose(objective(mu)[1], slopes, atol=1e-3)


@pytest.mark.parametrize(("classes", "lam"), [(2, 2.0), (3, 20.0), (2, 0.0)])
def test_the_optimum_agrees_with_a_convex_solver_on_the_primal(classes, lam, rng):
    objective = problem(rng, classes=classes, lam=lam)
    kernels, pairs = objective.kernels, np.triu_indices(18, 1)
    roots = [naive.function(kernel, lambda v: np.sqrt(v.clip(0))) for kernel in kernels]
    mu, risk = cp.Variable(4, nonneg=True), 0
    for signs in objective.signs:
        w = [cp.Variable(18) for _ in roots]
        outputs = sum(root @ each for root, each in zip(roots, w)) + cp.Variable()
        risk += sum(cp.quad_over_lin(w[m], mu[m]) for m in range(4)) / 2
        risk += objective.C * cp.sum(cp.pos(1 - cp.multiply(signs, outputs)))
    induced = np.array([(k.diagonal()[:, None] + k.diagonal() - 2 * k)[pairs] for k in kernels]).T
    true = objective.squared_distances[pairs] / objective.squared_distances[pairs].mean()
    cost = risk / objective.signs.size + lam * cp.sum_squares(induced @ mu - true) / (true @ true)
    best = cp.Problem(cp.Minimize(cost), [] if lam else [cp.sum(mu) == 1]).solve(cp.CLARABEL)
    model = learn_kernel(objective, tolerance=1e-9)
    assert_allclose(model.history[-1], best, rtol=1e-4)
    assert_allclose(model.shares, mu.value, atol=5e-3)


def test_predictions_are_libsvms_on_the_learned_kernel(rng):
    x, labels = naive.random_spd(rng, 50, 3) * 1e3, np.arange(30) % 2
    model = ManifoldMKL().fit(x[:30], labels)
    logs = naive.function(x, np.log).reshape(50, -1)
    products = Products(logs @ logs.T, *[(logs**2).sum(1)] * 2)
    kernel = sum(w * k(products) for w, k in zip(model.model_.weights, model.kernels_))
    svm = SVC(C=model.C, kernel="precomputed", tol=1e-6).fit(kernel[:30, :30], labels)
    assert_allclose(
        model.decision_function(x[30:]), svm.decision_function(kernel[30:, :30]), atol=2e-2
    )
    assert (model.kernel_weights_ >= 0).all()
    assert model.objective_history_[-1] < model.objective_history_[0]


def test_subspaces_are_classified_and_a_short_run_warns(rng):
    labels = np.arange(60) % 3
    x = np.linalg.qr(rng.normal(size=(3, 10, 2))[labels] + rng.normal(0, 0.4, (60, 10, 2)))[0]
    assert ManifoldMKL().fit(x[:30], labels[:30]).score(x[30:], labels[30:]) > 0.9
    with pytest.warns(ConvergenceWarning):
        ManifoldMKL(max_iter=1).fit(x, labels)


def test_kernels_too_large_for_memory_are_refused_with_their_size():
    with pytest.raises(ValueError, match=r"500,000 x 500,000 need .* GB"):
        ManifoldMKL().fit(np.ones((500_000, 1, 1)), np.arange(500_000) % 2)


@pytest.mark.parametrize("views", [(5, 8), (25, 40)])
def test_low_rank_covariances_compare_as_dense_ones(views, rng):
    sets = [rng.normal(size=(n, 20)) * n for n in views]
    a, b = (np.cov(s.T) + 1e-3 * np.trace(np.cov(s.T)) * np.eye(20) for s in sets)
    expected = (
        np.vdot(naive.function(a, np.log), naive.function(b, np.log)),
        naive.distance(a, b) ** 2,
    )
    assert_allclose(Covariance.of(sets[0]).compare(Covariance.of(sets[1])), expected)


def test_the_projection_kernels_are_the_posters(rng):
    a, b = np.linalg.qr(rng.normal(size=(2, 9, 3)))[0]
    products = Products(
        np.array([[Subspace(a).compare(Subspace(b))[0]]]), np.array([3]), np.array([3])
    )
    assert_allclose(
        BaseKernel(0.3)(products), np.exp(-0.3 * np.linalg.norm(a @ a.T - b @ b.T) ** 2)
    )
    assert_allclose(BaseKernel(0.3, 2)(products), (0.3 * np.linalg.norm(a.T @ b) ** 2) ** 2)


def test_baselines_on_a_linear_kernel(rng):
    labels = np.arange(200) % 3
    x = rng.normal(size=(200, 12)) + 3 * np.eye(12)[labels]
    kernels = x[:40] @ x[:40].T, x[40:] @ x[:40].T, labels[:40]
    theirs = (
        PLSRegression(4, scale=False, tol=1e-12).fit(x[:40], np.eye(3)[labels[:40]]).predict(x[40:])
    )
    assert (partial_least_squares(*kernels)[2] == theirs.argmax(1)).all()
    assert (discriminant_analysis(*kernels) == labels[40:]).mean() > 0.85
