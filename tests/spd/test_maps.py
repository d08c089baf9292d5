import exact
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.tangentspace import tangent_space

from rcov import spd

SIZES = [(1, 20), (2, 35), (3, 35), (5, 1), (8, 40), (17, 20), (30, 2), (130, 2)]  # d, n


@pytest.mark.parametrize(("d", "n"), SIZES)
def test_functions_match_eigendecomposition_and_are_exactly_symmetric(d, n, rng):
    x = naive.random_spd(rng, n, d)
    for found, f in [
        (spd.logm(x), np.log),
        (spd.expm(x), np.exp),
        (spd.sqrtm(x), np.sqrt),
        (spd.invsqrtm(x), lambda v: v**-0.5),
        (spd.powm(x, -1.7), lambda v: v**-1.7),
    ]:
        assert_allclose(found, naive.function(x, f), atol=1e-12 * abs(found).max())
        assert_array_equal(found, found.mT)


@pytest.mark.parametrize(("d", "n"), SIZES)
def test_maps_invert_each_other_and_keep_lengths(d, n, rng):
    x, y = naive.random_spd(rng, n, d), naive.random_spd(rng, n, d)
    for base in (y, y[0]):
        vectors, distances = spd.tangent_vectors(x, base), spd.distance(x, base)
        assert_allclose(spd.exp_map(spd.log_map(x, base), base), x, atol=1e-10)
        assert_allclose(spd.from_tangent_vectors(vectors, base), x, atol=1e-10)
        assert_allclose(np.linalg.norm(vectors, axis=-1), distances)
        assert_allclose(spd.distance(spd.geodesic(base, x, 0.3), base), 0.3 * distances)
    assert_allclose(vectors, tangent_space(x, y[0]), atol=1e-11)
    assert_array_equal(spd.distance(x, x.copy()), 0)


@pytest.mark.parametrize("seed", range(5))
def test_distance_is_invariant_to_congruence_and_inversion(seed):
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 14)
    x, y, a = (naive.random_spd(rng, 9, d) for _ in range(3))
    a = a @ np.linalg.qr(rng.normal(size=(d, d)))[0]
    expected = [naive.distance(*pair) for pair in zip(x, y)]
    assert_allclose(spd.distance(y, x), expected)
    assert_allclose(spd.distance(a @ x @ a.mT, a @ y @ a.mT), expected)
    assert_allclose(spd.distance(np.linalg.inv(x), np.linalg.inv(y)), expected)
    assert (spd.log_euclidean_distance(x, y) <= np.add(expected, 1e-12)).all()


def test_transport_carries_a_geodesics_velocity_to_its_end(rng):
    x, y = naive.random_spd(rng, 6, 4), naive.random_spd(rng, 6, 4)
    assert_allclose(spd.parallel_transport(spd.log_map(y, x), x, y), -spd.log_map(x, y), atol=1e-10)


def test_transport_is_exactly_symmetric_whatever_the_memory_order(rng):
    v, x, y = (naive.random_spd(rng, 6, 4).reshape(2, 3, 4, 4).swapaxes(0, 1) for _ in range(3))
    carried = spd.parallel_transport(v, x, y)
    assert_array_equal(carried, carried.mT)


@pytest.mark.parametrize("d", [2, 3, 4, 8])
@pytest.mark.parametrize(("condition", "scale"), [(1, 1), (1e3, 1e30), (1e8, 1e-30), (1e12, 1)])
def test_error_is_within_1e_11_or_ten_times_lapacks(d, condition, scale, rng):
    q = np.linalg.qr(rng.normal(size=(8, d, d)))[0]
    x = (q * np.geomspace(1, condition, d) * scale) @ q.mT
    x = (x + x.mT) / 2
    truth = np.array([exact.logm(each) for each in x])
    assert abs(spd.logm(x) - truth).max() <= max(
        1e-11, 10 * abs(naive.function(x, np.log) - truth).max()
    )


