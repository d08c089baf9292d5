import naive
import numpy as np
import pytest
from PIL import Image
from pyriemann.geometry.mean import mean_riemann

from rcov.descriptors.tables import Layout, Subwindow, Windows, subwindow_pool
from rcov.detect.pyramid import resize
from rcov.kernels import tangent
from rcov.kernels.cholesky import cholesky_vectors
from rcov.learn.weak import padded

JITTER = 2e-3


@pytest.fixture(scope="module")
def patches(synthetic):
    rng, shape = np.random.default_rng(1), (130, 66)
    y, x = np.indices(shape)
    photo = synthetic.train.positives[0][15:145, 15:81]
    awkward = [
        np.full(shape, 77),  # flat
        (photo * 4.0 - 300).clip(0, 255),  # saturated
        (x // 2 + y // 2) % 2 * 255,  # the largest gradients, everywhere
        (x // 5) % 2 * 200,  # no vertical change: singular
        np.where((x == 30) & (y == 60), 255, 0),  # one bright pixel
        rng.integers(0, 256, shape),
    ]
    return np.array([photo, *awkward], np.uint8)


@pytest.mark.parametrize("cell", [1, 2, 4, 8])
def test_covariances_match_float64_within_one_percent_of_their_scale(patches, cell, rng):
    layout = Layout(128, 64, cell, ("paper",))
    windows = layout.tabulate(patches)
    for row in [*rng.choice(subwindow_pool(layout), 8), (0, 0, 0, *layout.cells)]:
        found = naive.full(windows.describe(Subwindow(*row), JITTER)[:36].T)
        for patch, ours in zip(patches, found):
            exact = naive.normalised_covariance(patch, np.array(row[1:]) * cell, JITTER)
            scale = np.sqrt(exact.diagonal()).clip(0.3)
            assert abs((ours - exact) / scale / scale[:, None]).max() < 1e-2
            assert np.linalg.eigvalsh(ours)[0] > JITTER / 2


@pytest.mark.parametrize("features", ["paper", "oriented", "texture", "hog"])
def test_a_window_has_the_same_descriptor_in_a_photo_as_in_a_patch(features, rng):
    image, layout = rng.integers(0, 256, (700, 700), np.uint8), Layout(128, 64, 4, (features,))
    subwindow, (top, left) = Subwindow(0, 3, 2, 20, 13), (560, 620)
    alone = layout.tabulate(layout.patch(image, top, left)[None]).describe(subwindow, JITTER).copy()
    table = layout.tabulate_area(image, 0, 0, image.shape)  # its integrals wrap many times
    offset = top // 4 * table.row_stride + left // 4 * table.column_stride
    positions = np.repeat(np.array([[offset], [top], [left], [0]], np.int32), 16, 1)
    inside = Windows(layout, table, positions, 1).describe(subwindow, JITTER)
    np.testing.assert_array_equal(inside[:36, 0], alone[:36, 0])


def test_hog_matches_float64_within_1e_3(patches):
    found = (
        Layout(128, 64, 2, ("hog",)).tabulate(patches).describe(Subwindow(0, 20, 5, 41, 24), 0.0)
    )
    exact = [naive.hog(patch, (40, 60, 82), (10, 28, 48)) for patch in patches]
    np.testing.assert_allclose(found[:36, : len(patches)].T, exact, atol=1e-3)


@pytest.mark.parametrize(("spread", "tolerance"), [(0, 2e-3), (2, 2e-3), (4, 2e-3), (5.5, 2e-2)])
def test_tangent_vectors_match_eigendecomposition(spread, tolerance, rng):
    matrices = naive.random_spd(rng, 64, 8, spread)
    whitener = np.linalg.inv(np.linalg.cholesky(naive.random_spd(rng, 1, 8, 0.5)[0]))
    columns = padded(naive.upper(matrices).T)
    tangent.tangent_vectors(columns, 64, whitener.astype(np.float32), columns)
    exact = naive.upper(naive.function(whitener @ matrices @ whitener.T, np.log), 2**0.5)
    np.testing.assert_allclose(columns.T, exact, atol=tolerance)


def test_cholesky_coordinates_match_numpy(rng):
    matrices = naive.random_spd(rng, 32, 8)
    exact = (
        2 * np.linalg.cholesky(matrices, upper=True) / np.sqrt(matrices.diagonal(0, 1, 2))[:, None]
    )
    exact[:, range(8), range(8)] = 2 * np.log(np.linalg.cholesky(matrices).diagonal(0, 1, 2))
    cholesky_vectors(columns := padded(naive.upper(matrices).T), 32)
    np.testing.assert_allclose(columns.T, naive.upper(exact), atol=1e-4)


def test_tangent_vectors_of_awkward_patches_match_within_5e_3(patches, rng):
    layout = Layout(128, 64, 2, ("paper",))
    windows = layout.tabulate(patches)
    for row in rng.choice(subwindow_pool(layout), 30):
        columns = windows.describe(Subwindow(*row), JITTER)[:36].copy()
        exact = naive.upper(naive.function(naive.full(columns.T), np.log), 2**0.5)
        tangent.tangent_vectors(columns, 16, np.eye(8, dtype=np.float32), columns)
        np.testing.assert_allclose(columns.T, exact, atol=5e-3)


@pytest.mark.parametrize(("tolerance", "error"), [(0.05, 0.02), (1e-3, 2e-3)])
def test_weighted_mean_matches_pyriemann(tolerance, error, rng):
    matrices, weights = naive.random_spd(rng, 48, 8), rng.random(48)
    columns = padded(naive.upper(matrices).T)
    whitener = tangent.mean_whitener(columns, padded(weights), tolerance, np.empty_like(columns))
    ours = np.linalg.inv(whitener.T.astype(float) @ whitener)
    assert naive.distance(ours, mean_riemann(matrices, sample_weight=weights)) < error


@pytest.mark.parametrize("shape", [(208, 275), (16, 17), (61, 300), (400, 500), (9, 40)])
def test_resizing_matches_pillow_within_one_grey_level(street, shape):
    theirs = Image.fromarray(street).resize(shape[::-1], Image.Resampling.BILINEAR)
    assert abs(resize(street, shape).astype(int) - np.array(theirs)).max() <= 1
