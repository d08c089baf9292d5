"""What can follow the scan: rescoring from neighbouring windows, and a second look at each box."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rcov.descriptors.encoding import Encoding
from rcov.detect.grouping import overlaps
from rcov.detect.search import Candidates
from rcov.kernels.neighbours import neighbourhoods
from rcov.kernels.resample import cut_out
from rcov.kernels.threads import serial_blas, spans, thread_map

CONTEXT = 0.19  # the share of a box that a second look takes in on each side
LIKELY = -1.0  # log-odds
HOPELESS = -0.15  # a verdict runs from 0 at an IoU of 0.3 to 1 at 0.8


def probabilities(logits: np.ndarray) -> np.ndarray:
    return (1 / (1 + np.exp(-logits.clip(-60, 60)))).astype(np.float32)


def _check(*arrays: tuple[np.ndarray, tuple[int, ...]]) -> None:
    if not all(each.shape == shape and np.isfinite(each).all() for each, shape in arrays):
        raise ValueError("a step's arrays do not fit together")


def clustered(candidates: Candidates) -> tuple[Candidates, np.ndarray]:
    """One box for each cluster of windows, and its facts as they would be on the usual grid."""
    leaders, boxes, facts = neighbourhoods(candidates.boxes, candidates.scores)
    shares = candidates.shares[leaders] / (4**2 * np.log(1.25))
    facts[:, 1] = np.log1p(np.expm1(facts[:, 1]) * shares)
    facts[:, 2] += np.log(shares)
    return candidates.take(leaders)._replace(boxes=boxes), facts


def supported(candidates: Candidates, nested: float) -> Candidates:
    """One box for each cluster, scored by its best window, by all of them, and by what it holds.

    Legs and torsos pass for smaller people, but nothing larger does. So they speak for the whole.
    """
    clusters, facts = clustered(candidates)
    own = (0.3 * facts[:, 0] + 0.6 * facts[:, 1]).astype(np.float32)  # on about a window's scale
    leaders, _, facts = neighbourhoods(clusters.boxes, own)
    scores = own[leaders] + nested * np.minimum(own[leaders], facts[:, 4], dtype=np.float32)
    return clusters.take(leaders)._replace(scores=scores)


@dataclass(frozen=True, eq=False)
class Rescorer:
    """One box for each cluster of windows. It scores log(1 + the odds that it is an object)."""

    weights: np.ndarray  # of the five facts of `neighbourhoods`, then the intercept
    spare: int = 24  # it keeps so many boxes, and two more for each object that it expects

    def check(self) -> None:
        _check((self.weights, (6,)), (np.array(self.spare, int), ()))

    def __call__(self, candidates: Candidates, image: np.ndarray) -> Candidates:
        leaders, facts = clustered(candidates)
        logits = facts @ self.weights[:-1] + self.weights[-1]
        expected = max(np.sum(logits > LIKELY), int(probabilities(logits).sum()))
        best = np.argsort(-logits, kind="stable")[: self.spare + 2 * expected]
        scores = np.logaddexp(0, logits.clip(-60)).astype(np.float32)
        return leaders._replace(scores=scores).take(best)


def log_odds(rescored: Candidates) -> np.ndarray:
    return np.log(np.expm1(rescored.scores.clip(1e-30, 60)))


def as_shapes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sizes."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def moves(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Shifts as shares of a box's size, and logarithms of the growth of its sides."""
    (centres, sizes), (new_centres, new_sizes) = as_shapes(boxes), as_shapes(targets)
    return np.hstack([(new_centres - centres) / sizes, np.log(new_sizes / sizes)])


def moved(boxes: np.ndarray, steps: np.ndarray, most: float = 0.5) -> np.ndarray:
    """The inverse of `moves`, for steps of up to `most`."""
    (centres, sizes), steps = as_shapes(boxes), steps.clip(-most, most)
    centres, halves = centres + steps[:, :2] * sizes, sizes * np.exp(steps[:, 2:]) / 2
    return np.hstack([centres - halves, centres + halves])