@pytest.mark.parametrize("gap", [0, 1e-15, 1e-8, 1e-3])
@pytest.mark.parametrize("values", [(1, 1), (1, 1, 1), (1, 1, 5), (1, 5, 5), (1, 1, 3, 3, 3, 7)])
def test_repeated_eigenvalues_stay_accurate(values, gap, rng):
    spectrum = values + gap * rng.random((200, 1, len(values)))
    q = np.linalg.qr(rng.normal(size=(200, len(values), len(values))))[0]
    q[:50] = np.eye(len(values))[rng.permutation(len(values))]
    assert_allclose(spd.logm((q * spectrum) @ q.mT), (q * np.log(spectrum)) @ q.mT, atol=5e-14)


def test_block_diagonal_and_zero_matrices_mix_with_others(rng):
    x = naive.random_spd(rng, 32, 7)
    for index, cut in enumerate(rng.integers(1, 7, 20)):
        x[index, :cut, cut:] = x[index, cut:, :cut] = 0
    assert_allclose(spd.logm(x), naive.function(x, np.log), atol=1e-13)
    assert_array_equal(spd.expm(np.zeros((4, 4))), np.eye(4))


def test_features_in_very_different_units_are_accepted(rng):
    x, y = naive.random_spd(rng, 2, 4)
    units = np.outer(*[[1e-13, 1e-5, 1, 1e-13]] * 2)
    assert_allclose(spd.distance(x * units, y * units), naive.distance(x, y))
    assert_allclose(np.trace(spd.logm(x * units)), np.linalg.slogdet(x * units)[1], rtol=1e-4)


def test_shapes_broadcast_and_float32_is_kept(rng):
    x, y = naive.random_spd(rng, 3, 4), naive.random_spd(rng, 5, 4)
    assert_allclose(spd.distance(x[:, None], y), spd.pairwise_distances(x, y))
    assert spd.tangent_vectors(x[0], y).shape == (5, 10)
    assert spd.logm(x[:0]).shape == (0, 4, 4)
    assert spd.log_map(x.astype(np.float32), y[0].astype(np.float32)).dtype == np.float32
    assert isinstance(spd.distance([[4]], [[1]]), float)
    assert x.flags.writeable


def spoiled(x, fault):
    x, d = x.copy(), x.shape[-1]
    if fault == "singular":
        factor = np.random.default_rng(1).normal(size=(d, d - 1))
        x[7] = factor @ factor.T
    else:
        where, value = {
            "finite": ((0, 1), np.nan),
            "symmetric": ((1, 0), 30),
            "negative": ((0, 0), -1),
        }[fault]
        x[7][where] = value
    return x


@pytest.mark.parametrize("fault", ["finite", "symmetric", "negative", "singular"])
@pytest.mark.parametrize(("d", "dtype"), [(2, float), (6, float), (6, np.float32), (130, float)])
def test_a_bad_matrix_is_named_with_its_fault(fault, d, dtype, rng):
    good = naive.random_spd(rng, 9, d).astype(dtype)
    x = spoiled(good, fault)
    for call in (
        spd.logm,
        spd.mean,
        spd.pairwise_distances,
        lambda x: spd.tangent_vectors(x, good[0]),
    ):
        with pytest.raises(ValueError, match=rf"X\[7\] .*{fault}"):
            call(x)
    with pytest.raises(ValueError, match=rf"base\[7\] .*{fault}"):
        spd.log_map(good, x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_regularize_mends_singular_and_zero_matrices(dtype, rng):
    x = spoiled(naive.random_spd(rng, 9, 6), "singular").astype(dtype)
    x[0] = 0
    assert np.isfinite(spd.logm(spd.regularize(x))).all()


def test_overflow_and_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="overflows"):
        spd.expm([[800.0]])
    with pytest.raises(ValueError, match="shape"):
        spd.logm(np.ones((2, 3)))
    with pytest.raises(ValueError, match="2x2"):
        spd.distance(np.eye(2), np.eye(3))
