"""Descriptors of one subwindow in many windows, read from integral tables (eq. 24, 26).

Each window fills one column of the output. A box is (top, left, bottom, right), in cells.
"""

from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.compiler import kernel
from rcov.kernels.integral import FEATURES, HOG, MOMENT_DEPTH, MOMENTS, vector_starts
from rcov.kernels.lanes import load, splat, sqrt, store, traced
from rcov.kernels.pixels import HOG_BINS
from rcov.kernels.tangent import ENTRIES, UPPER
from rcov.kernels.tracing import FLOAT32, INT32, LANES, Memory, Value, transpose

ROWS = ENTRIES + FEATURES  # a covariance's upper triangle, then the means of the features
VARIANCE_FLOOR = 1 / 12  # of rounding to integers; it keeps eq. 26 finite in a flat window
OFFSET, TOP, LEFT = range(3)  # the rows of `windows`: index in the table, then pixel position


class Table(NamedTuple):
    """Flat integrals, and the shape of the windows that are read from them."""

    sums: Any
    row_stride: Any
    column_stride: Any
    cell: Any
    height: Any  # of a window, in cells
    width: Any


def _box_sums(table: Table, windows: Memory, first: Value, box: Any, start: Any) -> list[Value]:
    """The sums over a box at the 16 depths from `start`, each with one window a lane."""
    top, left, bottom, right = box
    a, b, c, d = (
        row * table.row_stride + column * table.column_stride + start
        for row in (top, bottom)
        for column in (left, right)
    )
    origins = [windows[OFFSET, first + lane].to(a.element) for lane in range(LANES)]
    read = table.sums.load
    return transpose([read(o + d) - read(o + c) - read(o + b) + read(o + a) for o in origins])


class _Moments:
    """The means and covariances of one box, from its sums.

    Each feature's mean is first taken out to the nearest integer, exactly, so that nothing cancels
    in float32 even where a feature is large and constant.
    """

    def __init__(self, sums: dict[Any, Value], height: Value, width: Value) -> None:
        self.sums, self.sides, count = sums, {"y": height, "x": width}, height * width
        self.share = 1.0 / count.to(FLOAT32)
        self.whole = {
            k: (sums[k,].to(FLOAT32) * self.share + 0.5).to(INT32) for k in range(FEATURES)
        }
        self.rest = {k: sums[k,] - whole * count for k, whole in self.whole.items()}
        self.fraction = {k: rest.to(FLOAT32) * self.share for k, rest in self.rest.items()}

    def mean(self, k: int) -> Value:
        return self.whole[k].to(FLOAT32) + self.fraction[k]

    def covariance(self, p: Any, q: Any, corner: Any = None) -> Value:
        """Over n, not n - 1. With x or y, `corner` gives that coordinate of the box's corner."""
        if q in self.sides:  # the moments of x and y have closed forms
            return (self.sides[q] * self.sides[q] - 1).to(FLOAT32) * (1 / 12 if p == q else 0)
        if p in self.sides:  # twice the sum, since the box's centre may lie between pixels
            twice = 2 * self.sums[p, q] - (2 * corner[p] + self.sides[p] - 1) * self.sums[q,]
            return twice.to(FLOAT32) * (0.5 * self.share)
        centred = self.sums[p, q] - self.whole[p] * self.sums[q,] - self.whole[q] * self.rest[p]
        return centred.to(FLOAT32) * self.share - self.fraction[p] * self.fraction[q]


@traced()
def _covariance_tile(
    table: Table, windows: Memory, first: Value, box: Any, depth: Value, jitter: Value, out: Memory
) -> None:
    def moments(box: Any, starts: list[int]) -> _Moments:
        sums: dict[Any, Value] = {}
        for start in starts:
            vectors = _box_sums(table, windows, first, box, depth + start)
            sums = dict(zip(MOMENTS[start:], vectors)) | sums
        return _Moments(sums, (box[2] - box[0]) * table.cell, (box[3] - box[1]) * table.cell)

    names: list[Any] = ["x", "y", *range(FEATURES)]
    window = moments((first * 0, first * 0, table.height, table.width), [0])
    scale = [
        1.0 / (window.covariance(p, p) + VARIANCE_FLOOR * (p not in window.sides)).sqrt()
        for p in names
    ]
    region = moments(box, vector_starts(MOMENT_DEPTH))
    corner = {
        "y": windows.load(TOP, first) + box[0] * table.cell,
        "x": windows.load(LEFT, first) + box[1] * table.cell,
    }
    unbiased = (1 - window.share) / (1 - region.share)  # eq. 24 divides by n - 1
    for row, (i, j) in enumerate(UPPER):
        entry = region.covariance(names[i], names[j], corner) * (scale[i] * unbiased) * scale[j]
        out[row, first] = (entry + jitter if i == j else entry).broadcast()
    for k in range(FEATURES):
        out[ENTRIES + k, first] = (region.mean(k) - window.mean(k)) * scale[2 + k]


@traced()
def _histogram_tile(
    table: Table, windows: Memory, first: Value, box: Any, depth: Value, out: Memory, row: Value
) -> None:
    for k, votes in enumerate(_box_sums(table, windows, first, box, depth)[:HOG_BINS]):
        out[row + k, first] = votes.to(FLOAT32)


@kernel
def describe(
    table: Table,
    windows: np.ndarray,
    count: int,
    region: np.ndarray,
    jitter: float,
    out: np.ndarray,
) -> None:
    """Describe a subwindow of the first `count` windows. `region` is (kind, depth, *box).

    A covariance is normalised by its window's variances, and has `jitter` added to its diagonal.
    HOG is the L2-normalised histograms of the box's four quarters.
    """
    kind, depth, top, left, bottom, right = region
    ys, xs = (top, (top + bottom) // 2, bottom), (left, (left + right) // 2, right)
    for first in range(0, count, LANES):
        if kind != HOG:
            _covariance_tile(table, windows, first, (top, left, bottom, right), depth, jitter, out)
            continue
        for quarter in range(4):
            i, j = quarter // 2, quarter % 2
            box = (ys[i], xs[j], ys[i + 1], xs[j + 1])
            _histogram_tile(table, windows, first, box, depth, out, quarter * HOG_BINS)
        squared = splat(out, 1.0)
        for row in range(ENTRIES):
            squared += load(out, row, first) * load(out, row, first)
        shrink = 1.0 / sqrt(squared)
        for row in range(ENTRIES):
            store(load(out, row, first) * shrink, out, row, first)
