import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.classification import MDM
from pyriemann.geometry.mean import mean_logeuclid, mean_riemann

from rcov import spd

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("d", [1, 2, 3, 8, 20])
def test_means_match_pyriemann(d, rng):
    x, w = naive.random_spd(rng, 30, d, 1), rng.random(30)
    assert_allclose(spd.mean(x, w), mean_riemann(x, sample_weight=w, tol=1e-12), atol=1e-8)
    assert_allclose(spd.log_euclidean_mean(x, w), mean_logeuclid(x, sample_weight=w), atol=1e-12)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_mean_follows_congruence_scale_and_weights(scale, rng):
    x, a = naive.random_spd(rng, 12, 5), rng.normal(size=(5, 5))
    mean = spd.mean(x)
    assert_allclose(spd.mean(scale * a @ x @ a.T) / scale, a @ mean @ a.T, rtol=1e-8)
    assert_allclose(np.linalg.slogdet(mean)[1], np.linalg.slogdet(x)[1].mean(), atol=1e-12)
    assert_allclose(spd.mean(x, [1, 3] + [0] * 10), spd.geodesic(x[0], x[1], 0.75), atol=1e-10)


@pytest.mark.parametrize(
    ("n", "d", "spread"), [(2, 3, 8), (3, 2, 12), (5, 8, 10), (50, 6, 13), (4, 30, 8)]
)
def test_the_mean_converges_on_widely_spread_data(n, d, spread, rng):
    x = naive.random_spd(rng, n, d, spread)
    assert abs(spd.tangent_vectors(x, spd.mean(x)).mean(0)).max() < 1e-5


def test_the_mean_warns_when_cut_short_and_refuses_bad_weights(rng):
    x = naive.random_spd(rng, 5, 4)
    with pytest.warns(RuntimeWarning, match="not converged"):
        spd.mean(x, max_iter=1)
    for weights in ([1, 2], [0] * 5, [1, 1, 1, 1, -1]):
        with pytest.raises(ValueError, match="weights"):
            spd.mean(x, weights)


@pytest.mark.parametrize(("n", "d"), [(1, 3), (37, 1), (37, 4), (18, 14), (50, 13), (3, 40)])
def test_pairwise_distances_are_symmetric_with_a_zero_diagonal(n, d, rng):
    x, y = naive.random_spd(rng, n, d), naive.random_spd(rng, 5, d)
    assert_allclose(spd.pairwise_distances(x, y), [[naive.distance(a, b) for b in y] for a in x])
    within = spd.pairwise_distances(x)
    assert_allclose(within, spd.pairwise_distances(x, x.copy()))
    assert_array_equal(within, within.T)
    assert_array_equal(within.diagonal(), 0)


def test_distances_between_ill_conditioned_matrices_are_finite_and_symmetric(rng):
    x = naive.random_spd(rng, 20, 4, 13.5)
    both = spd.pairwise_distances(x, x.copy())
    assert_allclose(both, both.T, rtol=1e-3)


def test_tangent_error_is_equation_18_and_vanishes_on_a_geodesic(rng):
    x, w = naive.random_spd(rng, 7, 3), rng.random(7)
    v = spd.tangent_vectors(x, x[0])
    terms = [
        [(naive.distance(a, b) - np.linalg.norm(p - q)) ** 2 for b, q in zip(x, v)]
        for a, p in zip(x, v)
    ]
    assert_allclose(spd.tangent_error(x, x[0]), np.sum(terms))
    assert_allclose(spd.tangent_error(x, x[0], w), w @ terms @ w)
    line = np.array([spd.geodesic(x[0], x[1], t) for t in (-1, 0, 0.4, 2)])
    assert spd.tangent_error(line, spd.mean(line)) < 1e-18


@pytest.mark.parametrize("mean", [spd.mean, spd.log_euclidean_mean])
@pytest.mark.parametrize(("n", "d"), [(1, 3), (7, 2), (20, 5)])
def test_many_sets_give_what_each_does_alone(mean, n, d, rng):
    x = np.array([naive.random_spd(rng, n, d, spread) for spread in (0.1, 1, 2, 3, 5, 8)])
    for weights in (np.tile(rng.random(n), (6, 1)), rng.random((6, n))):
        alone = np.array([mean(*each) for each in zip(x, weights)])
        together = mean(x.reshape(2, 3, n, d, d), weights.reshape(2, 3, n))
        assert spd.distance(together.reshape(x[:, 0].shape), alone).max() < 1e-8
    assert mean(x[:0]).shape == (0, d, d)
    x[4, 0] *= -1
    with pytest.raises(ValueError, match=r"X\[4, 0\]"):
        mean(x)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_geodesic_takes_many_times(kind, rng):
    x, times = naive.random_spd(rng, 3, 5).astype(kind), np.array([-1, 0, 0.3, 1, 2])
    path = spd.geodesic(x[0], x[1:], times[:, None])
    assert path.dtype == kind
    expected = [spd.geodesic(x[0], x[1:], t) for t in times]
    assert_allclose(path, expected, atol=300 * np.finfo(kind).eps * abs(path).max())


@pytest.mark.parametrize(("n", "d"), [(40, 4), (40, 17), (1, 17), (2, 150)])
@pytest.mark.parametrize("condition", [1.001, 30, 1e4, 1e6])
def test_logarithms_are_as_accurate_as_rounding_allows(n, d, condition, rng):
    turns = np.linalg.qr(rng.normal(size=(n, d, d)))[0]
    logs = rng.uniform(0, np.log(condition), (n, 1, d))
    found = spd.logm((turns * np.exp(logs)) @ turns.mT)
    assert abs(found - (turns * logs) @ turns.mT).max() < 2e-14 + 2e-15 * condition
    assert_array_equal(spd.logm(np.broadcast_to(np.eye(d), (n, d, d))), 0)


def test_pyriemanns_classifier_runs_on_these_functions(rng):
    x, y = naive.random_spd(rng, 40, 6), np.arange(40) % 2
    metric = {
        "mean": lambda X, sample_weight: spd.mean(X, sample_weight),
        "distance": lambda A, B, squared: spd.distance(A, B) ** (1 + squared),
    }
    assert_allclose(MDM(metric).fit(x, y).transform(x), MDM().fit(x, y).transform(x), atol=1e-7)
