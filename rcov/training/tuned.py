"""A detector that checks and tunes itself on the user's photos.

A cascade is trained without each fold of the photos, and searches that fold. What it finds there
sets the early rejection, teaches the steps, and gives the threshold and the reported quality. The
last cascade is then trained on all photos, with the negatives that the others mined.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rcov.detect.cascade import Cascade
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections, box_areas
from rcov.detect.scoring import Truth, curve, figures
from rcov.detect.search import NO_CANDIDATES, accepted_windows
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, thread_map
from rcov.training.augmentation import positive_patches
from rcov.training.corrections import Trial, fit_refiners, fit_rescorer, second_looks
from rcov.training.job import Background, Level, Progress, TrainingSet
from rcov.training.loop import Trainer
from rcov.training.samples import Frame, object_sizes
from rcov.training.settings import Soft, Training, Tuning
from rcov.training.setup import Formulas, cascade_stages, check_memory
from rcov.training.thresholds import held_out_floors
from rcov.training.validation import best_threshold, doubtful_labels
from rcov.training.views import Labelled, View, views_of

SMALLEST, LARGEST = 0.75, 2.0  # the search's sizes, over those of the labelled objects
LOST = 0.12  # the share of held-out objects' windows, several each, that early rejection may lose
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
class _OneClass:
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
        counts = np.array(
            [len(p.objects) for p, v in zip(self.photos, self.views) if not v.is_copy]
        )
        places = np.argsort(np.argsort(-counts, kind="stable"))
        return places[[v.source for v in self.views]] % min(
            self.job.tuning.folds, int(np.count_nonzero(counts))
        )

    @cached_property
    def crops(self) -> list[list[np.ndarray]]:
        """Of each view: its share of the positives."""
        job, rng = self.job, np.random.default_rng(self.job.seed)
        wanted = job.tuning.positives / (1 + job.settings.augmentation.copies)
        share = wanted / sum(np.sqrt(len(photo.objects)) for photo in self.photos)
        chosen = [
            rng.permutation(photo.objects)[
                : int(share * np.sqrt(len(photo.objects)) + rng.random())
            ]
            for photo in self.photos
        ]

        def cut(index: int) -> list[np.ndarray]:
            image = self.photos[index].read() if len(chosen[index]) else np.empty(0)
            crops = [job.frame.cut(image, box) for box in chosen[index]]
            return crops + [
                np.ascontiguousarray(c[..., ::-1]) for c in crops if job.mirror and share > 2
            ]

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
        mined = self._within(
            MINED, np.random.default_rng(self.job.seed).permutation(np.flatnonzero(used))
        )
        window, photos = self.job.frame.shape, [self.photos[index] for index in mined]
        return TrainingSet(window, self.object_box, self._positives(used), photos, self.border)

    def _stages(self, data: TrainingSet) -> Any:
        mining = self.job.settings.mining.model_copy(
            update={"first_scale": self._first, "border": self.border}
        )
        settings = self.job.settings.model_copy(update={"mining": mining})
        check_memory(stages := cascade_stages(data, self.job.formulas, settings, self.job.seed))
        return stages

    def _without(self, fold: int) -> Progress:
        data = self._data((self.folds != fold) | (not self.folds.any()))
        *_, progress = Trainer(data, self._stages(data), self.job.seed).steps()
        return progress

    def _with_all(self, folded: Sequence[Progress]) -> Progress:
        stages, rng = (
            self._stages(self._data(self.folds >= 0)),
            np.random.default_rng(self.job.seed),
        )
        mined = np.concatenate([each.negatives for each in folded])
        mined = mined[
            rng.permutation(len(mined))[: (self.job.settings.soft or Soft()).kept_negatives]
        ]
        return stages.fit(
            Progress(levels=(Level(0, 0),) * (len(stages.sizes) - 1)),
            mined,
            rng,
            lambda rounds: None,
        )

    def _floors(self, cascades: Sequence[Cascade], length: int) -> np.ndarray:
        augmentation, traces = self.job.settings.augmentation, []
        for fold, cascade in enumerate(cascades):
            if crops := self._positives(self.folds == fold):
                patches = positive_patches(crops, cascade.layout, augmentation, self.job.seed)
                traces.append(cascade.outputs(patches).cumsum(0))
        return held_out_floors(traces, length, LOST)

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
        photos = sum(not view.is_copy for view in self.views)
        return max(photos, len(self._within(SEARCHED, np.arange(len(self.views)))))

    def detector(self) -> Detector:
        job, count = self.job, int(self.folds.max()) + 1
        job.formulas.check(self._data(self.folds >= 0), colour=False)
        folded = [job.keep(f"{self.number}-{k}", partial(self._without, k)) for k in range(count)]
        last = job.keep(f"{self.number}-all", partial(self._with_all, folded))
        cascades = [each.classifier for each in (*folded, last)]
        floors = self._floors(cascades[:-1], max(each.stages for each in cascades))
        *detectors, final = (
            Detector(
                replace(c, thresholds=floors[: c.stages]),
                self.object_box,
                self.search,
                border=self.border,
            )
            for c in cascades
        )
        del folded, last
        rescorer = fit_rescorer(trials := self._trials(detectors))
        trials = [t._replace(found=rescorer(t.found, np.empty(0))) for t in trials]
        refiners = fit_refiners(
            trials, cascades[0].encoding, count, np.random.default_rng(job.seed)
        )
        refiner, refined = second_looks(trials[: self.searched], refiners)
        found = thread_map(
            lambda k: final.finish(refined[k], self.photos[k].read(), self.search),
            range(len(refined)),
        )
        validation = self._validation(found)
        steps = rescorer, refiner
        return replace(final, steps=steps, name=self.name, validation=validation)

    def _validation(self, found: Sequence[Detections]) -> dict[str, Any]:
        """The copies help to place the threshold, but only the photos themselves are reported."""
        truths = [Truth(*view.photo.of_class(self.name)[1:]) for view in self.views[: len(found)]]
        threshold = best_threshold(curve(found, truths))
        if not self.folds.any():
            return {"threshold": threshold}
        names = [view.photo.name for view in self.views if not view.is_copy]
        own = found[: len(names)], truths[: len(names)]
        return (
            {"threshold": threshold}
            | figures(*own, threshold)
            | doubtful_labels(*own, names, threshold)
        )


def tuned_detector(photos: Sequence[Labelled], job: Job) -> Detector:
    """With a member for each class that the photos' objects have."""
    frame, classes = job.frame, classes_of(photos)
    sizes = [object_sizes([p.of_class(name) for p in photos], name=name) for name in classes]
    boxes = [frame.object_box(each) for each in sizes]
    searches = [_search(job, each, box) for each, box in zip(sizes, boxes)]
    first = min((s.min_height or 0) / (box[3] - box[1]) for s, box in zip(searches, boxes))
    members = []
    with serial_blas():
        views = views_of(photos, first, job.tuning, job.mirror, job.seed)
        ratio = first if first >= 2 else 1.0
        border = _border(job, views)
        for number, (name, box, search) in enumerate(zip(classes, boxes, searches)):
            own = replace(search.shrunk(ratio), threshold=0)
            member = _OneClass(job, name, views, box, own, border, number).detector()
            threshold = job.search.threshold or member.validation["threshold"]
            members.append(
                replace(member, search=replace(search, threshold=threshold, padding=border))
            )
    return replace(members[0], others=tuple(members[1:]))


