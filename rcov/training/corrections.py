"""Fitting a detector's steps to what its cascade finds in photos that it has not seen."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg

from rcov.descriptors.charts import log_cholesky
from rcov.descriptors.encoding import Encoding
from rcov.descriptors.feature_maps import chroma, hues
from rcov.descriptors.features import FeatureMap
from rcov.descriptors.tables import Layout
from rcov.detect.grouping import overlaps
from rcov.detect.search import Candidates
from rcov.detect.steps import (
    Refiner,
    Rescorer,
    clustered,
    described,
    described_length,
    log_odds,
    moved,
    moves,
    probabilities,
)
from rcov.kernels.threads import spans, thread_map
from rcov.training.job import Background

SIDE, CELL = 44, 4  # of the refiner's window
PARTS = [(0, 4), (2, 6), (5, 9), (7, 11)]  # in cells, down and across
SAMPLES = 1500, 3500  # of each kind, disturbed labels and found boxes: the least and the most
RIDGES = (0.1, 1.0, 8.0)
LONGEST = 3000  # a described box has the first feature maps that fit in so many numbers


class Trial(NamedTuple):
    """A photo, and what a cascade that had not seen it found there."""

    photo: Background
    fold: int
    found: Candidates


Drawn = list[tuple[Trial, np.ndarray]]  # with the boxes to learn from


def best_overlaps(boxes: np.ndarray, photo: Background) -> tuple[np.ndarray, np.ndarray]:
    """Each box's IoU with its nearest object, and that object. It is NaN on an ignored one."""
    labels = np.vstack([photo.objects, photo.ignored, [-99.0, -99, -98, -98]])
    table = overlaps(boxes, labels)
    nearest, best = table.argmax(1), table.max(1)
    return np.where((nearest >= len(photo.objects)) & (best > 0.3), np.nan, best), labels[nearest]


def logistic(facts: np.ndarray, fits: np.ndarray, prior: Any) -> np.ndarray:
    """Weights and an intercept for the log-odds of an IoU over 0.5, drawn towards the `prior`."""
    x, weights = np.column_stack([facts, np.ones(len(facts))])[fits == fits], np.array(prior, float)
    truth = ((fits[fits == fits] - 0.4) / 0.2).clip(0, 1)
    pull = np.diag([*[2.0] * facts.shape[1], 0.1])
    for _ in range(25):
        p = probabilities(x @ weights).astype(float)
        curvature = (x.T * np.maximum(p * (1 - p), 1e-3)) @ x + pull
        step = np.linalg.solve(curvature, (truth - p) @ x - pull @ (weights - prior))
        weights += step / max(abs(x @ step).max(initial=0) / 6, 1)
    return weights


def fit_rescorer(trials: Sequence[Trial]) -> Rescorer:
    seen = [clustered(trial.found) for trial in trials]
    fits = [best_overlaps(found.boxes, t.photo)[0] for (found, _), t in zip(seen, trials)]
    facts = np.vstack([facts for _, facts in seen])
    return Rescorer(logistic(facts, np.concatenate(fits), [0.3, 0.5, 0.5, 0, 0, -5]))


def _grid(layout: Layout) -> np.ndarray:
    """For each feature map, the whole window and overlapping parts of it."""
    parts = [(top, left, bottom, right) for (top, bottom), (left, right) in product(PARTS, PARTS)]
    boxes = [(0, 0, *layout.cells), *parts]
    return np.array([(k, *box) for k in range(len(layout.maps)) for box in boxes], np.int64)


