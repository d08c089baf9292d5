import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose

from rcov import region_covariances, spd


@pytest.mark.parametrize("count", [1, 200])
def test_covariances_are_equation_24(street, count, rng):
    corners = rng.integers(0, 120, (count, 2))
    boxes = np.hstack([corners, corners + rng.integers(2, 130, (count, 2))])
    boxes[0], planes = (0, 0, 330, 250), naive.features(street)
    expected = [naive.covariance(planes[y1:y2, x1:x2]) for x1, y1, x2, y2 in boxes]
    assert_allclose(region_covariances(street, boxes, jitter=0), expected, atol=1e-7)


def test_colour_and_own_features_and_normalisation(rng):
    image = rng.integers(0, 256, (40, 30, 3), np.uint8)
    expected = naive.covariance(image[5:30, 2:20])
    assert_allclose(region_covariances(image, [2, 5, 20, 30], "colour")[2:5, 2:5], expected)
    assert_allclose(region_covariances(image + 1e9, [2, 5, 20, 30], None), expected, rtol=1e-6)
    whole = [0, 0, 30, 40]
    assert_allclose(region_covariances(image, whole, window=whole).diagonal(), 1)


def test_a_flat_region_is_definite_and_a_stray_box_is_named():
    flat = np.zeros((20, 20), np.uint8)
    assert np.isfinite(spd.logm(region_covariances(flat, [[0, 0, 9, 9]]))).all()
    assert region_covariances(flat, []).shape == (0, 8, 8)
    with pytest.raises(ValueError, match=r"boxes\[1\]"):
        region_covariances(flat, [[0, 0, 9, 9], [5, 5, 21, 9]])
