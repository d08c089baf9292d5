import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from rcov import grassmann


@pytest.fixture
def bases(rng):
    return np.linalg.qr(rng.normal(size=(6, 12, 3)))[0]


def test_angles_match_scipy(bases):
    expected = [scipy.linalg.subspace_angles(x, bases[0])[::-1] for x in bases[1:]]
    assert_allclose(grassmann.principal_angles(bases[1:], bases[0]), expected)
    assert grassmann.distance(bases[0], bases[0]) == 0


@pytest.mark.parametrize("angle", [1e-12, 1e-6, 1, np.pi / 2 - 1e-9])
def test_small_and_right_angles_keep_their_digits(angle):
    turned = np.array([[np.cos(angle), 0], [0, 1], [np.sin(angle), 0]])
    assert_allclose(grassmann.principal_angles(np.eye(3)[:, :2], turned), [0, angle], rtol=1e-12)


def test_log_and_exp_invert_each_other_whatever_the_basis(bases, rng):
    velocity = grassmann.log_map(bases @ np.linalg.qr(rng.normal(size=(3, 3)))[0], bases[0])
    assert_allclose(
        np.linalg.norm(velocity, axis=(1, 2)), grassmann.distance(bases, bases[0]), atol=1e-12
    )
    assert grassmann.distance(grassmann.exp_map(velocity, bases[0]), bases).max() < 1e-12


def test_the_mean_of_two_lies_between_them(bases):
    between = grassmann.exp_map(0.25 * grassmann.log_map(bases[1], bases[0]), bases[0])
    assert grassmann.distance(grassmann.mean(bases[:2], [3, 1]), between) < 1e-8


def test_subspace_recovers_a_span_and_bad_input_is_refused(bases, rng):
    samples = rng.normal(size=(9, 3)) @ bases[0].T
    assert grassmann.distance(grassmann.subspace(samples, 3), bases[0]) < 1e-12
    with pytest.raises(ValueError, match="do not span"):
        grassmann.subspace(samples, 4)
    with pytest.raises(ValueError, match="orthonormal"):
        grassmann.distance(2 * bases[0], bases[1])
