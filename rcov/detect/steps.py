"""What can follow the scan: rescoring from neighbouring windows, and a second look at each box."""

from dataclasses import dataclass

import numpy as np

from rcov.descriptors.encoding import Encoding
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


@dataclass(frozen=True, eq=False)
class Rescorer:
    """One box for each cluster of windows. It scores log(1 + the odds that it is an object)."""

    weights: np.ndarray  # of the five facts of `neighbourhoods`, then the intercept
    spare: int = 24  # boxes that are kept besides the likely ones, and as many again as those

    def check(self) -> None:
        _check((self.weights, (6,)), (np.array(self.spare, int), ()))

    def __call__(self, candidates: Candidates, image: np.ndarray) -> Candidates:
        leaders, boxes, facts = neighbourhoods(candidates.boxes, candidates.scores)
        logits = facts @ self.weights[:-1] + self.weights[-1]
        best = np.argsort(-logits, kind="stable")[: self.spare + 2 * np.sum(logits > LIKELY)]
        scores = np.logaddexp(0, logits.clip(-60)).astype(np.float32)
        return candidates.take(leaders)._replace(boxes=boxes, scores=scores).take(best)


def log_odds(rescored: Candidates) -> np.ndarray:
    return np.log(np.expm1(rescored.scores.clip(1e-30, 60)))


def as_shapes(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sizes."""
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def moves(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Shifts as shares of a box's size, and logarithms of the growth of its sides."""
    (centres, sizes), (new_centres, new_sizes) = as_shapes(boxes), as_shapes(targets)
    return np.hstack([(new_centres - centres) / sizes, np.log(new_sizes / sizes)])


def moved(boxes: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The inverse of `moves`, for steps of up to a half."""
    (centres, sizes), steps = as_shapes(boxes), steps.clip(-0.5, 0.5)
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


@dataclass(frozen=True, eq=False)
class Refiner:
    """Moves each box onto its object, and judges it there. Scores become probabilities."""

    encoding: Encoding
    subwindows: np.ndarray
    weights: np.ndarray  # (length of a `described` row, 9): first and later `moves`; a verdict
    blend: np.ndarray  # in the log-odds: the weights of the score so far and of the verdict, and 1
    looks: int = 3

    def check(self) -> None:
        self.encoding.layout.check(self.subwindows)
        length = np.take(self.encoding.lengths, self.subwindows[:, 0]).sum() + 2
        _check((self.weights, (length, 9)), (self.blend, (3,)))
        if self.looks not in range(1, 10) or self.encoding.base_size:
            raise ValueError("its refiner cannot be used")

    def looked(self, image: np.ndarray, found: Candidates) -> tuple[Candidates, np.ndarray]:
        """The boxes once moved, and the last verdict on each. Hopeless ones get only one look."""

        def look(part: slice) -> np.ndarray:
            return (
                described(self.encoding, self.subwindows, image, found.boxes[part]) @ self.weights
            )

        verdicts = np.empty(0)
        for turn in range(self.looks if len(found.boxes) else 0):
            if turn:
                found = _promising(found, verdicts + log_odds(found) / 12)
            count = len(found.boxes)
            outputs = np.vstack(thread_map(look, spans(count, np.clip(-(-count // 2), 6, 32))))
            found = found._replace(
                boxes=moved(found.boxes, outputs[:, 4:8] if turn else outputs[:, :4])
            )
            verdicts = outputs[:, 8]
        return found, verdicts

    def __call__(self, candidates: Candidates, image: np.ndarray) -> Candidates:
        with serial_blas():
            return self.judged(*self.looked(image, candidates))

    def judged(self, found: Candidates, verdicts: np.ndarray) -> Candidates:
        logits = self.blend @ [log_odds(found), verdicts, np.ones_like(verdicts)]
        return found._replace(scores=probabilities(logits))


def _promising(found: Candidates, merits: np.ndarray) -> Candidates:
    """Boxes that have moved onto the same thing become their mean."""
    leaders, means, _ = neighbourhoods(found.boxes, np.exp(2 * merits.clip(-9, 9)).astype("f4"))
    return (
        found.take(leaders)
        ._replace(boxes=means)
        .take(merits[leaders] >= min(HOPELESS, merits.max()))
    )
