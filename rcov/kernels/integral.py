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
from rcov.kernels.tracing import FLOAT32, INT32, LANES, REGISTER, Memory, Value, transpose

CELLS = (1, 2, 4, 8)
AHEAD = 3  # rows; a table is written down its columns, which no processor foresees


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


def _rounded(graph: Graph, image: Memory, at: Any, step: int, scales: Memory) -> list[Value]:
    """A register of integer features. A column of `scales` is a gain, an offset and a limit."""

    def pixel(plane: float, dy: float, dx: float) -> Value:
        run = image.load(int(plane), at[0] + int(dy), at[1] + int(dx), lanes=REGISTER * step)
        return (run if step == 1 else run.even_bytes()).to(FLOAT32, signed=False)

    zero = pixel(0, 0, 0).like(0)
    features = graph.run({**PLAIN, "pixel": pixel})
    scaled = ((zero + f) * scales[0, k] + scales[1, k] for k, f in enumerate(features))
    return [f.maximum(0).minimum(scales[2, k]).to(INT32) for k, f in enumerate(scaled)]


@traced()
def _store_cells(
    sums: Memory, start: Value, cell: Value, table: Memory, at: Any, cells: Value
) -> None:
    """From a register of depths of column sums, write `cells` entries of a row after `at`."""
    row, left = at
    for size in CELLS:
        with cell.equals(size).then():
            running, columns = table.load(row, left, start, lanes=REGISTER), []
            for lane in range(0, LANES, REGISTER):
                square = [sums.load(start + i, lane, lanes=REGISTER) for i in range(REGISTER)]
                columns += transpose(square, size)
            for k, entry in enumerate(columns):
                running += entry
                with (cells > k).then():
                    table[row, left + k + 1, start] = running
                    table.prefetch(row + AHEAD, left + k + 1, start + REGISTER - 1)


@cache
def integral_kernel(graph: Graph, kept: Sums, step: int) -> Any:
    """kernel(images, border, scales, cell, tables, (first, start), work).

    It fills tables[:, :, first + i, start:] from image i, of shape (planes, height, width). Inside
    their border, images are a multiple of 16 * step pixels wide. `work` has shape (depth, 16).
    With a step of 2, the features of a 2x2 block's first pixel stand for all four.
    """
    depth, span, copies = kept.depth, LANES * step, step * step

    @traced()
    def add_rows(image: Memory, at: Any, border: Value, scales: Memory, sums: Memory) -> None:
        """Add a register of pixels from each of two rows, or from one if both are the same.

        The two rows share each lane, so that one instruction multiplies and adds both.
        """
        *rows, left, lane = at
        x, both = left + lane * step, (rows[1] - rows[0]).to(INT32) >> step // 2
        places = ((y + border, x + border) for y in rows)
        first, second = (_rounded(graph, image, each, step, scales) for each in places)
        if kept.histogram:
            terms = [(a + (b & -both)) * copies for a, b in zip(first, second)]
        else:
            pairs: dict[Any, Value] = {
                k: a + ((b << 16) & -both) for k, (a, b) in enumerate(zip(first, second))
            }
            xs = x.to(INT32).ramp(step) * 0x10001
            ys, ones = (rows[0] + (rows[1] << 16)).to(INT32).broadcast(REGISTER), xs.like(0x10001)
            summed = {k: pair * copies for k, pair in pairs.items()}  # over a block
            for axis, pair in ("x", xs), ("y", ys):
                summed[axis] = pair * copies + ones * (copies * (step - 1) // 2)
            terms = [summed[m[0]].pair_dot(pairs[m[1]] if m[1:] else ones) for m in kept.products]
        for k, term in enumerate(terms):
            sums[k, lane] = sums.load(k, lane, lanes=REGISTER) + term

    @specialised(graph.digest, kept, step)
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
            for x in range(0, (columns - 1) * cell, span):
                for k in range(depth):
                    store(zero, sums, k, 0)  # running sums down 16 columns of pixels
                left = x // cell
                cells = min(span // cell, columns - 1 - left)
                for row in range(1, rows):
                    for y in range((row - 1) * cell, row * cell, 2 * step):
                        for lane in range(0, LANES, REGISTER):
                            at = y, y + step * (cell > step), x, lane
                            add_rows(image, at, border, scales, sums)
                    for block in range(0, depth, REGISTER):
                        start = min(block, depth - REGISTER)
                        _store_cells(sums, start, cell // step, table, (row, left), cells)

    return integrate
