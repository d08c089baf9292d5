"""Descriptors of one subwindow in many windows, read from integral tables (eq. 24, 26).

Each window fills one column of the output. A box is (top, left, bottom, right), in cells.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from rcov.kernels.charts import COLUMNS
from rcov.kernels.compiler import Indirect, specialised
from rcov.kernels.integral import Sums
from rcov.kernels.lanes import traced
from rcov.kernels.tracing import FLOAT32, INT32, REGISTER, Memory, Value, transpose

VARIANCE_FLOOR = 1 / 12  # of rounding to integers; it keeps eq. 26 finite in a flat window
OFFSET, TOP, LEFT, INDEX = range(4)  # the rows of `windows`: in the table, in pixels, in the scores


class Table(NamedTuple):
    """Flat integrals, and the shape of the windows that are read from them."""

    sums: Any
    row_stride: Any
    column_stride: Any
    cell: Any
    height: Any  # of a window, in cells
    width: Any


_READS = (types.NamedTuple([types.int32[::1], *[types.int64] * 5], Table), types.int32[:, ::1])
MEASURE = Indirect(*_READS, types.int64, types.int64, COLUMNS)
DESCRIBE = Indirect(*_READS, types.int64, types.int64[::1], types.float64, COLUMNS, COLUMNS)


def _box_sums(
    table: Table, windows: Memory, first: Value, box: Any, depth: Value, count: int
) -> list[Value]:
    """The sums over a box at `count` depths, each with one window a lane."""
    top, left, bottom, right = box
    corners = [
        row * table.row_stride + column * table.column_stride + depth
        for row in (top, bottom)
        for column in (left, right)
    ]
    origins = [windows[OFFSET, first + lane].to(depth.element) for lane in range(REGISTER)]

    def summed(start: Value) -> Value:
        a, b, c, d = (table.sums.load(start + corner, lanes=REGISTER) for corner in corners)
        return d - c - b + a

    sums: list[Value] = []
    while len(sums) < count:  # the last read may overlap, so as to stay inside the table
        start = min(len(sums), max(count - REGISTER, 0))
        sums[start:] = transpose([summed(origin + start) for origin in origins])
    return sums[:count]


class _Moments:
    """The means and covariances of one box, from its sums.

    Each feature's mean is first taken out to the nearest integer, exactly, so that nothing cancels
    in float32 even where a feature is large and constant.
    """

    def __init__(self, sums: dict[Any, Value], features: int, height: Value, width: Value) -> None:
        self.sums, self.sides, count = sums, {"y": height, "x": width}, height * width
        self.share = 1.0 / count.to(FLOAT32)
        self.whole = {
            k: (sums[k,].to(FLOAT32) * self.share + 0.5).to(INT32) for k in range(features)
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


class Reader(NamedTuple):
    """The two kernels that describe subwindows, for the first `count` windows.

    measure(table, windows, count, depth, norms) finds what eq. 26 needs of each whole window.
    describe(table, windows, count, (depth, *box), jitter, norms, out) then serves any box.
    """

    measure: Any
    describe: Any
    rows: int  # of `out`; `norms` has fewer


def _covariance_tiles(kept: Sums) -> tuple[Any, Any, int]:
    """A descriptor is the upper triangle of the normalised covariance, then the features' means."""
    count = kept.features
    names: list[Any] = ["x", "y", *range(count)]
    upper = [(i, j) for i in range(count + 2) for j in range(i, count + 2)]

    def moments(table: Table, windows: Memory, first: Value, region: Any, used: int) -> _Moments:
        depth, *box = region
        sums = dict(zip(kept.products, _box_sums(table, windows, first, box, depth, used)))
        return _Moments(sums, count, (box[2] - box[0]) * table.cell, (box[3] - box[1]) * table.cell)

    def measure(table: Table, windows: Memory, first: Value, depth: Value, norms: Memory) -> None:
        whole = (depth, depth.like(0), depth.like(0), table.height, table.width)
        window = moments(table, windows, first, whole, 2 * count)
        for k in range(count):
            norms[k, first] = 1.0 / (window.covariance(k, k) + VARIANCE_FLOOR).sqrt()
            norms[count + k, first] = window.mean(k)

    def describe(
        table: Table, windows: Memory, first: Value, region: Any, jitter: Value, *arrays: Memory
    ) -> None:
        norms, out = arrays
        sides = [side * table.cell for side in (table.width, table.height)]
        scale = [1.0 / ((side * side - 1).to(FLOAT32) * (1 / 12)).sqrt() for side in sides]
        scale += [norms.load(k, first, lanes=REGISTER) for k in range(count)]
        box = moments(table, windows, first, region, len(kept.products))
        corner = {
            "y": windows.load(TOP, first, lanes=REGISTER) + region[1] * table.cell,
            "x": windows.load(LEFT, first, lanes=REGISTER) + region[2] * table.cell,
        }
        share = 1.0 / (sides[0] * sides[1]).to(FLOAT32)
        unbiased = (1 - share) / (1 - box.share)  # eq. 24 divides by n - 1
        for row, (i, j) in enumerate(upper):
            entry = box.covariance(names[i], names[j], corner) * (scale[i] * unbiased) * scale[j]
            out[row, first] = (entry + jitter if i == j else entry).broadcast(REGISTER)
        for k in range(count):
            offset = box.mean(k) - norms.load(count + k, first, lanes=REGISTER)
            out[len(upper) + k, first] = offset * scale[2 + k]

    return measure, describe, len(upper) + count


def _histogram_tiles(kept: Sums) -> tuple[Any, Any, int]:
    """A descriptor is the histograms of the box's four quarters, scaled to a length of 1."""

    def describe(
        table: Table, windows: Memory, first: Value, region: Any, jitter: Value, *arrays: Memory
    ) -> None:
        depth, top, left, bottom, right = region
        ys, xs = (top, (top + bottom) >> 1, bottom), (left, (left + right) >> 1, right)
        quarters = ((ys[i], xs[j], ys[i + 1], xs[j + 1]) for i in (0, 1) for j in (0, 1))
        votes = [
            each.to(FLOAT32)
            for box in quarters
            for each in _box_sums(table, windows, first, box, depth, kept.features)
        ]
        shrink = 1.0 / sum((each * each for each in votes), votes[0].like(1)).sqrt()
        for row, each in enumerate(votes):
            arrays[1][row, first] = each * shrink

    return lambda *_: None, describe, 4 * kept.features


@cache
def reader(kept: Sums) -> Reader:
    *tiles, rows = (_histogram_tiles if kept.histogram else _covariance_tiles)(kept)
    measure_tile, describe_tile = map(traced(), tiles)

    @specialised(kept)
    def measure(table: Table, windows: np.ndarray, count: int, depth: int, norms: Any) -> None:
        for first in range(0, count, REGISTER):
            measure_tile(table, windows, first, depth, norms)

    @specialised(kept)
    def describe(
        table: Table,
        windows: np.ndarray,
        count: int,
        region: np.ndarray,
        jitter: float,
        norms: np.ndarray,
        out: np.ndarray,
    ) -> None:
        place = region[0], region[1], region[2], region[3], region[4]
        for first in range(0, count, REGISTER):
            describe_tile(table, windows, first, place, jitter, norms, out)

    return Reader(measure, describe, rows)
