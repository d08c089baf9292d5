"""The detector of one class, which checks and tunes itself on the user's photos.

A cascade is trained without each fold of the photos, and searches that fold. What it finds there
sets the early rejection, teaches the steps, and gives the threshold and the reported quality. The
last cascade is then trained on all photos, with the negatives that the others mined.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rcov.detect.cascade import Cascade
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections, box_areas
from rcov.detect.scoring import Truth, curve
from rcov.detect.search import NO_CANDIDATES, accepted_windows
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.kernels.threads import thread_map
from rcov.training.corrections import Trial, fit_refiners, fit_rescorer, second_looks
from rcov.training.job import Background, Level, Progress, TrainingSet
from rcov.training.loop import Trainer
from rcov.training.samples import Frame
from rcov.training.settings import Soft, Training, Tuning
from rcov.training.setup import Formulas, cascade_stages, check_memory
from rcov.training.thresholds import held_out_floors, held_out_traces
from rcov.training.validation import best_threshold, quality
from rcov.training.views import View

MINED, SEARCHED = 12e6, 30e6  # pixels over all scales: for each cascade, and for all the trials
Keep = Callable[[str, Callable[[], Progress]], Progress]  # may store a result, under a name


def _compute(name: str, compute: Callable[[], Progress]) -> Progress:
    return compute()


@dataclass(frozen=True)
class Job:
    """What the classes share."""

    formulas: Formulas
    settings: Training
    tuning: Tuning
    search: Search
    frame: Frame
    mirror: bool = True
    seed: int = 0
    keep: Keep = _compute


@dataclass(frozen=True)
class OneClass:
    job: Job
    name: str
    views: Sequence[View]
    object_box: tuple[float, float, float, float]
    search: Search  # in the views' pixels
    border: int
    number: int

    @cached_property
    def photos(self) -> list[Background]:
        """For learning. Objects far under the search's least size are ignored."""
        area = np.prod(np.subtract(self.object_box[2:], self.object_box[:2])) * self._first**2

        def photo(view: View) -> Background:
            read, objects, ignored = view.photo.of_class(self.name)
            small = box_areas(objects) < 0.7 * area
            return Background(read, objects[~small], np.vstack([ignored, objects[small]]))

        return [*map(photo, self.views)]

    @cached_property
    def folds(self) -> np.ndarray:
        """Of each view. Photos are dealt out in order of their objects, so each fold has some."""
        counts = np.array([len(photo.objects) for photo in self.photos[: self._originals]])
        if not (used := int(np.count_nonzero(counts))):
            raise InputError(f"every {self.name} is smaller than the search's min_height")
        places = np.argsort(np.argsort(-counts, kind="stable"))
        return places[[view.source for view in self.views]] % min(self.job.tuning.folds, used)

    @property
    def _originals(self) -> int:
        return sum(not view.is_copy for view in self.views)

    @cached_property
    def crops(self) -> list[list[np.ndarray]]:
        """Of each view: its share of the positives."""
        job, rng = self.job, np.random.default_rng(self.job.seed)
        wanted = job.tuning.positives / (1 + job.settings.augmentation.copies)
        share = wanted / sum(np.sqrt(len(photo.objects)) for photo in self.photos)

        def some(objects: np.ndarray) -> np.ndarray:
            """A crowded photo counts as the root of its objects."""
            return rng.permutation(objects)[: int(share * np.sqrt(len(objects)) + rng.random())]

        def cut(index: int) -> list[np.ndarray]:
            image = self.photos[index].read() if len(chosen[index]) else np.empty(0)
            crops = [job.frame.cut(image, box) for box in chosen[index]]
            mirrored = crops if job.mirror and share > 2 else []
            return crops + [np.ascontiguousarray(crop[..., ::-1]) for crop in mirrored]

        chosen = [some(photo.objects) for photo in self.photos]
        return thread_map(cut, range(len(chosen)))

    @property
    def _first(self) -> float:
        return (self.search.min_height or 0) / (self.object_box[3] - self.object_box[1])

    def _within(self, budget: float, indices: np.ndarray) -> np.ndarray:
        """The first of these views that a search of so many pixels covers, and at least four."""
        areas = np.array([np.prod(self.views[index].shape) for index in indices])
        costs = areas / self._first**2 / (1 - self.search.scale_step**-2)
        return indices[: max(np.searchsorted(costs.cumsum(), budget), 4)]

    def _positives(self, used: np.ndarray) -> list[np.ndarray]:
        return [crop for index in np.flatnonzero(used) for crop in self.crops[index]]

    def _data(self, used: np.ndarray) -> TrainingSet:
        order = np.random.default_rng(self.job.seed).permutation(np.flatnonzero(used))
        window, photos = self.job.frame.shape, [self.photos[k] for k in self._within(MINED, order)]
        return TrainingSet(window, self.object_box, self._positives(used), photos, self.border)

    def _stages(self, data: TrainingSet) -> Any:
        mining = self.job.settings.mining.model_copy(
            update={"first_scale": self._first, "border": self.border}
        )
        settings = self.job.settings.model_copy(update={"mining": mining})
        check_memory(stages := cascade_stages(data, self.job.formulas, settings, self.job.seed))
        return stages

    def _without(self, fold: int) -> Progress:
        """With its share of the negatives that the last cascade will learn from."""
        data = self._data((self.folds != fold) | (not self.folds.any()))
        progress: Any = deque(Trainer(data, self._stages(data), self.job.seed).steps(), 1)[0]
        share = (self.job.settings.soft or Soft()).kept_negatives // (self.folds.max() + 1) or 1
        order = np.random.default_rng([self.job.seed, fold]).permutation(len(progress.negatives))
        return progress._replace(negatives=progress.negatives[order[:share]])

    def _with_all(self, folded: Sequence[Progress]) -> Progress:
        """The last pass alone."""
        stages = self._stages(self._data(self.folds >= 0))
        rng, past = np.random.default_rng(self.job.seed), (Level(0, 0),) * (len(stages.sizes) - 1)
        mined = np.concatenate([each.negatives for each in folded])
        return stages.fit(Progress(levels=past), mined, rng, lambda rounds: None)

    def _floors(self, cascades: Sequence[Cascade], length: int) -> np.ndarray:
        augmentation, traces = self.job.settings.augmentation, []
        for fold, cascade in enumerate(cascades):
            if crops := self._positives(self.folds == fold):
                traces.append(held_out_traces(cascade, crops, augmentation, self.job.seed))
        highest = np.maximum(-0.6 - 0.15 * np.arange(length), -1.5)  # new photos differ more
        return held_out_floors(traces, highest)

    def _trials(self, detectors: Sequence[Detector]) -> list[Trial]:
        def trial(index: int) -> Trial:
            photo, fold = self.photos[index], int(self.folds[index])
            if index >= self.searched:
                return Trial(photo, fold, NO_CANDIDATES)
            return Trial(photo, fold, *accepted_windows([detectors[fold].quarry()], photo.read()))

        return thread_map(trial, range(len(self.views)))

    @cached_property
    def searched(self) -> int:
        """How many of the views: all the photos, and the copies that time allows."""
        return max(self._originals, len(self._within(SEARCHED, np.arange(len(self.views)))))

    def _plain_detectors(self, folds: int) -> list[Detector]:
        """Without each fold, and then with all."""
        keep, number = self.job.keep, self.number
        folded = [keep(f"{number}-{k}", partial(self._without, k)) for k in range(folds)]
        last = keep(f"{number}-all", partial(self._with_all, folded))
        cascades = [each.classifier for each in (*folded, last)]
        floors = self._floors(cascades[:-1], max(each.stages for each in cascades))
        cascades = [replace(each, thresholds=floors[: each.stages]) for each in cascades]
        return [Detector(c, self.object_box, self.search, border=self.border) for c in cascades]

    def detector(self) -> Detector:
        folds, rng = int(self.folds.max()) + 1, np.random.default_rng(self.job.seed)
        self.job.formulas.check(self._data(self.folds >= 0), colour=False)
        *detectors, final = self._plain_detectors(folds)
        rescorer = fit_rescorer(trials := self._trials(detectors))
        trials = [t._replace(found=rescorer(t.found, np.empty(0))) for t in trials]
        refiners = fit_refiners(
            trials, self.job.formulas.maps, self.job.settings.descriptor.jitter, folds, rng
        )
        refiner, refined = second_looks(trials[: self.searched], refiners)
        found = [final.finish(c, p.read(), self.search) for c, p in zip(refined, self.photos)]
        validation = self._validation(found)
        return replace(final, steps=(rescorer, refiner), name=self.name, validation=validation)

    def _validation(self, found: Sequence[Detections]) -> dict[str, Any]:
        """The copies help to place the threshold, but only the photos themselves are reported."""
        truths = [Truth(*view.photo.of_class(self.name)[1:]) for view in self.views[: len(found)]]
        threshold = best_threshold(curve(found, truths))
        if not self.folds.any():
            return {"threshold": threshold}
        names = [view.photo.name for view in self.views if not view.is_copy]
        own = found[: len(names)], truths[: len(names)]
        return {"threshold": threshold} | quality(*own, names, threshold)
