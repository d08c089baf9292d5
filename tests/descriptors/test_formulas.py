"""Users' formulas, through the tracer and through NumPy."""

import math

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose

import rcov
from rcov import spd
from rcov.descriptors.charts import mean_tangent
from rcov.descriptors.coordinates import Chart
from rcov.descriptors.encoding import Points
from rcov.descriptors.features import Pixel, neighbours
from rcov.descriptors.tables import Layout
from rcov.errors import InputError
from rcov.kernels.columns import padded

STEPS = [  # each takes values from -1 to 1, and gives one
    lambda a, b: (a + b) / 2,
    lambda a, b: a * b,
    lambda a, b: -abs(a - b) / 2,
    lambda a, b: a / (1 + b**2),
    lambda a, b: np.sqrt(abs(a) + 0.1) - 0.3,
    lambda a, b: np.log(2 + a) - np.exp(b) / 3,
    lambda a, b: np.maximum(a, 0.2) * np.minimum(0.5, b),
    lambda a, b: np.arctan2(a + 1.1, b) / np.pi,
    lambda a, b: np.tanh(3 * a) * np.cos(9 * b),
    lambda a, b: np.where((a > 0.1001) & (b <= 0.3001), (a - 0.1) * (0.3 - b) / 2, 0),
    lambda a, b: np.clip(np.hypot(a, b), 0, 1) ** 1.5,
    lambda a, b: np.mean([a, np.sin(b), np.sign(a) * a**2]),
]
MATRIX_STEPS = [  # each takes positive definite matrices, and gives one
    lambda a, b: a + 0.5 * b,
    lambda a, b: spd.sqrtm(a),
    lambda a, b: spd.invsqrtm(b) @ a @ spd.invsqrtm(b),
    lambda a, b: np.linalg.inv(a),
    lambda a, b: spd.powm(a, 1.3) / np.trace(b),
    lambda a, b: (root := np.linalg.cholesky(a)).T @ root + np.eye(len(a)),
    lambda a, b: a / np.outer(deviations := np.sqrt(np.diag(a)), deviations) * b[0, 0],
]
ENDINGS = [
    lambda a, b: spd.logm(a),
    lambda a, b: np.linalg.cholesky(a),
    lambda a, b: a @ b - b,
    lambda a, b: np.log(a.diagonal()) + a @ b[0],
    lambda a, b: spd.powm(a[1:, 1:], -0.4),
]


