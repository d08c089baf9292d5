"""The scikit-learn estimators and region covariances."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pyriemann.classification import SVC
from pyriemann.tangentspace import TangentSpace as TheirTangentSpace

import rcov
from benchmarks.geometry import covariances
from benchmarks.timing import Row, compare
from rcov.datasets.synthetic import scene
from rcov.descriptors.covariance import feature_image


def fit_and_predict(model: Any, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return model.fit(x, y).predict(x)


def numpy_covariances(image: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    planes = feature_image(image)
    return [np.cov(planes[y1:y2, x1:x2].reshape(-1, 8).T) for x1, y1, x2, y2 in boxes]


warnings.filterwarnings("ignore", "The `probability` parameter")


def run() -> Iterator[Row]:
    for d, n in ((5, 100), (12, 1000)):
        y, size = np.arange(n) % 2, f"d={d} n={n}"
        x = covariances(n, d) * (1 + 0.3 * y)[:, None, None]
        jobs = [partial(each().fit_transform, x) for each in (rcov.TangentSpace, TheirTangentSpace)]
        yield compare("TangentSpace", size, jobs[0], "pyRiemann", jobs[1])
        yield compare(
            "RiemannianLogitBoost",
            size,
            partial(fit_and_predict, rcov.RiemannianLogitBoost(), x, y),
        )
        jobs = [partial(fit_and_predict, each(), x, y) for each in (rcov.ManifoldMKL, SVC)]
        yield compare(
            "ManifoldMKL", size, jobs[0], "pyRiemann's SVC, which learns no kernel", jobs[1]
        )
    rng = np.random.default_rng(0)
    for side, count in ((128, 10), (700, 5000)):
        image, corners = scene(rng, (side, side)), rng.integers(0, side - 100, (count, 2))
        boxes = np.hstack([corners, corners + rng.integers(8, 100, (count, 2))])
        jobs = [
            partial(each, image, boxes) for each in (rcov.region_covariances, numpy_covariances)
        ]
        yield compare(
            "region_covariances", f"{side}x{side}, {count} boxes", jobs[0], "NumPy", jobs[1]
        )
