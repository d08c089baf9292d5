"""One boosting round at the size of the paper, on synthetic windows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pyriemann.geometry.mean import mean_riemann
from pyriemann.geometry.tangentspace import tangent_space
from rcov.detect.mining import NegativePool
from rcov.detect.training import Trainer
from rcov.learn.charts import MEAN_TOLERANCE

from benchmarks.timing import Row, best_time
from rcov.datasets.synthetic import generate_synthetic
from rcov.descriptors.tables import Subwindow, Windows, subwindow_pool
from rcov.detect.settings import Training
from rcov.kernels.threads import serial_blas, thread_map

PEOPLE, NEGATIVES = 2416, 10_000


def numpy_round(windows: Windows, pool: np.ndarray, settings: Training) -> float:
    """The same round on the same cores. It is given rcov's covariances, and the same loose mean."""
    signs = np.repeat([1.0, -1.0], [PEOPLE, NEGATIVES])
    responses, weights = 2 * signs, np.where(signs > 0, 1, PEOPLE / NEGATIVES) / 4
    rows, columns = np.triu_indices(8)
    entry = np.zeros((8, 8), int)
    entry[rows, columns] = entry[columns, rows] = range(36)

    def loss_with(subwindow: np.ndarray) -> float:
        matrices = (
            windows.describe(Subwindow(*subwindow), settings.descriptor.jitter)
            .T[:, entry]
            .astype(float)
        )
        base = mean_riemann(matrices[:PEOPLE], tol=MEAN_TOLERANCE, sample_weight=weights[:PEOPLE])
        x = np.column_stack([tangent_space(matrices, base), np.ones(len(signs))])
        fit = np.linalg.solve((x.T * weights) @ x + np.eye(37), (x.T * weights) @ responses)
        return np.logaddexp(0, -signs * (x @ fit)) @ weights

    with serial_blas():
        return min(thread_map(loss_with, pool))


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    settings = Training()
    data = generate_synthetic(PEOPLE // 4).train
    data = replace(data, positives=[*data.positives] * 4)
    trainer = Trainer(data, "mean-tangent", settings, 0)
    layout = trainer.layout
    negatives = NegativePool(data.backgrounds, layout, settings.mining, data.object_box).sample(
        NEGATIVES, rng
    )
    rounds = trainer.rounds(negatives, rng)
    next(rounds)
    ours = best_time(rounds.__next__, 1.5)
    del trainer, rounds
    windows = layout.tabulate(
        np.concatenate([[*map(layout.centred_patch, data.positives)], negatives])
    )
    pool = rng.choice(subwindow_pool(layout), settings.boosting.subwindows)
    theirs = best_time(lambda: numpy_round(windows, pool, settings))
    yield Row(
        "boosting round", "12,416 windows, 200 subwindows", ours, "NumPy and pyRiemann", theirs
    )