def classes_of(photos: Sequence[Labelled]) -> list[str]:
    names = sorted({str(name) for p in photos for name in p.labels[: len(p.labels) - p.ignored]})
    if not names:
        raise InputError("there are 0 objects to learn from")
    return names


def _border(job: Job, views: Sequence[View]) -> int:
    if job.settings.mining.border is not None:
        return job.settings.mining.border
    overhangs = [
        job.frame.overhang((1, *shape), box)
        for photo, _, is_copy, shape in views
        if not is_copy
        for box in photo.boxes[: len(photo.boxes) - photo.ignored]
    ]
    return max(job.frame.border(overhangs), job.search.padding or 0)


def _search(job: Job, sizes: np.ndarray, box: Sequence[float]) -> Search:
    """With the sizes of the labelled objects, and a stride of about a tenth of the window."""
    width, height, cell = box[2] - box[0], box[3] - box[1], job.settings.descriptor.cell
    scales = np.sqrt(sizes.prod(1) / (width * height))
    low = max(*np.quantile(scales, [0.02, 0.25]) * [SMALLEST, 0.45], 0.6)
    stride = cell * max(round(job.frame.window.min() / 10 / cell), 1)
    return replace(
        job.search,
        stride=max(job.search.stride, stride),
        min_height=job.search.min_height or round(float(low * height), 1),
        max_height=job.search.max_height
        or round(float(max(scales.max(), low) * LARGEST * height), 1),
    )