def _samples(trial: Trial, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Boxes to learn from: disturbed objects, and what the cascade found.

    A crowded photo counts as the root of its objects, since they are much alike.
    """
    objects, found = trial.photo.objects, trial.found.boxes
    count = int(np.sqrt(len(objects)) * shares[0] + rng.random())
    objects = objects[rng.integers(max(len(objects), 1), size=count)]
    spreads = np.exp(rng.uniform(np.log(0.025), np.log(0.16), (count, 1))) * [1, 1, 1.3, 1.3]
    jittered = moved(objects, rng.normal(size=spreads.shape) * spreads)
    return np.vstack([jittered, found[rng.random(len(found)) < shares[1]]])


def _ridge(x: np.ndarray, y: np.ndarray, folds: np.ndarray, count: int) -> np.ndarray:
    """Weights without each fold and then with all, at the ridge that the folds favour.

    The last column of x is 1, and is not penalised. A row of fold -1 is not used. One fold alone
    is not held out.
    """
    some = x[np.flatnonzero(folds >= 0)[::4], :-1]
    centre, spread, size = some.mean(0), some.std(0), x.shape[1]
    spread = np.hypot(spread, np.median(spread))  # a feature that hardly varies is not blown up

    sums = np.empty((count, size + y.shape[1], size + y.shape[1]), np.float32)
    gram = np.empty((size, size), np.float32)

    def products(fold: int) -> None:
        z = np.empty((len(rows := np.flatnonzero(folds == fold)), size + y.shape[1]), np.float32)
        for span in spans(len(rows), 256):
            z[span, :size], z[span, size:] = x[rows[span]], y[rows[span]]
        z[:, : size - 1] -= centre
        z[:, : size - 1] /= spread
        np.matmul(z.T, z, out=sums[fold])

    thread_map(products, range(count))

    def solve(ridge: float, fold: int) -> tuple[float, np.ndarray]:
        rest = [each[:size] for k, each in enumerate(sums) if k != fold or count == 1]
        gram[:] = rest[0][:, :size]
        for each in rest[1:]:
            np.add(gram, each[:, :size], out=gram)
        samples, targets = max(gram[-1, -1], 1), sum(each[:, size:] for each in rest)
        gram[np.diag_indices(size)] += np.append(np.full(size - 1, ridge * samples), 1e-3)
        root = scipy.linalg.cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
        weights = scipy.linalg.cho_solve(root, targets, check_finite=False)
        residual = np.vstack([weights, -np.eye(y.shape[1], dtype=np.float32)])
        return np.vdot(residual, sums[fold % count] @ residual), weights

    ridges = RIDGES if count > 1 else RIDGES[1:2]
    tried = [solve(*pair) for pair in product(ridges, range(count))]
    best = np.reshape([error for error, _ in tried], (-1, count)).sum(1).argmin()
    weights = np.array([w for _, w in [*tried[best * count :][:count], solve(ridges[best], count)]])
    weights[:, :-1] /= spread[:, None]
    weights[:, -1] -= centre @ weights[:, :-1]
    return weights


class _Lessons(NamedTuple):
    """A row for each box."""

    x: np.ndarray
    fits: np.ndarray  # its IoU
    moves: np.ndarray  # onto its object
    folds: np.ndarray

    def movers(self, folds: int) -> np.ndarray:
        return _ridge(self.x, self.moves, np.where(self.fits > 0.3, self.folds, -1), folds)

    def judges(self, folds: int) -> np.ndarray:
        verdicts = 2 * (self.fits[:, None].clip(0.3, 0.8) - 0.3)
        return _ridge(self.x, verdicts, np.where(self.fits == self.fits, self.folds, -1), folds)


def _rows(drawn: Drawn) -> list[slice]:
    return [slice(*ends) for ends in pairwise(np.cumsum([0, *(len(b) for _, b in drawn)]))]


def _lessons(encoding: Encoding, grid: np.ndarray, drawn: Drawn) -> _Lessons:
    """The rows are written in place, since they are most of a training's memory."""
    rows = _rows(drawn)
    x = np.empty((rows[-1].stop, described_length(encoding, grid)), np.float32)

    def lesson(index: int) -> tuple[np.ndarray, ...]:
        (photo, fold, _), boxes = drawn[index]
        (fits, objects), image = best_overlaps(boxes, photo), photo.read()
        for span in spans(len(boxes), 64):
            x[rows[index]][span] = described(encoding, grid, image, boxes[span])
        return fits, moves(boxes, objects), np.full(len(boxes), fold)

    return _Lessons(x, *map(np.concatenate, zip(*thread_map(lesson, range(len(drawn))))))


def fit_refiners(
    trials: Sequence[Trial],
    maps: tuple[FeatureMap, ...],
    jitter: float,
    folds: int,
    rng: np.random.Generator,
) -> list[Refiner]:
    """One without each fold, and then one with all. Their blend is not yet fitted.

    The later moves and the verdict are learned on boxes that have moved once: a wrong one then
    looks more like an object.
    """
    maps = tuple(chroma if each == hues else each for each in maps)  # edges place a box better
    lengths = np.cumsum([each.size**2 * (len(PARTS) ** 2 + 1) // 2 for each in maps])
    layout = Layout(SIDE, SIDE, CELL, maps[: int(np.sum(lengths < LONGEST)) or 1])
    encoding = Encoding(layout, Encoding.charts_for(layout.maps, log_cholesky), jitter, True)
    counts = np.sum([[np.sqrt(len(t.photo.objects)), len(t.found.boxes)] for t in trials], 0)
    shares, grid = np.clip(25 * counts[0], *SAMPLES) / np.maximum(counts, 1), _grid(layout)
    drawn = [(trial, boxes) for trial in trials if len(boxes := _samples(trial, shares, rng))]

    first = _lessons(encoding, grid, drawn)
    movers, rows = first.movers(folds), _rows(drawn)
    drawn = [(t, moved(b, first.x[own] @ movers[t.fold])) for (t, b), own in zip(drawn, rows)]
    del first
    second = _lessons(encoding, grid, drawn)
    every = np.dstack([movers, second.movers(folds), second.judges(folds)])
    return [
        Refiner(encoding, grid, weights, np.array([0.5, 6, -3]), np.eye(5, 4)) for weights in every
    ]


def second_looks(
    trials: Sequence[Trial], refiners: Sequence[Refiner]
) -> tuple[Refiner, list[Candidates]]:
    """The last refiner with its blend, and what each of the others makes of its fold's boxes."""
    looks = thread_map(lambda t: refiners[t.fold].looked(t.photo.read(), t.found), trials)
    ends = (moved(look.found.boxes, look.moves, np.inf) for look in looks)
    objects = [best_overlaps(boxes, trial.photo) for boxes, trial in zip(ends, trials)]
    wanted = np.vstack([moves(look.found.boxes, own) for look, (_, own) in zip(looks, objects)])
    made, fits = np.vstack([look.moves for look in looks]), np.concatenate([f for f, _ in objects])
    final = replace(refiners[-1], trust=_trust(made[fits > 0.5], wanted[fits > 0.5]))
    fits = np.concatenate(
        [best_overlaps(final.judged(k).boxes, t.photo)[0] for k, t in zip(looks, trials)]
    )
    facts = np.vstack([np.column_stack([log_odds(look.found), look.verdicts]) for look in looks])
    final = replace(final, blend=logistic(facts, fits, final.blend))
    return final, [*map(final.judged, looks)]


def _trust(made: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How much of a move's shift, growth and change of shape was right, by least squares.

    It is taken halfway to all of it, since the last refiner has seen more than those of the folds.
    """
    axes = scipy.linalg.block_diag(np.eye(2), np.array([[1, 1], [1, -1]]) / 2**0.5)
    means = [each.sum(0) / (len(each) + 1) for each in (made, wanted)]
    x, y = (made - means[0]) @ axes, (wanted - means[1]) @ axes
    shares = (((x * y).sum(0) + 0.02) / ((x * x).sum(0) + 0.02)).clip(0, 1.2)
    slopes = axes @ np.diag((shares + 1) / 2) @ axes
    return np.vstack([slopes, means[1] - means[0] @ slopes])