@pytest.mark.parametrize("seed", range(5))
def test_a_random_feature_map_gives_numpys_covariance(seed):
    rng = np.random.default_rng(seed)
    count, reach = (1, 3, 6, 10, 14)[seed], (1, 8, 2, 3, 1)[seed]
    reads = rng.integers([0, -reach, -reach], [4, reach + 1, reach + 1], (count, 3, 3))
    picks = rng.integers(len(STEPS), size=(count, 2))

    def formula(pixel):
        features = []
        for places, (first, second) in zip(reads.tolist(), picks):
            a, b, c = ((pixel(y, x), *pixel.rgb(y, x))[k] / 127.5 - 1 for k, y, x in places)
            features.append(STEPS[second](STEPS[first](a, b), c))
        return features

    image = rng.integers(0, 256, (4, 60, 50), np.uint8)
    read = neighbours(image, reach)
    direct = np.array(
        [formula(Pixel(lambda *at: read(*at)[y, x])) for y, x in np.ndindex(60, 50)]  # noqa: B023
    ).reshape(60, 50, count)
    traced = rcov.feature_map((-1, 1))(formula)
    assert_allclose(np.dstack(traced.features(image)), direct, atol=1e-7)
    layout = Layout(24, 20, 4, (traced,))
    found = layout.tables.of_patches(layout.patch(image, 9, 7)[None]).describe((0, 1, 0, 5, 4), 0.0)
    window = np.dstack([*np.indices((24, 20))[::-1], direct[9:33, 7:27]])
    matrix, means = naive.normalised(window, (4, 0, 20, 16), 0)
    assert_allclose(found[:, 0], [*naive.upper(matrix), *means], atol=5e-3)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_chart_gives_numpys_coordinates(seed):
    rng = np.random.default_rng(seed)
    d, picks = rng.integers(3, 8), rng.integers(len(MATRIX_STEPS), size=2)

    def formula(x, base):
        return ENDINGS[seed % 5](
            MATRIX_STEPS[picks[1]](MATRIX_STEPS[picks[0]](x, base), base), base
        )

    *matrices, base = naive.random_spd(rng, 21, d, 1)
    direct = np.array([formula(each, base) for each in matrices])
    direct = [
        naive.upper(direct, 2**0.5) if seed % 5 in (0, 4) else None,
        direct[:, *np.tril_indices(d)] if seed % 5 == 1 else None,
        direct.reshape(20, -1),
    ]
    expected, chart = next(each for each in direct if each is not None), Chart.of(formula, int(d))
    assert_allclose(chart.vectors(np.array(matrices), base), expected, atol=1e-9)
    columns = np.pad(padded(naive.upper(np.array(matrices)).T), ((0, d * d), (0, 0)))
    found = Points(columns, chart, 0, 0).vectors(base).T[:20]
    assert_allclose(found, expected, atol=3e-3 * abs(expected).max())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda pixel: [pixel() if pixel() > 9 else 0], "cannot steer"),
        (lambda pixel: [max(pixel(), pixel(0, 1))], "cannot steer"),
        (lambda pixel: [math.sqrt(pixel())], "NumPy's functions"),
        (lambda pixel: [np.arccos(pixel())], "np.arccos is not among"),
        (lambda pixel: [pixel(0, 9)], "up to 8"),
        (lambda pixel: [pixel()] * 15, "15 features"),
        (lambda pixel: [pixel(), pixel(0, 1) - pixel()], "feature 1 reaches -2"),
        (lambda pixel: [np.log(pixel())], "feature 0 reaches -inf"),
        (lambda pixel: [pixel() / pixel(1, 1) * 0], "feature 0 reaches nan"),
    ],
)
def test_a_bad_feature_map_is_named(formula, message):
    formula.__name__ = "mine"
    with pytest.raises(InputError, match=f"feature map mine .*{message}"):
        rcov.feature_map(255)(formula).check()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda X: np.linalg.eigh(X)[0], "np.eigh is not among"),
        (lambda X: spd.expm(X), "expm is not among"),
        (lambda X: spd.mean(X), "cannot be traced"),
        (lambda X: np.log(X), "NaN or infinity"),
        (lambda X, base: spd.logm(base @ X), "not symmetric"),
        (lambda X, base: base, "does not depend on X"),
        (lambda X, base: np.linalg.inv(X - 2 * base), "differs from NumPy"),
    ],
)
def test_a_bad_chart_is_named(formula, message):
    formula.__name__ = "mine"
    with pytest.raises(InputError, match=f"chart mine .*{message}"):
        Chart.of(formula, 4).check()


def test_the_same_formulas_serve_region_covariances_and_the_estimators(rng):
    image = rng.integers(0, 256, (30, 30, 3), np.uint8)
    found = rcov.region_covariances(image, [3, 3, 20, 20], lambda pixel: pixel.rgb(2, -3)[::2])
    assert_allclose(found[2:, 2:], naive.covariance(image[5:22, 0:17, ::2]))

    x, labels = naive.random_spd(rng, 60, 20, 0.5), np.arange(60) % 2
    x[labels == 1] *= 2
    root = rcov.TangentSpace(chart=lambda X: spd.sqrtm(X)).fit_transform(x)
    assert_allclose(root, naive.upper(naive.function(x, np.sqrt), 2**0.5), atol=1e-12)
    plain, charted = (
        rcov.RiemannianLogitBoost(3, chart=c).fit(x, labels) for c in (None, mean_tangent)
    )
    assert_allclose(charted.decision_function(x), plain.decision_function(x), atol=1e-3)
    assert (
        rcov.ManifoldMKL(chart="log-cholesky").fit(x[:40], labels[:40]).score(x[40:], labels[40:])
        == 1
    )
