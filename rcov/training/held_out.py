"""Validating one cascade: its like is trained without a fold of the sources, and searches it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections
from rcov.detect.scan import Classifier
from rcov.detect.scoring import Truth, curve
from rcov.errors import InputError, notice
from rcov.kernels.threads import thread_map
from rcov.training.job import TrainingSet
from rcov.training.sources import Named, Sources
from rcov.training.validation import best_threshold, quality

ENOUGH = 100  # held-out objects, after which no further fold is trained
MOST = 150  # photos of each kind that a fold's cascade searches
USUAL = 1.5  # about the best threshold of a soft cascade
Train = Callable[[int, TrainingSet], Classifier]  # without the fold of that number
Searched = list[tuple[Detections, Truth, str]]


def _searched(model: Detector, sources: Sources, rng: np.random.Generator) -> Searched:
    def search(scene: Named) -> tuple[Detections, Truth, str]:
        planes = scene[1].read()
        image = np.moveaxis(planes[1:], 0, -1) if len(planes) > 1 else planes[0]
        return model.detect(image, threshold=0), Truth(*scene[1][1:]), scene[0]

    return thread_map(search, sources.scenes(MOST, model.quarry().scales[0], rng))


def _held_out(
    model: Detector, sources: Sources, train: Train, rng: np.random.Generator
) -> Searched:
    searched: Searched = []
    for fold in range(sources.folds if sources.folds > 1 else 0):
        rest, held = sources.split(fold)
        try:
            like = replace(model, classifier=train(fold, rest.training_set()))
        except InputError as error:  # the model itself is trained, and must not be lost
            notice(f"fold {fold + 1} is left out of the validation: {error}")
            continue
        searched += _searched(like, held, rng)
        if sum(len(truth.boxes) for _, truth, _ in searched) >= ENOUGH:
            break
    return searched


def validated(model: Detector, sources: Sources, train: Train, seed: int) -> Detector:
    """The model with its figures, and with a threshold unless it has one."""
    held = _held_out(model, sources, train, rng := np.random.default_rng(seed))
    is_validated = any(len(truth.boxes) for _, truth, _ in held)
    found, truths, names = zip(*(held if is_validated else _searched(model, sources, rng)))
    threshold = model.search.threshold or best_threshold(curve(found, truths), USUAL)
    figures = quality(found, truths, names, threshold, np.inf) if is_validated else {}
    search = replace(model.search, threshold=threshold)
    return replace(model, search=search, validation={"threshold": threshold} | figures)
