from dataclasses import replace

import naive
import numpy as np
import pytest
from PIL import Image
from pyriemann.geometry.mean import mean_riemann

from rcov.descriptors.charts import CHARTS, mean_tangent
from rcov.descriptors.coordinates import Chart
from rcov.descriptors.encoding import Points
from rcov.descriptors.feature_maps import FEATURE_MAPS, hog, paper
from rcov.descriptors.images import to_planes
from rcov.descriptors.tables import Layout, subwindow_pool
from rcov.kernels.columns import padded
from rcov.kernels.resample import resize

JITTER = 2e-3


@pytest.fixture(scope="module")
def patches(synthetic):
    rng, shape = np.random.default_rng(1), (130, 66)
    y, x = np.indices(shape)
    photo = synthetic.train.positives[0][0, 15:145, 15:81]
    awkward = [
        np.full(shape, 77),  # flat
        (photo * 4.0 - 300).clip(0, 255),  # saturated
        (x // 2 + y // 2) % 2 * 255,  # the largest gradients, everywhere
        (x // 5) % 2 * 200,  # no vertical change: singular
        np.where((x == 30) & (y == 60), 255, 0),  # one bright pixel
        rng.integers(0, 256, shape),
    ]
    greys = np.array([photo, *awkward], np.uint8)
    return np.stack([greys, greys[::-1], 255 - greys, greys // 2], 1)  # with made-up colours


def tabulated(patches, features=paper, cell=2):
    layout = Layout(128, 64, cell, (features,))
    return layout, layout.tables.of_patches(np.array([*map(layout.centred_patch, patches)]))


def charted(chart, matrices, base):
    columns = padded(naive.upper(matrices).T)
    return Points(columns, Chart.of(chart, len(base)), 0, 0).vectors(base).T[: len(matrices)]


@pytest.mark.parametrize("name", sorted(FEATURE_MAPS.keys() - {"hog", "hues"}))
def test_a_built_in_map_is_its_definition_and_keeps_its_range(patches, name):
    FEATURE_MAPS[name].check(list(patches))
    for patch in patches:
        found = np.dstack(FEATURE_MAPS[name].features(patch))
        np.testing.assert_allclose(found, naive.feature_planes(name, patch)[..., 2:], atol=1e-9)


def test_hues_tell_the_primaries_apart_and_grey_has_none(patches):
    FEATURE_MAPS["hues"].check(list(patches))
    colours = np.array([[[200, 0, 0], [0, 200, 0], [0, 0, 200], [90, 90, 90]]], np.uint8)
    strengths = np.array(FEATURE_MAPS["hues"].features(to_planes(colours, True)))[:6, 0]
    assert len(set(strengths[:, :3].argmax(0))) == 3
    assert strengths[:, :3].max(0).min() > 0.7 and not strengths[:, 3].any()


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *((name, cell) for name in ("paper", "coarse") for cell in (1, 2, 8)),
        *((name, 4) for name in FEATURE_MAPS if name not in ("hog", "hues")),
    ],
)
def test_covariances_match_float64_on_a_scale_floored_at_0_3(patches, name, cell, rng):
    layout, windows = tabulated(patches, FEATURE_MAPS[name], cell)
    planes = [naive.window_features(layout.maps[0], patch, 1, cell) for patch in patches]
    tolerance = 1e-2 if name == "paper" else 2e-2
    entries = layout.maps[0].size * (layout.maps[0].size + 1) // 2
    for row in [*rng.choice(subwindow_pool(layout), 8), (0, 0, 0, *layout.cells)]:
        for window, found in zip(planes, windows.describe(row, JITTER).T):
            exact, means = naive.normalised(window, np.array(row[1:]) * cell, JITTER)
            ours, scale = naive.full(found[:entries]), np.sqrt(exact.diagonal()).clip(0.3)
            assert abs((ours - exact) / scale / scale[:, None]).max() < tolerance
            assert abs((found[entries:] - means) / scale[2:]).max() < 3e-2
            assert np.linalg.eigvalsh(ours)[0] > JITTER / 2


@pytest.mark.parametrize("name", ["paper", "colour", "texture", "hog", "coarse", "chroma"])
def test_a_window_has_the_same_descriptor_in_a_photo_as_in_a_patch(name, rng):
    image, subwindow = rng.integers(0, 256, (4, 700, 700), np.uint8), (0, 3, 2, 20, 13)
    layout, edges = Layout(128, 64, 4, (FEATURE_MAPS[name],)), range(0, 561, 560)
    alone = layout.tables.of_patches(layout.patch(image, 560, 560)[None])
    expected = alone.describe(subwindow, JITTER)[:, 0].copy()
    inside = layout.tables.of_grid(image, edges, edges, np.ones((2, 2), bool))  # its sums wrap
    np.testing.assert_array_equal(inside.describe(subwindow, JITTER)[:, 3], expected)


def test_a_step_of_2_sums_histograms_too(patches):
    sparse = replace(hog, step=2)
    found = tabulated(patches, sparse, 4)[1].describe((0, 10, 2, 20, 12), 0.0)
    for patch, vector in zip(patches, found.T):
        sums = (
            np.array(hog.features(patch))[:, 41:81:2, 9:49:2].reshape(9, 2, 10, 2, 10).sum((2, 4))
        )
        exact = sums.transpose(1, 2, 0).ravel() / (np.linalg.norm(sums) + 1e-9)
        np.testing.assert_allclose(vector, exact, atol=1e-3)


def test_hog_matches_float64_within_1e_3(patches):
    found = tabulated(patches, hog)[1].describe((0, 20, 5, 41, 24), 0.0)
    exact = [naive.hog(patch[0], (40, 60, 82), (10, 28, 48)) for patch in patches]
    np.testing.assert_allclose(found[:, : len(patches)].T, exact, atol=1e-3)


@pytest.mark.parametrize("name", CHARTS)
@pytest.mark.parametrize(("spread", "tolerance"), [(0, 2e-3), (2, 2e-3), (4, 2e-3), (5.5, 2e-2)])
def test_a_built_in_chart_is_its_definition_in_both_precisions(name, spread, tolerance, rng):
    matrices, base = naive.random_spd(rng, 64, 8, spread), naive.random_spd(rng, 1, 8, 0.5)[0]
    exact = [naive.chart(CHARTS[name].__name__, each, base) for each in matrices]
    np.testing.assert_allclose(Chart.of(CHARTS[name], 8).vectors(matrices, base), exact, atol=1e-9)
    np.testing.assert_allclose(charted(CHARTS[name], matrices, base), exact, atol=tolerance)


def test_tangent_vectors_of_awkward_patches_match_within_5e_3(patches, rng):
    layout, windows = tabulated(patches)
    for row in rng.choice(subwindow_pool(layout), 30):
        matrices = naive.full(windows.describe(row, JITTER)[:36].T)
        exact = naive.upper(naive.function(matrices, np.log), 2**0.5)
        np.testing.assert_allclose(charted(mean_tangent, matrices, np.eye(8)), exact, atol=5e-3)


@pytest.mark.parametrize(("tolerance", "error"), [(0.05, 0.02), (1e-3, 2e-3)])
@pytest.mark.parametrize("d", [3, 8])
def test_weighted_mean_matches_pyriemann(d, tolerance, error, rng):
    matrices, weights = naive.random_spd(rng, 48, d), rng.random(45)
    points = Points(padded(naive.upper(matrices).T), Chart.of(mean_tangent, d), 0, tolerance)
    theirs = mean_riemann(matrices[:45], sample_weight=weights)
    assert naive.distance(points.base_point(weights), theirs) < error


@pytest.mark.parametrize("shape", [(208, 275), (16, 17), (61, 300), (400, 500), (9, 40)])
def test_resizing_matches_pillow_within_one_grey_level(street, shape):
    theirs = Image.fromarray(street).resize(shape[::-1], Image.Resampling.BILINEAR)
    assert abs(resize(street[None], shape).astype(int) - np.array(theirs)).max() <= 1
