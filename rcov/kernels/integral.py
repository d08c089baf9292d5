"""Integral images of a feature map and of its products, in exact integer arithmetic.

Features are rounded to integers small enough that no sum over a window reaches 2^32. The integrals
may wrap around, yet every sum read from them is exact. So a window has the same descriptor
wherever it lies, in a photo or in a training crop.

A table has shape (rows, columns, images, depth), with an entry every `cell` pixels.
"""

from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.compiler import specialised
from rcov.kernels.graph import PLAIN, Graph
from rcov.kernels.lanes import splat, store, traced
from rcov.kernels.tracing import FLOAT32, INT32, LANES, Memory, Value, transpose

CELLS = (1, 2, 4, 8)


class Sums(NamedTuple):
    """What a table holds for one feature map."""

    features: int
    histogram: bool  # the features alone, and not their products

    @property
    def products(self) -> list[tuple[Any, ...]]:
        """At each depth: which of the features, x and y are multiplied."""
        each = range(self.features)
        firsts, squares = [(k,) for k in each], [(k, k) for k in each]
        others = [*((axis, k) for axis in "xy" for k in each), *combinations(each, 2)]
        return firsts if self.histogram else [*firsts, *squares, *others]

    @property
    def depth(self) -> int:
        """At least a vector, and a multiple of half of one."""
        k = self.features
        return max(LANES, -(-(k if self.histogram else k * (k + 7) // 2) // 8) * 8)


def _rounded(graph: Graph, image: Memory, y: Value, x: Value, scales: Memory) -> list[Value]:
    """The integer features of 16 pixels. A column of `scales` is a gain, an offset and a limit."""

    def pixel(plane: float, dy: float, dx: float) -> Value:
        return image.load(int(plane), y + int(dy), x + int(dx)).to(FLOAT32, signed=False)

    zero = pixel(0, 0, 0).like(0)
    features = graph.run({**PLAIN, "pixel": pixel})
    scaled = ((zero + f) * scales[0, k] + scales[1, k] for k, f in enumerate(features))
    return [f.maximum(0).minimum(scales[2, k]).to(INT32) for k, f in enumerate(scaled)]


@traced()
def _store_cells(
    sums: Memory, start: Value, cell: Value, table: Memory, at: Any, cells: Value
) -> None:
    """From 16 depths of column sums, write the next `cells` entries of a table row after `at`."""
    row, left = at
    for size in CELLS:
        with cell.equals(size).then():
            running = table.load(row, left, start)
            columns = transpose([sums.load(start + i, 0) for i in range(LANES)], size)
            for k, entry in enumerate(columns):
                running += entry
                with (cells > k).then():
                    table[row, left + k + 1, start] = running


@cache
def integral_kernel(graph: Graph, kept: Sums) -> Any:
    """kernel(images, border, scales, cell, tables, (first, start), work).

    It fills tables[:, :, first + i, start:] from image i, of shape (planes, height, width). Inside
    their border, images are a multiple of 16 pixels wide. `work` has shape (depth, 16).
    """
    depth = kept.depth

    @traced()
    def add_rows(image: Memory, at: Any, border: Value, scales: Memory, sums: Memory) -> None:
        """Add 16 pixels from each of two rows, or from one if both are the same.

        The two rows share each lane, so that one instruction multiplies and adds both.
        """
        *rows, x = at
        both = (rows[1] - rows[0]).to(INT32)
        first, second = (_rounded(graph, image, y + border, x + border, scales) for y in rows)
        if kept.histogram:
            terms = [a + b * both for a, b in zip(first, second)]
        else:
            pairs: dict[Any, Value] = {
                k: a + b * (both << 16) for k, (a, b) in enumerate(zip(first, second))
            }
            pairs["x"] = x.to(INT32).ramp() * 0x10001
            pairs["y"] = (rows[0] + (rows[1] << 16)).to(INT32).broadcast()
            ones = pairs["x"].like(0x10001)
            terms = [pairs[m[0]].pair_dot(pairs[m[1]] if m[1:] else ones) for m in kept.products]
        for k, term in enumerate(terms):
            sums[k, 0] = sums.load(k, 0) + term

    @specialised(graph.digest, kept)
    def integrate(
        images: np.ndarray,
        border: int,
        scales: np.ndarray,
        cell: int,
        tables: np.ndarray,
        place: tuple[int, int],
        sums: np.ndarray,
    ) -> None:
        (rows, columns), zero = tables.shape[:2], splat(sums, 0)
        for i in range(len(images)):
            image, table = images[i], tables[:, :, place[0] + i, place[1] :]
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
                        add_rows(image, (y, y + min(cell - 1, 1), x), border, scales, sums)
                    for block in range(0, depth, LANES):
                        start = min(block, depth - LANES)
                        _store_cells(sums, start, cell, table, (row, left), cells)

    return integrate
