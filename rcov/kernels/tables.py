"""Building integral tables and reading windows from them: the buffers and padding of both."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rcov.kernels.columns import whole_vectors
from rcov.kernels.compiler import brief_kernel
from rcov.kernels.graph import Graph
from rcov.kernels.integral import Sums, integral_kernel
from rcov.kernels.regions import INDEX, LEFT, OFFSET, TOP, Table, reader
from rcov.kernels.resample import crop
from rcov.kernels.threads import aligned, scratch, spans, thread_map
from rcov.kernels.tracing import LANES


class Channel(NamedTuple):
    """One feature map's part of a table."""

    graph: Graph
    kept: Sums
    scales: np.ndarray  # see `integral_kernel`
    start: int  # its first depth
    step: int


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows in a table. `positions` has a column for each, and room for whole vectors."""

    channels: Sequence[Channel]
    table: Table
    positions: np.ndarray
    size: int
    _norms: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def indices(self) -> np.ndarray:
        """Where each window's score goes."""
        return self.positions[INDEX, : self.size]

    def take(self, chosen: np.ndarray) -> "Windows":
        positions = self.positions.take(np.resize(chosen, whole_vectors(len(chosen))), axis=1)
        return Windows(self.channels, self.table, positions, len(chosen))

    def describe(self, subwindow: Sequence[int], jitter: float, rows: int = 0) -> np.ndarray:
        """One descriptor a column, in at least `rows` rows. It lasts until this thread's next."""
        number, *box = subwindow
        _, kept, _, start, _ = self.channels[number]
        kernels, columns = reader(kept), whole_vectors(self.size)
        reads = self.table, self.positions, columns
        if number not in self._norms:
            self.positions[:, self.size : columns] = self.positions[:, self.size - 1 : self.size]
            kernels.measure(*reads, start, norms := aligned((2 * kept.features, columns)))
            self._norms[number] = norms
        out = scratch("descriptors", (max(kernels.rows, rows), columns))
        kernels.describe(*reads, np.array([start, *box]), jitter, self._norms[number], out)
        return out


@brief_kernel
def _list_windows(wanted: np.ndarray, step: int, table: Table, windows: np.ndarray) -> int:
    count = 0
    for row in range(wanted.shape[0]):
        for column in range(wanted.shape[1]):
            windows[OFFSET, count] = (row * table.row_stride + column * table.column_stride) * step
            windows[TOP, count] = row * step * table.cell
            windows[LEFT, count] = column * step * table.cell
            windows[INDEX, count] = row * wanted.shape[1] + column
            count += wanted[row, column]
    return count


class Tabulator(NamedTuple):
    """A patch is a window with a `border`, so that features are taken before cropping."""

    channels: Sequence[Channel]
    cells: tuple[int, int]  # of a window
    cell: int
    border: int
    planes: int

    @property
    def depth(self) -> int:
        return self.channels[-1].start + self.channels[-1].kept.depth

    @property
    def window_bytes(self) -> int:
        """The size of one patch's table."""
        return 4 * (self.cells[0] + 1) * (self.cells[1] + 1) * self.depth

    def _padded(self, columns: int) -> int:
        """The pixels that the kernels read across so many cells."""
        span = LANES * max(each.step for each in self.channels)
        return -(-columns * self.cell // span) * span

    def _integrate(self, images: np.ndarray, sums: np.ndarray, first: int) -> None:
        work = scratch("column sums", (self.depth, LANES), np.int32)
        for graph, kept, scales, start, step in self.channels:
            integrate = integral_kernel(graph, kept, step)
            integrate(images, self.border, scales, self.cell, sums, (first, start), work)

    def _table(self, sums: np.ndarray) -> Table:
        return Table(sums.ravel(), sums[0].size, sums[0, 0].size, self.cell, *self.cells)

    def of_grid(self, image: np.ndarray, ys: range, xs: range, wanted: np.ndarray) -> Windows:
        """The wanted windows with these top and left edges, a whole number of cells apart.

        They last until this thread's next call.
        """
        rows = (ys[-1] - ys[0]) // self.cell + self.cells[0]
        columns = (xs[-1] - xs[0]) // self.cell + self.cells[1]
        size = (
            rows * self.cell + 2 * self.border,
            self._padded(columns) + 2 * self.border,
        )
        area = scratch("area", (1, self.planes, *size), np.uint8)
        crop(image, ys[0] - self.border, xs[0] - self.border, area[0])
        sums = scratch("table", (rows + 1, columns + 1, 1, self.depth), np.int32)
        self._integrate(area, sums, 0)
        table, positions = (
            self._table(sums),
            scratch("positions", (4, wanted.size + LANES), np.int32),
        )
        count = _list_windows(np.ascontiguousarray(wanted), ys.step // self.cell, table, positions)
        return Windows(self.channels, table, positions, count)

    def of_patches(
        self, patches: Sequence[np.ndarray] | np.ndarray, memory: np.ndarray | None = None
    ) -> Windows:
        """In `memory` if given. Otherwise they last until this thread's next call.

        A corner's sums lie together for all windows, so a subwindow is read as four streams.
        """
        shape = (self.cells[0] + 1, self.cells[1] + 1, len(patches), self.depth)
        own = memory is None
        sums = scratch("table", shape, np.int32) if own else np.ndarray(shape, np.int32, memory)
        *outer, width = patches[0].shape
        wide = self._padded(self.cells[1]) + 2 * self.border

        def fill(span: slice) -> None:
            area = scratch("area", (span.stop - span.start, *outer, wide), np.uint8)
            area[..., :width] = patches[span]
            self._integrate(area, sums, span.start)

        thread_map(fill, spans(len(patches), 64))
        index = np.minimum(np.arange(whole_vectors(len(patches)), dtype=np.int32), len(patches) - 1)
        positions = np.stack([index * self.depth, index * 0, index * 0, index])
        return Windows(self.channels, self._table(sums), positions, len(patches))

    def batches(self, count: int) -> list[slice]:
        """Parts of `count` patches whose tables stay in cache."""
        return spans(count, whole_vectors(1 + 2**23 // self.window_bytes))

    def memory_for(self, count: int) -> np.ndarray:
        return aligned((count * self.window_bytes,), np.uint8)
