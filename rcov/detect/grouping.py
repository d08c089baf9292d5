"""From accepted windows to one box an object."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rcov.detect.settings import Search
from rcov.kernels.grouping import climb, suppress


class Detections(NamedTuple):
    boxes: np.ndarray  # (n, 4): x1, y1, x2, y2
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Detections"]) -> "Detections":
        return cls(*map(np.concatenate, zip(NOTHING, *parts)))

    def take(self, index: np.ndarray) -> "Detections":
        return Detections(self.boxes[index], self.scores[index])

    def best_first(self) -> "Detections":
        return self.take(np.argsort(-self.scores, kind="stable"))


class Found(Detections):
    """What `detect` gives. It unpacks to boxes and scores, and `labels` names each box's class."""

    labels: np.ndarray

    @classmethod
    def of(cls, classes: Sequence[str], parts: Sequence[Detections]) -> "Found":
        found = cls(*Detections.joined(parts))
        found.labels = np.repeat(classes, [len(part.scores) for part in parts])
        return found.take(np.argsort(-found.scores, kind="stable"))

    def take(self, index: np.ndarray) -> "Found":
        some = Found(*super().take(index))
        some.labels = self.labels[index]
        return some


NOTHING = Detections(np.empty((0, 4)), np.empty(0, np.float32))


def box_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of the intersections of boxes. Leading axes broadcast."""
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return sides.clip(0).prod(-1)


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The IoU of each box of a with each of b."""
    shared = shared_areas(a[:, None], b)
    return shared / (box_areas(a)[:, None] + box_areas(b) - shared)


def greedy(found: Detections, overlap: float) -> Detections:
    """Keep each box that shares at most `overlap` of the smaller area with every better one."""
    if not len(found.scores):
        return found
    found = found.best_first()
    return found.take(suppress(found.boxes, overlap) == np.arange(len(found.scores)))


def vote(found: Detections, overlap: float) -> Detections:
    """Greedy suppression, with each kept box moved to the mean of those much like it.

    A box votes if its IoU with the kept one is over 0.5, with the square of its score.
    """
    boxes, scores = found.best_first()
    owners = suppress(boxes, overlap)
    shared, areas = shared_areas(boxes, boxes[owners]), box_areas(boxes)
    weights = (scores / scores[owners]) ** 2 * (3 * shared > areas + areas[owners])
    weights[kept := owners == np.arange(len(owners))] = 1
    sums = np.array([np.bincount(owners, weights * edge, len(kept))[kept] for edge in boxes.T])
    return Detections((sums / np.bincount(owners, weights, len(kept))[kept]).T, scores[kept])


def mean_shift(found: Detections, overlap: float, bandwidth: tuple[float, float]) -> Detections:
    """Fig. 9: the modes of the detections, each with the mean size of those that climb to it.

    `bandwidth` is a share of a box's width and height. Across scales it is a factor of 1.3.
    A mode has the best score of its detections, and modes then suppress each other.
    """
    from scipy.spatial import KDTree

    boxes, scores = found.best_first()
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    points = np.column_stack([centres, np.log(sizes[:, 1])])
    widths = np.column_stack([sizes * bandwidth, np.full(len(sizes), np.log(1.3))])
    tree, weights = KDTree(centres), scores.astype(float)
    modes = np.empty_like(centres)
    for i, reach in enumerate(5 * widths[:, :2].max(1)):
        near = np.array(tree.query_ball_point(centres[i], reach))
        modes[i] = climb(points, widths, weights, i, near)[:2]
    same_mode = suppress(np.hstack([modes - sizes / 2, modes + sizes / 2]), 0.9)
    leaders, members = np.unique(same_mode, return_inverse=True)
    halves = np.column_stack([np.bincount(members, s) / np.bincount(members) / 2 for s in sizes.T])
    merged = np.hstack([modes[leaders] - halves, modes[leaders] + halves])
    return greedy(Detections(merged, scores[leaders]), overlap)


def grouped(found: Detections, search: Search, bandwidth: tuple[float, float]) -> Detections:
    ways: dict[str, Callable[[Detections, float], Detections]] = {
        "greedy": greedy,
        "vote": vote,
        "support": greedy,  # of the clusters that `steps.supported` has made
        "mean-shift": partial(mean_shift, bandwidth=bandwidth),
        "none": lambda found, overlap: found.best_first(),
    }
    return ways[search.grouping](found, search.overlap) if len(found.scores) else found
