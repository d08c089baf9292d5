"""Integral images of the features and their products, in exact integer arithmetic.

Features are rounded to integers small enough that no sum over a window reaches 2^32. The integrals
may wrap around, yet every sum read from them is exact. So a window has the same descriptor
wherever it lies, in a photo or in a training crop.

A table has shape (rows, columns, depth), with an entry every `cell` pixels.
"""

from itertools import combinations
from typing import Any

import numpy as np

from rcov.kernels import pixels
from rcov.kernels.compiler import kernel
from rcov.kernels.lanes import splat, store, traced
from rcov.kernels.tracing import FLOAT32, INT32, LANES, Memory, Value, transpose

KINDS = ["hog", *pixels.FEATURE_MAPS]
HOG = 0
FEATURES = 6
CELLS = (1, 2, 4, 8)

# What a table holds at each depth: sums of these products of features 0 to 5, x and y.
MOMENTS: list[tuple[Any, ...]] = [
    *((k,) for k in range(FEATURES)),
    *((k, k) for k in range(FEATURES)),
    *((axis, k) for axis in "xy" for k in range(FEATURES)),
    *combinations(range(FEATURES), 2),
]
MOMENT_DEPTH, HOG_DEPTH = 40, LANES


def vector_starts(depth: int) -> list[int]:
    """Where the vectors that cover a table entry start. The last may overlap its neighbour."""
    return [min(start, depth - LANES) for start in range(0, depth, LANES)]


def _rounded(name: str, image: Memory, y: Value, x: Value, gains: Memory) -> list[Value]:
    """The integer features of 16 pixels."""

    def pixel(dy: int, dx: int) -> Value:
        return image.load(y + 1 + dy, x + 1 + dx).to(FLOAT32, signed=False)

    if name == "hog":
        return [
            (v * gains[0] + 0.5).to(INT32) for v in pixels.orientation_votes(pixel, pixels.HOG_BINS)
        ]
    return [
        (f * gains[k] + 0.5).to(INT32)
        for k, f in enumerate(pixels.FEATURE_MAPS[name].features(pixel))
    ]


@traced()
def _add_rows(image: Memory, kind: Value, rows: Any, x: Value, gains: Memory, sums: Memory) -> None:
    """Add 16 pixels from each of two rows, or from one if both are the same.

    The two rows share each lane, so that one instruction multiplies and adds both.
    """
    both = (rows[1] - rows[0]).to(INT32)
    for number, name in enumerate(KINDS):
        with kind.equals(number).then():
            first, second = (_rounded(name, image, y, x, gains) for y in rows)
            if name == "hog":
                terms = [a + b * both for a, b in zip(first, second)]
            else:
                pairs: dict[Any, Value] = {
                    k: a + b * (both << 16) for k, (a, b) in enumerate(zip(first, second))
                }
                pairs["x"] = x.to(INT32).ramp() * 0x10001
                pairs["y"] = (rows[0] + (rows[1] << 16)).to(INT32).broadcast()
                ones = (both * 0 + 0x10001).broadcast()
                terms = [pairs[m[0]].pair_dot(pairs[m[1]] if m[1:] else ones) for m in MOMENTS]
            for depth, term in enumerate(terms):
                sums[depth, 0] = sums.load(depth, 0) + term


@traced()
def _store_cells(
    sums: Memory, start: Value, cell: Value, table: Memory, at: Any, cells: Value
) -> None:
    """From 16 depths of column sums, write the next `cells` entries of a table row after `at`."""
    row, left = at
    for size in CELLS:
        with cell.equals(size).then():
            running = table.load(row, left, start)
            for k, entry in enumerate(
                transpose([sums.load(start + i, 0) for i in range(LANES)], size)
            ):
                running += entry
                with (cells > k).then():
                    table[row, left + k + 1, start] = running


@kernel
def _integrate(
    image: np.ndarray, kind: int, gains: np.ndarray, cell: int, table: Any, sums: np.ndarray
) -> None:
    rows, columns = table.shape[:2]
    depth = HOG_DEPTH if kind == HOG else MOMENT_DEPTH
    zero = splat(sums, 0)
    for block in range(0, depth, LANES):
        for row in range(rows):
            store(zero, table, row, 0, min(block, depth - LANES))
        for column in range(columns):
            store(zero, table, 0, column, min(block, depth - LANES))
    for x in range(0, (columns - 1) * cell, LANES):
        for k in range(depth):
            store(zero, sums, k, 0)  # running sums down 16 columns of pixels
        left = x // cell
        cells = min(LANES // cell, columns - 1 - left)
        for row in range(1, rows):
            for y in range((row - 1) * cell, row * cell, 2):
                _add_rows(image, kind, (y, y + min(cell - 1, 1)), x, gains, sums)
            for block in range(0, depth, LANES):
                _store_cells(sums, min(block, depth - LANES), cell, table, (row, left), cells)


@kernel
def integrate(
    images: np.ndarray,
    maps: np.ndarray,
    gains: np.ndarray,
    cell: int,
    tables: np.ndarray,
    first: int,
    work: np.ndarray,
) -> None:
    """Fill tables[:, :, first + i] from image i, which has a border of one pixel.

    Each row of `maps` is a kind of features and the depth at which its sums start. Images are
    2 + 16 k pixels wide, `cell` divides 16, and `work` has shape (MOMENT_DEPTH, 16).
    """
    for i in range(len(images)):
        for k in range(len(maps)):
            table = tables[:, :, first + i, maps[k, 1] :]
            _integrate(images[i], maps[k, 0], gains[k], cell, table, work)
