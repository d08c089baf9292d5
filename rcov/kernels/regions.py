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
from rcov.kernels.tracing import FLOAT32, LANES, Memory, Value, transpose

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


def _real(value: Value) -> Value:
    return value.to(FLOAT32, signed=False)


@traced()
def _covariance_tile(
    table: Table, windows: Memory, first: Value, box: Any, depth: Value, jitter: Value, out: Memory
) -> None:
    zero = first * 0
    whole = _box_sums(table, windows, first, (zero, zero, table.height, table.width), depth)
    sides = {"y": _real(table.height * table.cell), "x": _real(table.width * table.cell)}
    share = 1.0 / (sides["x"] * sides["y"])
    scale: dict[Any, Any] = {axis: 1.0 / np.sqrt((n * n - 1) / 12) for axis, n in sides.items()}
    centre = [_real(whole[k]) * share for k in range(FEATURES)]
    for k in range(FEATURES):
        variance = _real(whole[MOMENTS.index((k, k))]) * share - centre[k] * centre[k]
        scale[k] = 1.0 / (variance.maximum(0) + VARIANCE_FLOOR).sqrt()

    sums: dict[Any, Any] = {}
    for start in vector_starts(MOMENT_DEPTH):
        sums = (
            dict(zip(MOMENTS[start:], _box_sums(table, windows, first, box, depth + start))) | sums
        )
    top, left, bottom, right = (edge * table.cell for edge in box)
    corner = {"y": windows.load(TOP, first) + top, "x": windows.load(LEFT, first) + left}
    extent = {"y": _real(bottom - top), "x": _real(right - left)}
    count = extent["x"] * extent["y"]
    mean: dict[Any, Any] = {k: _real(sums[k,]) * (1.0 / count) for k in range(FEATURES)}
    mean |= {axis: (n - 1) / 2 for axis, n in extent.items()}
    unbiased = (count / (count - 1)) * (1 - share)  # both variances divide by n - 1

    names = ["x", "y", *range(FEATURES)]
    for row, (i, j) in enumerate(UPPER):
        p, q = names[i], names[j]
        if q in extent:  # the moments of x and y have closed forms
            covariance = (extent[q] * extent[q] - 1) * (1 / 12 if p == q else 0)
        else:
            product = sums[p, q] - corner[p] * sums[q,] if p in corner else sums[p, q]
            covariance = _real(product) * (1.0 / count) - mean[p] * mean[q]
        entry = covariance * (scale[p] * unbiased) * scale[q]
        out[row, first] = (entry + jitter if i == j else entry).broadcast()
    for k in range(FEATURES):
        out[ENTRIES + k, first] = (mean[k] - centre[k]) * scale[k]


@traced()
def _histogram_tile(
    table: Table, windows: Memory, first: Value, box: Any, depth: Value, out: Memory, row: Value
) -> None:
    for k, votes in enumerate(_box_sums(table, windows, first, box, depth)[:HOG_BINS]):
        out[row + k, first] = _real(votes)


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
