"""Every public function against `exact`, when ill-conditioned and in very different units."""

import exact
import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rcov import TangentSpace, grassmann, region_covariances, spd

pytestmark = pytest.mark.filterwarnings("error")
UNITS = np.array([1e-8, 1, 1e8, 1e-8, 1e3, 1e8])


def conditioned(rng, condition):
    q = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    x = (q * np.geomspace(1, condition, 6)) @ q.T
    return (x + x.T) / 2


CASES = {  # two matrices, and the tolerance
    "plain": lambda rng: (conditioned(rng, 10), conditioned(rng, 10), 1e-12),
    "condition 1e4": lambda rng: (conditioned(rng, 1e4), conditioned(rng, 1e4), 1e-8),
    "condition 1e8": lambda rng: (conditioned(rng, 1e8), conditioned(rng, 1e8), 1e-7),
    "units": lambda rng: (*naive.random_spd(rng, 2, 6) * np.outer(UNITS, UNITS), 1e-11),
    "units on one side": lambda rng: (
        conditioned(rng, 10) * np.outer(UNITS, UNITS),
        conditioned(rng, 10),
        1e-11,
    ),
    "tiny": lambda rng: (*naive.random_spd(rng, 2, 6) * 1e-200, 1e-11),
    "huge": lambda rng: (*naive.random_spd(rng, 2, 6) * 1e200, 1e-11),
}


@pytest.fixture(params=[(case, seed) for case in CASES for seed in (0, 1)], ids=str)
def case(request):
    name, seed = request.param
    x, y, tolerance = CASES[name](np.random.default_rng(seed))
    return (y, x, tolerance) if seed else (x, y, tolerance)


def assert_close(found, truth, tolerance, units=None):
    """Relative to the largest entry, once each feature is in the units of that matrix."""
    scale = 1 if units is None else np.outer(*[np.sqrt(units.diagonal())] * 2)
    assert abs((found - truth) / scale).max() <= tolerance * abs(truth / scale).max()


def test_matrix_functions(case):
    x, _, tolerance = case
    assert_close(spd.logm(x), logarithm := exact.logm(x), tolerance)
    assert_close(spd.expm(logarithm), exact.expm(logarithm), tolerance)
    for found, power in ((spd.sqrtm(x), 0.5), (spd.invsqrtm(x), -0.5), (spd.powm(x, 0.3), 0.3)):
        assert_close(found, truth := exact.powm(x, power), tolerance, truth)


def test_distances_and_tangent_vectors(case):
    x, y, tolerance = case
    vector = naive.upper(exact.white_log(x, y), 2**0.5)
    assert_close(spd.tangent_vectors(x, y), vector, tolerance)
    table = spd.pairwise_distances([x, y] * 3)
    for found in (spd.distance(x, y), spd.distance(y, x), table[0, 1], table[1, 2]):
        assert_close(found, np.linalg.norm(vector), tolerance)
    flat = np.linalg.norm(exact.logm(x) - exact.logm(y))
    assert_close(spd.log_euclidean_distance(x, y), flat, tolerance)
    assert spd.tangent_error([x, y], y) <= 2 * (tolerance * np.linalg.norm(vector)) ** 2


def test_maps_and_transport(case, rng):
    x, y, tolerance = case
    assert_close(spd.log_map(x, y), exact.log_map(x, y), tolerance, y)
    assert_close(spd.geodesic(x, y, 0.3), between := exact.geodesic(x, y, 0.3), tolerance, between)
    white = naive.random_spd(rng, 1, 6, 0.5)[0]
    point = exact.from_white_log(white, y)
    assert_close(spd.from_tangent_vectors(naive.upper(white, 2**0.5), y), point, tolerance, y)
    velocity = exact.log_map(point, y)
    assert_close(spd.exp_map(velocity, y), exact.exp_map(velocity, y), tolerance, y)
    carried = exact.parallel_transport(velocity, y, x)
    assert_close(spd.parallel_transport(velocity, y, x), carried, 10 * tolerance, x)


