"""Scoring every window of a grid, a block at a time, so that memory is the same for any image."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from rcov.descriptors.tables import Layout, Windows
from rcov.kernels.cascade import list_windows
from rcov.kernels.threads import scratch, spans, thread_map
from rcov.kernels.tracing import LANES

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
    def over(cls, shape: tuple[int, ...], layout: Layout, stride: int, border: int = 0) -> "Grid":
        """The windows that reach at most `border` pixels outside an image."""
        return cls(
            range(-border, shape[0] + border - layout.height + 1, stride),
            range(-border, shape[1] + border - layout.width + 1, stride),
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
    layout = classifier.layout
    scores = np.full(grid.shape, -np.inf, np.float32)
    mask = np.ones(grid.shape, bool) if wanted is None else wanted

    def score_block(block: tuple[slice, slice]) -> int:
        if wanted is not None:
            if not wanted[block].any():
                return 0
            block = _trim(block[0], wanted[block].any(1)), _trim(block[1], wanted[block].any(0))
        ys, xs, chosen = grid.ys[block[0]], grid.xs[block[1]], np.ascontiguousarray(mask[block])
        size = (ys[-1] - ys[0] + layout.height, xs[-1] - xs[0] + layout.width)
        table = layout.tabulate_area(image, ys[0], xs[0], size)
        positions = scratch("positions", (4, chosen.size + LANES), np.int32)
        count = list_windows(chosen, ys.step // layout.cell, table, positions)
        found = np.full(chosen.size, -np.inf, np.float32)
        evaluated = classifier.score(Windows(layout, table, positions, count), found, first_stage)
        scores[block] = found.reshape(chosen.shape)
        return evaluated

    blocks = [(y, x) for y in _blocks(grid.ys, layout.cell) for x in _blocks(grid.xs, layout.cell)]
    return Scan(scores, sum(thread_map(score_block, blocks)))


def score_patches(classifier: Classifier, patches: np.ndarray) -> np.ndarray:
    layout = classifier.layout
    scores = np.empty(len(patches), np.float32)
    batch = max(LANES, 2**23 // layout.table_bytes() // LANES * LANES)

    def score(span: slice) -> None:
        memory = scratch("table", (batch * layout.table_bytes(),), np.uint8)
        classifier.score(layout.tabulate(patches[span], memory), scores[span])

    thread_map(score, spans(len(patches), batch))
    return scores
