"""Scoring boxes against labels: the Caltech miss rate, and COCO's average precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcov.detect.grouping import Detections, box_areas, overlaps, shared_areas

FALSE, ABSORBED = -1, -2  # what a detection matched, if not the object of that index
MATCH = 0.5
SLACK = 1.25  # a detection this much under the least height may still find an object of it


class Truth(NamedTuple):
    """One photo's objects of one class, and the boxes that count neither way."""

    boxes: np.ndarray
    ignored: np.ndarray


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

    @property
    def f1(self) -> np.ndarray:
        return 2 * self.hits / (self.hits + self.false_positives + self.objects)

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


def ignoring_under(photo: Truth, height: float) -> Truth:
    small = photo.boxes[:, 3] - photo.boxes[:, 1] < height
    return Truth(photo.boxes[~small], np.vstack([photo.ignored, photo.boxes[small]]))


def tall_enough(found: Detections, height: float) -> Detections:
    """Where objects under `height` are ignored, so are detections well under it."""
    return found.take(found.boxes[:, 3] - found.boxes[:, 1] >= height / SLACK)


def match(
    found: Detections, photo: Truth, aspect: float | None = None, least: float = MATCH
) -> np.ndarray:
    """Greedily, best first, at that IoU. An ignored box absorbs what lies so far inside it."""
    boxes = with_aspect(found.boxes, aspect)
    table = overlaps(boxes, with_aspect(photo.boxes, aspect))
    inside = shared_areas(boxes[:, None], photo.ignored) >= least * box_areas(boxes)[:, None]
    matches, order = (
        np.where(inside.any(1), ABSORBED, FALSE),
        np.argsort(-found.scores, kind="stable"),
    )
    for index in order[table.max(1, initial=0)[order] >= least]:
        if table[index].max() >= least:
            matches[index] = table[index].argmax()
            table[:, matches[index]] = 0
    return matches


def curve(
    found: Sequence[Detections],
    photos: Sequence[Truth],
    aspect: float | None = None,
    least: float = MATCH,
) -> Curve:
    matches = np.concatenate([match(*pair, aspect, least) for pair in zip(found, photos)])
    scores = np.concatenate([each.scores for each in found])
    order = np.argsort(-scores, kind="stable")
    order = order[matches[order] != ABSORBED]
    hits, objects = matches[order] >= 0, sum(len(photo.boxes) for photo in photos)
    return Curve(scores[order], np.cumsum(hits), np.cumsum(~hits), objects, len(photos))


def figures(
    found: Sequence[Detections], photos: Sequence[Truth], threshold: float | None = None
) -> dict[str, float]:
    """COCO's APs, on the best 100 boxes of each photo; precision and recall over a threshold."""
    best = [each.best_first().take(np.arange(min(len(each.scores), 100))) for each in found]
    aps = [
        curve(best, photos, None, least).average_precision() for least in np.linspace(0.5, 0.95, 10)
    ]
    whole = curve(found, photos)
    result = {"ap50": aps[0], "ap75": aps[5], "ap": float(np.mean(aps))}
    if threshold is not None:
        kept = int(np.sum(whole.scores > threshold))
        hits = int(np.append(0, whole.hits)[kept])
        result |= {"precision": hits / max(kept, 1), "recall": hits / whole.objects}
    return result | {"photos": whole.photos, "objects": whole.objects}
