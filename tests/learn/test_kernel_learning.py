import cvxpy as cp
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from rcov import ManifoldMKL, grassmann, spd
from rcov.learn.base_kernels import BaseKernel, Products, base_kernels
from rcov.learn.baselines import discriminant_analysis, partial_least_squares
from rcov.learn.estimators import one_against_rest
from rcov.learn.kernel_learning import Objective, learn_weights
from rcov.learn.set_geometry import Covariance, LowRank, Tabulated
from rcov.learn.spaces import Subspaces
from rcov.learn.svm import fit_machines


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
    weights, history, _ = learn_weights(objective, tolerance=1e-9)
    assert_allclose(history[-1], best, rtol=1e-4)
    assert_allclose(weights, mu.value, atol=5e-3)


@pytest.mark.parametrize(("n", "C"), [(5, 1.0), (48, 0.01), (70, 3.0), (200, 100.0)])
def test_the_solver_finds_libsvms_optimum_from_any_start(n, C, rng):
    x, signs = rng.normal(size=(n, 6)), np.where(np.arange(n) % 3, -1.0, 1.0)
    x[:, 0] += signs
    x[-1] = x[0]  # a pair with no curvature
    kernel = x @ x.T + np.exp(-((x[:, None] - x) ** 2).sum(-1) / 4)
    svm = SVC(C=C, kernel="precomputed", tol=1e-9).fit(kernel, signs)
    start = fit_machines(np.eye(n), signs[None], C / 2, 1e-3).coefficients
    for begin in (0.0, start):
        (a,), (intercept,), (outputs,) = fit_machines(kernel, signs[None], C, 1e-9, begin)
        assert_allclose(outputs, kernel @ a + intercept, atol=1e-8)
        assert_allclose(outputs, svm.decision_function(kernel), atol=2e-3)
        assert abs(a.sum()) < 1e-9 and (a * signs).min() >= 0 and abs(a).max() <= C


@pytest.mark.parametrize(("n", "most"), [(30, None), (300, 32)])
def test_predictions_are_libsvms_on_the_learned_kernel(n, most, rng):
    x, labels = naive.random_spd(rng, n + 20, 3) * 1e3, np.arange(n) % 2
    model = ManifoldMKL(C=10, base="identity", max_samples=most).fit(x[:n], labels)
    logs = naive.function(x, np.log).reshape(len(x), -1)
    products = Products(logs @ logs.T, *[(logs**2).sum(1)] * 2)
    kernel = sum(w * k(products) for w, k in zip(model.model_.weights, model.kernels_))
    svm = SVC(C=model.C, kernel="precomputed", tol=1e-6).fit(kernel[:n, :n], labels)
    assert_allclose(
        model.decision_function(x[n:]), svm.decision_function(kernel[n:, :n]), atol=2e-2
    )
    assert len(set(model.support_) ^ set(svm.support_)) <= n // 50
    assert (model.kernel_weights_ >= 0).all()


@pytest.mark.parametrize("lam", [0, 0.1, 10, 1000])
def test_the_history_holds_only_steps_that_were_accepted(lam, rng):
    model = ManifoldMKL(lam).fit(naive.random_spd(rng, 40, 4), np.arange(40) % 3)
    assert model.n_iter_ == len(model.objective_history_) - 1
    assert np.diff(model.objective_history_).max() <= 1e-9


def test_simple_mkl_as_published_sums_kernels_of_unit_diagonal(rng):
    x = naive.random_spd(rng, 30, 3)
    model = ManifoldMKL(0, scaling="diagonal").fit(x, np.arange(30) % 2)
    products = model.spaces_[0].products(*model.embedded_ * 2)
    assert_allclose([kernel(products).diagonal() for kernel in model.kernels_], 1)
    assert_allclose(model.model_.weights.sum(), 1)


def test_the_weight_goes_to_the_descriptor_that_tells_the_classes_apart(rng):
    labels = np.arange(80) % 2
    useful = naive.random_spd(rng, 80, 3, 0.3) * (1 + 2 * labels)[:, None, None]
    noise, spans = naive.random_spd(rng, 80, 3), np.linalg.qr(rng.normal(size=(80, 5, 2)))[0]
    for x in (np.stack([noise, useful], 1), list(zip(spans, useful))):
        model = ManifoldMKL(0).fit(x[:50], labels[:50])
        assert model.kernel_weights_[10:].sum() > 0.8
        assert model.kernel_names_[10] == "rbf 0.125 of 1"
        assert model.score(x[50:], labels[50:]) > 0.95
    with pytest.raises(ValueError, match="1 descriptors, but the model was fitted on 2"):
        model.predict(useful)


def test_the_penalty_is_low_on_noisy_labels_and_high_on_a_fine_pattern(rng):
    logs = rng.uniform(0, 1, (240, 2))
    x, noisy = np.exp(logs)[..., None] * np.eye(2), logs[:, 0] + rng.normal(0, 0.3, 240) > 0.5
    assert (
        ManifoldMKL().fit(x, noisy).C_ <= 10 < ManifoldMKL().fit(x, np.sin(7 * logs).prod(1) > 0).C_
    )


def test_a_table_gives_what_its_space_does_and_so_the_same_model(rng):
    x, labels = np.linalg.qr(rng.normal(size=(30, 7, 2)))[0], np.arange(20) % 2
    table, indices = Tabulated(Subspaces(), x), np.arange(30)
    assert_allclose(
        table.squared_distances(indices[3:], indices[:5]),
        grassmann.distance(x[3:, None], x[:5]) ** 2,
    )
    direct, indexed = (
        ManifoldMKL(C=1, manifold=space).fit(each[:20], labels).decision_function(each[20:])
        for space, each in (("grassmann", x), (table, indices))
    )
    assert_allclose(direct, indexed, atol=1e-6)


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
    points = np.array([Covariance.of(each) for each in sets])
    products = LowRank().products(points, points)
    assert_allclose([products.cross[0, 1], LowRank().squared_distances(points)[0, 1]], expected)
    assert_allclose(products.left, products.cross.diagonal())


def test_the_projection_kernels_are_the_posters(rng):
    a, b = np.linalg.qr(rng.normal(size=(2, 9, 3)))[0]
    products = Subspaces().products(a[None], b[None])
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


def test_discriminant_analysis_does_not_send_new_points_to_the_most_central_class(rng):
    labels = np.arange(150) % 15
    centres = rng.normal(size=(15, 2000)) * np.linspace(0.25, 0.6, 15)[:, None]
    x = rng.normal(size=(150, 2000)) * np.linspace(0.7, 1.5, 15)[labels, None] + centres[labels]
    guesses = discriminant_analysis(x[:45] @ x[:45].T, x[45:] @ x[:45].T, labels[:45])
    assert (guesses == labels[45:]).mean(1)[0] > 0.95
