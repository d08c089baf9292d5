"""One boosting round at the size of the paper, on synthetic windows."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any
from unittest.mock import patch

import numpy as np
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space

import rcov
from benchmarks.timing import Row, best_time
from rcov import spd
from rcov.datasets.synthetic import generate_synthetic
from rcov.descriptors.charts import mean_tangent
from rcov.descriptors.encoding import MEAN_TOLERANCE
from rcov.descriptors.feature_maps import paper
from rcov.descriptors.features import FeatureMap, Pixel
from rcov.descriptors.tables import Layout, subwindow_pool
from rcov.kernels.tables import Windows
from rcov.kernels.threads import serial_blas, thread_map
from rcov.training import screening
from rcov.training.cascades import Levels
from rcov.training.job import TrainingSet
from rcov.training.mining import NegativePool
from rcov.training.settings import Boosting, Training
from rcov.training.setup import Formulas, cascade_stages

PEOPLE, NEGATIVES = 2416, 10_000
SIZE = "12,416 windows, 200 subwindows"


def numpy_round(windows: Windows, pool: np.ndarray, settings: Training) -> float:
    """The same round on the same cores. It is given rcov's covariances, and the same loose mean."""
    signs = np.repeat([1.0, -1.0], [PEOPLE, NEGATIVES])
    responses, weights = 2 * signs, np.where(signs > 0, 1, PEOPLE / NEGATIVES) / 4
    rows, columns = np.triu_indices(8)
    entry = np.zeros((8, 8), int)
    entry[rows, columns] = entry[columns, rows] = range(36)

    def loss_with(subwindow: np.ndarray) -> float:
        matrices = windows.describe(subwindow, settings.descriptor.jitter).T[:, entry].astype(float)
        base = mean_riemann(matrices[:PEOPLE], tol=MEAN_TOLERANCE, sample_weight=weights[:PEOPLE])
        x = np.column_stack([tangent_space(matrices, base), np.ones(len(signs))])
        fit = np.linalg.solve((x.T * weights) @ x + np.eye(37), (x.T * weights) @ responses)
        return np.logaddexp(0, -signs * (x @ fit)) @ weights

    with serial_blas():
        return min(thread_map(loss_with, pool))


def edges(count: int) -> FeatureMap:
    """A user's map: differences in `count` directions."""
    offsets = [(y, x) for y in range(3) for x in range(-2, 3) if (y, x) > (0, 0)][:count]

    def differences(pixel: Pixel) -> list[Any]:
        return [abs(pixel(y, x) - pixel(-y, -x)) for y, x in offsets]

    return rcov.feature_map(255)(differences)


@rcov.feature_map(255, 255, 255 * 2**0.5, 510, 510, np.pi / 2)
def own_paper(pixel: Pixel) -> list[Any]:
    ix, iy = abs(pixel(0, 1) - pixel(0, -1)), abs(pixel(1, 0) - pixel(-1, 0))
    ixx = abs(2 * pixel() - pixel(0, -1) - pixel(0, 1))
    iyy = abs(2 * pixel() - pixel(-1, 0) - pixel(1, 0))
    return [ix, iy, np.hypot(ix, iy), ixx, iyy, np.arctan2(ix, iy)]


def own_tangent(X: Any, base: Any) -> Any:
    whitener = np.linalg.inv(np.linalg.cholesky(base))
    return spd.logm(whitener @ X @ whitener.T)


@cache
def _data() -> TrainingSet:
    data = generate_synthetic(PEOPLE // 4).train
    return replace(data, positives=[*data.positives] * 4)


def _negatives(layout: Layout) -> np.ndarray:
    pool = NegativePool(_data().backgrounds, layout, Training().mining, _data().object_box)
    return pool.sample(NEGATIVES, np.random.default_rng(0))


def _rounds(features: FeatureMap, chart: Any = mean_tangent, **boosting: int) -> Iterator[Any]:
    settings = Training(boosting=Boosting(**boosting))
    stages = cascade_stages(_data(), Formulas.of([features], chart), settings, 0)
    assert isinstance(stages, Levels)
    return stages.rounds(_negatives(stages.layout), np.random.default_rng(0))


def round_seconds(*formulas: Any, **boosting: int) -> float:
    next(rounds := _rounds(*formulas, **boosting))
    return best_time(rounds.__next__, 1.5)


def agreement(rounds: int = 25) -> str:
    """How often the candidate of least loss on all windows is among 8 finalists."""
    kept, ranked = [], screening.ranked

    def checked(booster: Any, regions: Any, scores: Any, *rest: Any) -> Any:
        best = min(booster.candidates(scores, regions), key=lambda each: each.loss)
        kept.append(best.learner.region in (order := ranked(booster, regions, scores, *rest))[:8])
        return order

    with patch.object(screening, "ranked", checked):
        list(islice(_rounds(paper, finalists=8), rounds))
    return f"the same learner in {sum(kept)} of {rounds} rounds"


def _first_uses() -> list[float]:
    """In a process with an empty cache: once for what all formulas share, then for new ones."""
    code = """import time
from benchmarks.training import *
data = generate_synthetic(20).train
tiny = Training(boosting={"subwindows": 2}, mining={"negatives": 20})
for count in (1, 3, 10, 12):
    began = time.perf_counter()
    (formulas := Formulas.of([edges(count)], own_tangent)).check(data)
    stages = cascade_stages(data, formulas, tiny, 0)
    next(rcov.training.loop.Trainer(data, stages, 0).steps())
    print(time.perf_counter() - began)"""
    with tempfile.TemporaryDirectory() as cache_folder:
        settings = os.environ | {"NUMBA_CACHE_DIR": cache_folder}
        printed = subprocess.check_output([sys.executable, "-c", code], env=settings)
    return [*map(float, printed.split())]


def run() -> Iterator[Row]:
    ours, layout = round_seconds(paper), Layout(128, 64, 2, (paper,))
    patches = np.concatenate([[*map(layout.centred_patch, _data().positives)], _negatives(layout)])
    windows = layout.tables.of_patches(patches, layout.tables.memory_for(len(patches)))
    pool = np.random.default_rng(0).choice(subwindow_pool(layout), 200)
    theirs = best_time(partial(numpy_round, windows, pool, Training()))
    del windows
    yield Row("boosting round", SIZE, ours, "NumPy and pyRiemann", theirs)
    screened = round_seconds(paper, finalists=8)
    yield Row("boosting round, 8 finalists", SIZE, screened, "the first row", ours, agreement())
    for name, seconds in (
        ("a user's copy of both formulas", lambda: round_seconds(own_paper, own_tangent)),
        ("a user's 5x5 map", lambda: round_seconds(edges(3))),
        ("a user's 12x12 map", lambda: round_seconds(edges(10))),
    ):
        yield Row(f"boosting round, {name}", SIZE, seconds(), "the first row", ours)
    for size, seconds in zip(("3x3, and all else", "5x5", "12x12", "14x14"), _first_uses()):
        yield Row("first level with a new map and chart", size, seconds)
