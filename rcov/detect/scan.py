"""Scoring every window of a grid, a block at a time, so that memory is the same for any image."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.pyramid import Shape
from rcov.kernels.tables import Windows
from rcov.kernels.threads import spans, thread_map

BLOCK = 640  # pixels, each way, over which the windows of one block start


class Classifier(Protocol):
    @property
    def layout(self) -> Layout: ...

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int: ...


class Grid(NamedTuple):
    """The top and left edges of windows."""

    ys: range
    xs: range

    @classmethod
    def over(cls, shape: tuple[int, ...], window: Shape, stride: int, border: int = 0) -> "Grid":
        """The windows that reach at most `border` pixels outside an image."""
        return cls(
            range(-border, shape[-2] + border - window[0] + 1, stride),
            range(-border, shape[-1] + border - window[1] + 1, stride),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)


class Scan(NamedTuple):
    scores: np.ndarray
    evaluated: int  # learners, over all windows


def _blocks(edges: range, cell: int) -> Iterator[slice]:
    """Parts of an axis, each with its windows a whole number of cells apart."""
    period = math.lcm(edges.step, cell) // edges.step
    parts = -(-len(edges) * edges.step // BLOCK)
    for span in spans(len(edges), -(-len(edges) // max(parts, 1)) or 1):
        for start in range(span.start, span.stop)[:period]:
            yield slice(start, span.stop, period)


def _trim(part: slice, used: Any) -> slice:
    first, last = np.flatnonzero(used)[[0, -1]] * part.step + part.start
    return slice(first, last + 1, part.step)


def scan(
    classifier: Classifier,
    image: np.ndarray,
    grid: Grid,
    wanted: np.ndarray | None = None,
    first_stage: int = 0,
) -> Scan:
    """Score a grid of windows. Those not `wanted` score minus infinity."""
    scores, evaluated = scan_all([classifier], image, grid, wanted, first_stage)
    return Scan(scores[0], evaluated)


def scan_all(
    classifiers: Sequence[Classifier],
    image: np.ndarray,
    grid: Grid,
    wanted: np.ndarray | None = None,
    first_stage: int = 0,
) -> Scan:
    """The same with a grid of scores for each of several classifiers, which share their tables."""
    layout, last = classifiers[0].layout, len(classifiers) - 1
    scores = np.full((len(classifiers), *grid.shape), -np.inf, np.float32)
    mask = np.ones(grid.shape, bool) if wanted is None else wanted

    def score_block(block: tuple[slice, slice]) -> int:
        if wanted is not None:
            if not wanted[block].any():
                return 0
            block = _trim(block[0], wanted[block].any(1)), _trim(block[1], wanted[block].any(0))
        chosen, evaluated = mask[block], 0
        windows = layout.tables.of_grid(image, grid.ys[block[0]], grid.xs[block[1]], chosen)
        for k, classifier in enumerate(classifiers):
            # Scoring uses the windows up, so all but the last get a copy.
            own = windows if k == last else windows.take(np.arange(windows.size))
            found = np.full(chosen.size, -np.inf, np.float32)
            evaluated += classifier.score(own, found, first_stage)
            scores[k][block] = found.reshape(chosen.shape)
        return evaluated

    blocks = [(y, x) for y in _blocks(grid.ys, layout.cell) for x in _blocks(grid.xs, layout.cell)]
    return Scan(scores, sum(thread_map(score_block, blocks)))


def score_patches(classifier: Classifier, patches: np.ndarray) -> np.ndarray:
    tables, scores = classifier.layout.tables, np.empty(len(patches), np.float32)

    def score(span: slice) -> None:
        classifier.score(tables.of_patches(patches[span]), scores[span])

    thread_map(score, tables.batches(len(patches)))
    return scores