def described(
    encoding: Encoding, subwindows: np.ndarray, image: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    """A row for each box, stretched to fill the window: its subwindows' vectors, its shape, 1."""
    layout, (centres, sizes) = encoding.layout, as_shapes(boxes)
    halves = sizes * (0.5 + CONTEXT) * np.divide(layout.patch_shape[:0:-1], layout.window[::-1])
    patches = cut_out(image, np.hstack([centres - halves, centres + halves]), layout.patch_shape)
    vectors = encoding.vectors(layout.tables.of_patches(patches), subwindows)
    shapes = np.log(sizes[:, 0] / sizes[:, 1], dtype=np.float32)
    return np.column_stack([vectors.T, shapes, np.ones_like(shapes)])


def described_length(encoding: Encoding, subwindows: np.ndarray) -> int:
    return int(np.take(encoding.lengths, subwindows[:, 0]).sum()) + 2


class Looked(NamedTuple):
    found: Candidates  # where the scan puts them
    moves: np.ndarray  # from there to where the looks do
    verdicts: np.ndarray


@dataclass(frozen=True, eq=False)
class Refiner:
    """Moves each box onto its object, and judges it there. Scores become probabilities."""

    encoding: Encoding
    subwindows: np.ndarray
    weights: np.ndarray  # (length of a `described` row, 9): first and later `moves`; a verdict
    blend: np.ndarray  # in the log-odds: the weights of the score so far and of the verdict, and 1
    trust: np.ndarray  # (5, 4): from a box's `moves` in all, and 1, to those that it keeps
    looks: int = 3

    def check(self) -> None:
        self.encoding.layout.check(self.subwindows)
        length = described_length(self.encoding, self.subwindows)
        _check((self.weights, (length, 9)), (self.blend, (3,)), (self.trust, (5, 4)))
        if self.looks not in range(1, 10) or self.encoding.base_size:
            raise ValueError("its refiner cannot be used")

    def looked(self, image: np.ndarray, found: Candidates) -> Looked:
        """Hopeless boxes get only one look."""
        first, boxes, verdicts = found, found.boxes, np.empty(0)

        def look(part: slice) -> np.ndarray:
            return described(self.encoding, self.subwindows, image, boxes[part]) @ self.weights

        for turn in range(self.looks if len(boxes) else 0):
            if turn:
                kept, boxes = _promising(boxes, verdicts + log_odds(found) / 12)
                found = found.take(kept)
            size = np.clip(-(-len(boxes) // 2), 6, 32)
            outputs = np.vstack(thread_map(look, spans(len(boxes), size)))
            boxes = moved(boxes, outputs[:, 4:8] if turn else outputs[:, :4])
            verdicts = outputs[:, 8]
        found = found._replace(boxes=_anchors(boxes, first))
        return Looked(found, moves(found.boxes, boxes), verdicts)

    def judged(self, looked: Looked) -> Candidates:
        found, steps, verdicts = looked
        logits = self.blend @ [log_odds(found), verdicts, np.ones_like(verdicts)]
        boxes = moved(found.boxes, steps @ self.trust[:4] + self.trust[4], np.inf)
        return found._replace(boxes=boxes, scores=probabilities(logits))

    def __call__(self, candidates: Candidates, image: np.ndarray) -> Candidates:
        with serial_blas():
            return self.judged(self.looked(image, candidates))


def _anchors(boxes: np.ndarray, scanned: Candidates) -> np.ndarray:
    """Where the scan itself puts each box: the mean of its boxes that are like it."""
    anchors, x = boxes.copy(), scanned.boxes[:, 0]
    order = np.argsort(boxes[:, 0])
    for own in (order[span] for span in spans(len(boxes), 128)):
        near = scanned.take((x < boxes[own, 2].max()) & (scanned.boxes[:, 2] > boxes[own[0], 0]))
        weights = (overlaps(boxes[own], near.boxes) > 0.4) * near.scores.astype(float)
        sums = weights @ near.boxes + 1e-9 * boxes[own]
        anchors[own] = sums / (weights.sum(1, keepdims=True) + 1e-9)
    return anchors


def _promising(boxes: np.ndarray, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of boxes that have moved onto the same thing, the index of the best and their mean."""
    leaders, means, _ = neighbourhoods(boxes, np.exp(2 * merits.clip(-9, 9)).astype("f4"))
    kept = merits[leaders] >= min(HOPELESS, merits.max())
    return leaders[kept], means[kept]
