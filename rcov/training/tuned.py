"""From the user's photos to a detector of all their classes: sizes, border and shared views."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rcov.detect.detector import Detector
from rcov.detect.pyramid import reduction
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas
from rcov.training.one_class import Job, OneClass
from rcov.training.samples import fitted_search, object_sizes
from rcov.training.views import Labelled, View, views_of


def tuned_detector(photos: Sequence[Labelled], job: Job) -> Detector:
    """With a member for each class that the photos' objects have."""
    frame, classes = job.frame, classes_of(photos)
    sizes = sizes_by_class(photos)
    boxes = [frame.object_box(each) for each in sizes]
    cell = job.settings.descriptor.cell
    searches = [fitted_search(job.search, frame, cell, *each) for each in zip(sizes, boxes)]
    first = min((s.min_height or 0) / (box[3] - box[1]) for s, box in zip(searches, boxes))
    members = []
    with serial_blas():
        views = views_of(photos, first, job.tuning, job.mirror, job.seed)
        border = _border(job, views)
        for number, (name, box, search) in enumerate(zip(classes, boxes, searches)):
            own = replace(search.shrunk(reduction(first)), threshold=0)
            member = OneClass(job, name, views, box, own, border, number).detector()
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


def sizes_by_class(photos: Sequence[Labelled]) -> list[np.ndarray]:
    names = classes_of(photos)
    return [object_sizes([p.of_class(name) for p in photos], name=name) for name in names]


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
