"""Whole-photo evaluation: the Caltech miss rate, and COCO's average precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcov.datasets.labels import Photo
from rcov.detect.grouping import Detections, box_areas, shared_areas

FALSE, ABSORBED = -1, -2  # what a detection matched, if not the object of that index
MATCH = 0.5
SLACK = 1.25  # a detection this much under the least height may still find an object of it


class Curve(NamedTuple):
    """Counts after each detection, in descending order of score."""

    scores: np.ndarray
    hits: np.ndarray
    false_positives: np.ndarray
    objects: int
    photos: int

    @property
    def miss_rate(self) -> np.ndarray:
        return 1 - self.hits / self.objects

    @property
    def fppi(self) -> np.ndarray:
        return self.false_positives / self.photos

    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate at nine values of FPPI from 0.01 to 1."""
        rates = np.append(1, self.miss_rate)[
            np.searchsorted(self.fppi, np.logspace(-2, 0, 9), "right")
        ]
        return float(np.exp(np.log(rates.clip(1e-10)).mean()))

    def average_precision(self) -> float:
        """The mean, over 101 recalls, of the best precision at that recall or beyond."""
        precision = np.append(self.hits / (self.hits + self.false_positives), 0)
        best = np.maximum.accumulate(precision[::-1])[::-1]
        return float(best[np.searchsorted(self.hits / self.objects, np.linspace(0, 1, 101))].mean())


def with_aspect(boxes: np.ndarray, aspect: float | None) -> np.ndarray:
    """Set each box's width to `aspect` times its height, about its centre."""
    if not aspect:
        return boxes
    centre, half = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 3] - boxes[:, 1]) * aspect / 2
    return np.column_stack([centre - half, boxes[:, 1], centre + half, boxes[:, 3]])


def ignoring_under(photo: Photo, height: float) -> Photo:
    small = photo.boxes[:, 3] - photo.boxes[:, 1] < height
    return Photo(photo.path, photo.boxes[~small], np.vstack([photo.ignored, photo.boxes[small]]))


def tall_enough(found: Detections, height: float) -> Detections:
    """Where objects under `height` are ignored, so are detections well under it."""
    return found.take(found.boxes[:, 3] - found.boxes[:, 1] >= height / SLACK)


def match(found: Detections, photo: Photo, aspect: float | None = None) -> np.ndarray:
    """Greedily, best first, at IoU 0.5. An ignored box absorbs what lies half inside it."""
    boxes, truth = with_aspect(found.boxes, aspect), with_aspect(photo.boxes, aspect)
    shared, areas = shared_areas(boxes[:, None], truth), box_areas(boxes)[:, None]
    overlaps = shared / (areas + box_areas(truth) - shared)
    absorbed = (shared_areas(boxes[:, None], photo.ignored) >= MATCH * areas).any(1)
    matches = np.where(absorbed, ABSORBED, FALSE)
    for index in np.argsort(-found.scores, kind="stable"):
        if overlaps[index].max(initial=0) >= MATCH:
            matches[index] = overlaps[index].argmax()
            overlaps[:, matches[index]] = 0
    return matches


def curve(
    found: Sequence[Detections], photos: Sequence[Photo], aspect: float | None = None
) -> Curve:
    matches = np.concatenate([match(*pair, aspect) for pair in zip(found, photos)])
    scores = np.concatenate([each.scores for each in found])
    order = np.argsort(-scores, kind="stable")
    order = order[matches[order] != ABSORBED]
    hits, objects = matches[order] >= 0, sum(len(photo.boxes) for photo in photos)
    return Curve(scores[order], np.cumsum(hits), np.cumsum(~hits), objects, len(photos))


def average_precision(found: Sequence[Detections], photos: Sequence[Photo]) -> float:
    """COCO's AP at IoU 0.5: boxes as they are, and the best 100 of each photo."""
    return curve(
        [each.best_first().take(np.arange(min(len(each.scores), 100))) for each in found], photos
    ).average_precision()
