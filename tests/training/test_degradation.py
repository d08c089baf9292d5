import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rcov.datasets.benchmark import backgrounds
from rcov.descriptors.feature_maps import paper
from rcov.descriptors.images import to_planes
from rcov.descriptors.tables import Layout
from rcov.training.augmentation import positive_patches
from rcov.training.degradation import degraded, maybe_degraded
from rcov.training.mining import NegativePool
from rcov.training.settings import Augmentation, Mining


@pytest.mark.parametrize("colour", [False, True])
def test_each_fault_has_its_stated_strength(colour, rng):
    flat = to_planes(np.full((200, 200, 3), (160, 120, 80), np.uint8), colour)
    assert_array_equal(degraded(flat, rng), flat)
    assert_allclose(degraded(flat, rng, brightness=0.25), flat / 4, atol=1)
    assert_allclose(degraded(flat, rng, sigma=5).std((1, 2)), 5, atol=0.2)
    busy = to_planes(rng.integers(0, 256, (64, 64, 3), np.uint8), colour)
    assert degraded(busy, rng, blur=1).std() < busy.std() / 2
    errors = [abs(degraded(busy, rng, quality=q)[0] - busy[0].astype(int)).mean() for q in (20, 90)]
    assert errors[0] > 2 * errors[1] > 0


def test_a_share_of_images_lose_their_colour(rng):
    planes = to_planes(np.full((16, 16, 3), (200, 100, 0), np.uint8), True)
    greys = [np.ptp(maybe_degraded(planes, 0.3, rng)[:, 0, 0]) < 3 for _ in range(500)]
    assert np.mean(greys) == pytest.approx(0.3, abs=0.06)


def test_objects_and_backgrounds_of_every_scale_get_the_same_noise(rng):
    layout, flat = Layout(16, 16, 4, (paper,)), np.full((1, 64, 64), 128, np.uint8)
    people = positive_patches([flat] * 600, layout, Augmentation(degraded=0.5), 0)
    mining = Mining(stride=16, first_scale=2, scale_step=1.5, mirror=False)
    pool = NegativePool(backgrounds([flat] * 400), layout, mining, (0, 0, 16, 16), 0.5)
    ours, theirs = (each.std((1, 2, 3)).mean() for each in (people, pool.sample(10**4, rng)))
    assert ours > 0.7 and theirs == pytest.approx(ours, rel=0.25)
