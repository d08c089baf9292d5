"""Training a cascade: the paper's levels (section 5), or passes of a soft cascade."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from rcov.descriptors.tables import Subwindow, subwindow_pool
from rcov.detect.augmentation import decoy_patches, positive_patches, softened_patches
from rcov.detect.cascade import Cascade
from rcov.detect.job import TrainingSet, layout_for, most_learners, table_bytes
from rcov.detect.mining import NegativePool
from rcov.detect.scan import score_patches
from rcov.detect.settings import Soft, Training
from rcov.detect.thresholds import level_threshold, soft_thresholds
from rcov.errors import InputError
from rcov.kernels import threads
from rcov.kernels.regions import ENTRIES, ROWS
from rcov.learn.boosting import Booster, Learner
from rcov.learn.charts import CHARTS
from rcov.learn.losses import LOSSES
from rcov.learn.weak import WEAK_LEARNERS, padded


class Level(NamedTuple):
    """How one level, or one pass of a soft cascade, did on its own training samples."""

    learners: int
    negatives: int
    pool: int  # background windows that reached it
    detection_rate: float
    rejection_rate: float
    capped: bool
    mining_seconds: float
    boosting_seconds: float

    def __str__(self) -> str:
        learners = f"{self.learners} learners" + " (the cap)" * self.capped
        seconds = self.mining_seconds + self.boosting_seconds
        return f"{learners}, {self.pool:,} background windows left, {seconds:.0f} s"


class Progress(NamedTuple):
    """All that is needed to carry on training."""

    cascade: Cascade
    levels: tuple[Level, ...] = ()
    ended: str = ""  # why training stopped early
    negatives: np.ndarray | None = None  # the patches that a soft cascade's next pass keeps


class Trainer:
    """Each step is seeded by its number, so a resumed run equals an unbroken one."""

    def __init__(
        self,
        data: TrainingSet,
        chart: str,
        settings: Training,
        seed: int,
        on_round: Callable[[int], None] = lambda learners: None,
    ) -> None:
        self._settings, self._seed, self._on_round = settings, seed, on_round
        self.layout = layout_for(data, chart, settings)
        descriptor = settings.descriptor
        self._inputs = ROWS if descriptor.means and chart != "hog" else ENTRIES
        soft = settings.soft is not None
        self.blank = Cascade.empty(self.layout, chart, descriptor.jitter, self._inputs, soft)
        self._subwindows, self._crops = subwindow_pool(self.layout), data.positives
        self._positives = positive_patches(data.positives, self.layout, settings.augmentation, seed)
        if settings.soft and settings.soft.decoys:
            rng = np.random.default_rng(seed)
            softened = softened_patches(data.positives[::2], self.layout, rng)
            self._positives = np.concatenate([self._positives, softened])
        self._pool = NegativePool(data.backgrounds, self.layout, settings.mining, data.object_box)
        self.pool_size = len(self._pool)
        if not self.pool_size:
            raise InputError("no background image has room for a window")
        self._memory = threads.aligned((table_bytes(data, chart, settings),), np.uint8)

    def steps(self, start: Progress | None = None) -> Iterator[Progress]:
        """Yield the state after each level or pass, from `start` on."""
        progress, applied = start or Progress(self.blank), 0
        soft = self._settings.soft
        while len(progress.levels) < len(most_learners(self._settings)) and not progress.ended:
            rng = np.random.default_rng([self._seed, len(progress.levels)])
            began = time.perf_counter()
            if progress.levels and soft:
                self._pool.refill()
                self._pool.keep_accepted(progress.cascade.ending_at(soft.hard))
            elif progress.levels:
                self._pool.keep_accepted(progress.cascade, applied)
            applied = progress.cascade.stages
            negatives = self._pool.sample(self._settings.mining.negatives, rng)
            mining = time.perf_counter() - began
            if soft:
                progress = self._soft_pass(progress, negatives, soft, rng, mining)
            elif len(negatives):
                progress = self._level(progress, negatives, rng, mining)
            else:
                progress = progress._replace(ended="no negative windows remain")
            yield progress

    def _level(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, mining: float
    ) -> Progress:
        rule, learners, began = self._settings.levels, [], time.perf_counter()
        for learner, people, others in islice(self.rounds(negatives, rng), rule.max_learners):
            learners.append(learner)
            threshold, met = level_threshold(people, others, rule)
            if met:
                break
        rates = float(np.mean(people > threshold)), float(np.mean(others <= threshold))
        if rates[1] == 0:
            if not past.levels:
                raise InputError("the first level rejects nothing: the classes look the same")
            return past._replace(ended=f"level {len(past.levels) + 1} rejects nothing")
        sizes = (len(learners), len(negatives), len(self._pool))
        boosting = time.perf_counter() - began
        level = Level(*sizes, *rates, not met, mining, boosting)
        return Progress(past.cascade.with_stage(learners, threshold), (*past.levels, level))

    def _soft_pass(
        self, past: Progress, mined: np.ndarray, soft: Soft, rng: np.random.Generator, mining: float
    ) -> Progress:
        """Train afresh on the last cascade's false positives and as many older ones as fit."""
        older = mined[:0] if past.negatives is None else past.negatives
        room = max(soft.kept_negatives - len(mined), 0)
        negatives = np.concatenate([mined, older[rng.permutation(len(older))[:room]]])
        began, count = time.perf_counter(), soft.learners[len(past.levels)]
        decoys = self._decoys(past.cascade, int(soft.decoys * len(self._crops)), rng)
        rounds = self.rounds(np.concatenate([negatives, decoys]), rng)
        learners, people, others = zip(*islice(rounds, count))
        cascade, thresholds = self.blank, soft_thresholds(np.array(people), soft)
        for learner, threshold in zip(learners, thresholds):
            cascade = cascade.with_stage([learner], threshold)
        passed = [float((thresholds < np.array(sums).T).all(1).mean()) for sums in (people, others)]
        sizes, boosting = (count, len(negatives), len(self._pool)), time.perf_counter() - began
        level = Level(*sizes, passed[0], 1 - passed[1], False, mining, boosting)
        return Progress(cascade, (*past.levels, level), negatives=negatives)

    def _decoys(self, last: Cascade, count: int, rng: np.random.Generator) -> np.ndarray:
        """Of four times as many, those that the last cascade likes best."""
        patches = decoy_patches(self._crops, self.layout, 4 * count, rng)
        return patches[np.argsort(-score_patches(last, patches), kind="stable")[:count]]

    def rounds(
        self, negatives: np.ndarray, rng: np.random.Generator
    ) -> Iterator[tuple[Learner, np.ndarray, np.ndarray]]:
        """Boost, and yield each learner with the scores of the positives and of the negatives."""
        settings, people = self._settings.boosting, len(self._positives)
        windows = self.layout.tabulate(np.concatenate([self._positives, negatives]), self._memory)
        counts = [people, len(negatives)]
        priors = np.repeat([1, people / len(negatives) if settings.balanced else 1], counts)

        def sample_regions() -> list[Subwindow]:
            count = min(settings.subwindows, len(self._subwindows))
            return [Subwindow(*row) for row in rng.choice(self._subwindows, count, replace=False)]

        booster = Booster(
            chart=CHARTS[self.blank.chart],
            loss=LOSSES[settings.loss](
                padded(np.repeat([1, -1], counts)), padded(priors), settings.weight_floor
            ),
            weak_learner=WEAK_LEARNERS[settings.weak_learner],
            ridge=settings.ridge,
            shrinkage=settings.shrinkage,
            describe=lambda region: windows.describe(region, self.blank.jitter)[: self._inputs],
            sample_regions=sample_regions,
            mean_over=people,
        )
        for done, (learner, scores) in enumerate(booster.rounds(), 1):
            self._on_round(done)
            yield learner, scores[:people], scores[people : windows.size]
