import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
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


@pytest.mark.parametrize(("n", "d"), [(1, 3), (37, 1), (37, 4), (18, 14), (3, 40)])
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
