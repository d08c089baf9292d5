"""What there is to train on, and how much memory and time that will take."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.mining import Background
from rcov.detect.settings import Training
from rcov.kernels import threads


@dataclass(frozen=True)
class TrainingSet:
    """Crops with an object centred in each, and photos to mine for negatives."""

    window: tuple[int, int]  # height, width
    object_box: tuple[float, float, float, float]  # x1, y1, x2, y2 inside the window
    positives: Sequence[np.ndarray]
    backgrounds: Sequence[Background]


def layout_for(data: TrainingSet, chart: str, settings: Training) -> Layout:
    features = ("hog",) if chart == "hog" else settings.descriptor.features
    return Layout(*data.window, settings.descriptor.cell, features)


def most_learners(settings: Training) -> Sequence[int]:
    """For each level, or each pass of a soft cascade."""
    levels = settings.levels
    return settings.soft.learners if settings.soft else [levels.max_learners] * levels.count


def _sample_count(data: TrainingSet, settings: Training) -> int:
    negatives = settings.mining.negatives
    if soft := settings.soft:
        negatives = max(negatives, soft.kept_negatives) + int(soft.decoys * len(data.positives))
        negatives += len(data.positives[::2]) * bool(soft.decoys)  # and the softened positives
    return len(data.positives) * (1 + settings.augmentation.copies) + negatives


def table_bytes(data: TrainingSet, chart: str, settings: Training) -> int:
    """The memory that the training windows' integral tables take, which is most of what is used."""
    return _sample_count(data, settings) * layout_for(data, chart, settings).table_bytes()


def rough_seconds(data: TrainingSet, settings: Training, pool_size: int) -> float:
    """A generous guess at the training time, from the cost of one learner on one window."""
    rounds = sum(most_learners(settings))
    fits = rounds * settings.boosting.subwindows * _sample_count(data, settings)
    return (
        60 + 1.5e-7 * (fits + 20 * pool_size * len(most_learners(settings)) ** 0.5) / threads.COUNT
    )
