"""Validating one cascade: its like is trained without a fold of the sources, and searches it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from rcov.descriptors.images import from_planes
from rcov.detect.cascade import Cascade
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections
from rcov.detect.scan import Classifier
from rcov.detect.scoring import Truth, curve
from rcov.errors import InputError, notice
from rcov.kernels.threads import thread_map
from rcov.training.job import TrainingSet
from rcov.training.settings import Augmentation
from rcov.training.sources import Named, Sources
from rcov.training.thresholds import held_out_floors, held_out_traces
from rcov.training.validation import best_threshold, quality

ENOUGH = 100  # held-out objects, after which no further fold is trained
MOST = 150  # photos of each kind that a fold's cascade searches
USUAL = 1.5  # about the best threshold of a soft cascade
Train = Callable[[int, TrainingSet], Classifier]  # without the fold of that number
Searched = list[tuple[Detections, Truth, str]]


def _searched(model: Detector, sources: Sources, rng: np.random.Generator) -> Searched:
    def search(scene: Named) -> tuple[Detections, Truth, str]:
        name, (read, objects, ignored) = scene
        return model.detect(from_planes(read()), threshold=0), Truth(objects, ignored), name

    return thread_map(search, sources.scenes(MOST, model.quarry().scales[0], rng))


def _folds(sources: Sources, train: Train) -> list[tuple[Classifier, Sources]]:
    """Each with the cascade that has not seen it."""
    folds: list[tuple[Classifier, Sources]] = []
    for fold in range(sources.folds if sources.folds > 1 else 0):
        rest, held = sources.split(fold)
        try:
            folds.append((train(fold, rest.training_set()), held))
        except InputError as error:  # the model itself is trained, and must not be lost
            notice(f"fold {fold + 1} is left out of the validation: {error}")
        if sum(each.objects for _, each in folds) >= ENOUGH:
            break
    return folds if any(each.objects for _, each in folds) else []


def _loosened(cascades: list[Any], folds: list[Sources]) -> list[Cascade]:
    """Early rejection is lowered where held-out objects need it. Each fold has its cascade.

    The last threshold stays, since scores count from it.
    """
    traces = [
        held_out_traces(cascade, held.training_set().positives, Augmentation(copies=3), 0)
        for cascade, held in zip(cascades, folds)
        if held.objects
    ]
    floors = (held_out_floors(traces, each.thresholds) for each in cascades)
    return [replace(c, thresholds=f).ending_at(c.thresholds[-1]) for c, f in zip(cascades, floors)]


def validated(model: Detector, sources: Sources, train: Train, seed: int) -> Detector:
    """The model with its figures, and with a threshold unless it has one."""
    rng, folds = np.random.default_rng(seed), _folds(sources, train)
    cascades, held = [*(cascade for cascade, _ in folds), model.classifier], [s for _, s in folds]
    if (is_soft := getattr(model.classifier, "soft", False)) and folds:
        cascades = [*_loosened(cascades, held)]
    models = [replace(model, classifier=each) for each in cascades]
    searched = (_searched(*each, rng) for each in zip(models, held or [sources]))
    found, truths, names = zip(*chain(*searched))
    threshold = model.search.threshold or best_threshold(curve(found, truths), USUAL * is_soft)
    figures = quality(found, truths, names, threshold, np.inf) if folds else {}
    search = replace(model.search, threshold=threshold)
    return replace(models[-1], search=search, validation={"threshold": threshold} | figures)
