"""The estimators with their defaults, fitting and then predicting; and region covariances."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyriemann.classification import MDM
from pyriemann.tangentspace import TangentSpace as TheirTangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import rcov
from benchmarks.geometry import covariances
from benchmarks.timing import Row, best_time, compare
from rcov import spd
from rcov.datasets.matrices import read_matrices
from rcov.datasets.synthetic import scene
from rcov.descriptors.covariance import feature_image
from rcov.learn.matrix_methods import ESTIMATORS


def numpy_covariances(image: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    planes = feature_image(image)
    return [np.cov(planes[y1:y2, x1:x2].reshape(-1, 8).T) for x1, y1, x2, y2 in boxes]


def theirs() -> Any:
    return make_pipeline(TheirTangentSpace(), LogisticRegression())


def on_folds(make: Any, x: np.ndarray, y: np.ndarray, folds: list[Any]) -> list[np.ndarray]:
    return [make().fit(x[train], y[train]).predict(x[test]) for train, test in folds]


def problems() -> Iterator[tuple[str, np.ndarray, np.ndarray, list[Any]]]:
    for d, n in ((8, 70), (8, 300), (8, 1400), (28, 70), (28, 300), (28, 1400)):
        y = np.arange(2 * n) % 4
        gains = 1 + 0.25 * np.eye(d)[y]
        x = covariances(2 * n, d) * gains[:, None] * gains[..., None]
        yield f"synthetic d={d} n={n}", x, y, [np.split(np.arange(n + n // 2), [n])]
    if (path := Path(os.environ.get("RCOV_DATA", "")) / "ssvep.npz").exists():
        eeg = read_matrices(path, "subject")
        yield "EEG d=24, all folds", eeg.X, eeg.y, eeg.folds(5, 0)


def run() -> Iterator[Row]:
    metric = {
        "mean": lambda X, sample_weight: spd.mean(X, sample_weight),
        "distance": lambda A, B, squared: spd.distance(A, B) ** (1 + squared),
    }
    for size, *problem in problems():
        peer, seconds = (
            "pyRiemann's tangent-space regression",
            best_time(partial(on_folds, theirs, *problem)),
        )
        for name in ("tangent-regression", "logitboost", "mkl"):
            row = compare(name, size, partial(on_folds, ESTIMATORS[name], *problem))
            yield row._replace(peer=peer, peer_seconds=seconds)
        jobs = [partial(on_folds, make, *problem) for make in (partial(MDM, metric), MDM)]
        yield compare("MDM on rcov.spd", size, jobs[0], "pyRiemann's MDM", jobs[1])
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