def test_means(case):
    x, y, tolerance = case
    truth = exact.geodesic(x, y, 0.75)
    assert_close(spd.mean([x, y], [1, 3]), truth, max(tolerance, 1e-10), truth)
    flat = exact.expm((exact.logm(x) + 3 * exact.logm(y)) / 4)
    assert_close(spd.log_euclidean_mean([x, y], [1, 3]), flat, tolerance)


def test_regularize_leaves_features_in_small_units_their_say(rng):
    signals = rng.normal(size=(2, 16, 40))
    signals[:, :8] -= signals[:, :8].mean(1, keepdims=True)  # an average reference: singular
    plain, scaled = signals, signals * np.repeat([1e-5, 1e-13], 8)[:, None]
    first, second = (spd.distance(*spd.regularize(s @ s.mT)) for s in (plain, scaled))
    assert_allclose(second, first, rtol=1e-7)


@pytest.mark.parametrize("window", [None, [0, 0, 20, 20]])
def test_region_covariances_do_so_too(window, rng):
    planes, boxes = rng.normal(size=(20, 20, 6)), [[0, 0, 9, 9], [4, 5, 20, 20]]
    first, second = (
        spd.distance(*region_covariances(each, boxes, None, window=window))
        for each in (planes, planes * UNITS)
    )
    assert_allclose(second, first)


@pytest.mark.parametrize("weight", [1e308, 5e-324])
def test_weights_of_any_size_count_as_shares(weight, rng):
    x = naive.random_spd(rng, 2, 3)
    assert_allclose(spd.mean(x, [weight, weight]), spd.geodesic(*x))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: spd.logm(x + 0j),
        lambda x: spd.mean(x, [1j, 1]),
        lambda x: spd.powm(x, np.complex128(1j)),
        lambda x: spd.geodesic(*x, 1j),
        lambda x: spd.from_tangent_vectors(np.ones(6) * 1j, x[0]),
        lambda x: spd.tangent_error(x, x[0], distances=np.eye(2) * 1j),
        lambda x: grassmann.subspace(x * 1j, 1),
        lambda x: grassmann.distance(np.eye(3) + 0j, np.eye(3)),
        lambda x: grassmann.exp_map(x[0] * 1j, np.eye(3)),
        lambda x: TangentSpace().fit(x + 0j),
        lambda x: region_covariances(x + 0j, [0, 0, 2, 2], None),
    ],
)
def test_complex_input_is_refused_as_complex(call, rng):
    with pytest.raises(ValueError, match="Complex"):
        call(naive.random_spd(rng, 2, 3))


@pytest.mark.parametrize("angles", [(0.2, 0.7, 1.3), (1e-12, 1e-8, 1e-4), (1e-9, 0.5, 1.5707)])
def test_subspaces_at_tiny_and_nearly_right_angles(angles, rng):
    frame, turn = (np.linalg.qr(rng.normal(size=(n, n)))[0] for n in (8, 3))
    base, velocity = frame[:, :3], (frame[:, 3:6] * angles) @ turn
    x = exact.turned(velocity, base)
    truth = exact.principal_angles(x, base).ravel()
    assert_close(grassmann.exp_map(velocity, base), x, 1e-14)
    assert_allclose(grassmann.principal_angles(x, base), truth, rtol=0, atol=1e-14)
    assert_allclose(grassmann.distance(base, x), np.linalg.norm(truth), rtol=0, atol=1e-14)
    assert_allclose(grassmann.log_map(x, base), velocity, rtol=0, atol=1e-14)
    between = exact.turned(0.75 * velocity, base)
    assert exact.principal_angles(grassmann.mean([base, x], [1, 3]), between).max() < 1e-9


@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_the_nearest_subspace_at_any_scale(scale, rng):
    samples = scale * rng.normal(size=(20, 6)) @ conditioned(rng, 1e8)
    found = grassmann.subspace(samples, 3)
    assert exact.principal_angles(found, exact.subspace(samples, 3)).max() < 1e-11
