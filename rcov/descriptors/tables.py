"""Integral tables of photos and of training patches, and the descriptors read from them.

A patch is a window with a border of one pixel, so that derivatives are taken before cropping.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rcov.errors import InputError
from rcov.kernels import integral, pixels, regions, resample
from rcov.kernels.regions import Table
from rcov.kernels.threads import aligned, scratch, spans, thread_map
from rcov.kernels.tracing import LANES

MAX_WINDOW = 512  # a trained window may be half of this, since a search can double it


class Subwindow(NamedTuple):
    """A box inside the window, in cells, and the index of the feature map that describes it."""

    features: int
    top: int
    left: int
    bottom: int
    right: int


def whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


@dataclass(frozen=True)
class Layout:
    """The window in pixels, the grid that subwindow corners lie on, and the feature maps."""

    height: int
    width: int
    cell: int
    features: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.cell not in integral.CELLS or not set(self.features) <= set(integral.KINDS):
            raise InputError(f"the cell is 1, 2, 4 or 8, and features are of {integral.KINDS}")
        for side in (self.height, self.width):
            if side % self.cell or not 2 * self.cell <= side <= MAX_WINDOW:
                raise InputError(
                    f"window {self.width}x{self.height}: each side must be a multiple of the cell "
                    f"({self.cell}), from {2 * self.cell} to {MAX_WINDOW}"
                )

    @property
    def cells(self) -> tuple[int, int]:
        return self.height // self.cell, self.width // self.cell

    @cached_property
    def _depths(self) -> list[int]:
        return [
            integral.HOG_DEPTH if name == "hog" else integral.MOMENT_DEPTH for name in self.features
        ]

    @cached_property
    def depth(self) -> int:
        return sum(self._depths)

    @cached_property
    def maps(self) -> np.ndarray:
        """The kind and first depth of each feature map."""
        kinds = [integral.KINDS.index(name) for name in self.features]
        return np.column_stack([kinds, np.cumsum(self._depths) - self._depths])

    @cached_property
    def gains(self) -> np.ndarray:
        """What features are multiplied by before rounding: all that a window's sums allow."""
        room = 2**32 / (self.height * self.width)
        largest = int(min(math.sqrt(room), 2 * room / max(self.height, self.width))) - 1
        rows = []
        for name in self.features:
            if name == "hog":  # votes are summed but not multiplied
                gains = np.full(integral.FEATURES, room / 2 / pixels.LARGEST_GRADIENT)
            else:
                gains = largest / np.array(pixels.FEATURE_MAPS[name].maxima)
            rows.append(np.where(gains < 1, gains, np.floor(gains)))  # integers stay exact
        return np.array(rows, np.float32)

    def check(self, subwindows: np.ndarray) -> None:
        """Raise unless each row is a `Subwindow` that lies inside the window."""
        features, top, left, bottom, right = subwindows.T
        inside = (
            (features < len(self.features)) & (bottom <= self.cells[0]) & (right <= self.cells[1])
        )
        whole = subwindows.dtype == np.int64 and subwindows.min() >= 0
        if not (whole and (inside & (top < bottom) & (left < right)).all()):
            raise ValueError("a subwindow lies outside the window")

    def regions(self, subwindows: np.ndarray) -> np.ndarray:
        """Subwindows as the kernels take them: the feature map's kind and depth, then the box."""
        return np.concatenate([self.maps[subwindows[..., 0]], subwindows[..., 1:]], axis=-1)

    def table_bytes(self) -> int:
        """The size of one training window's table."""
        return 4 * (self.cells[0] + 1) * (self.cells[1] + 1) * self.depth

    def _integrate(self, images: np.ndarray, sums: np.ndarray, first: int) -> None:
        work = scratch("column sums", (integral.MOMENT_DEPTH, LANES), np.int32)
        integral.integrate(images, self.maps, self.gains, self.cell, sums, first, work)

    def _table(self, sums: np.ndarray) -> Table:
        return Table(sums.ravel(), sums[0].size, sums[0, 0].size, self.cell, *self.cells)

    def tabulate_area(self, image: np.ndarray, top: int, left: int, size: tuple[int, int]) -> Table:
        """The table of part of an image. It lasts until this thread's next call."""
        area = scratch("area", (1, size[0] + 2, whole_vectors(size[1]) + 2), np.uint8)
        resample.crop(image, top - 1, left - 1, area[0])
        shape = (size[0] // self.cell + 1, size[1] // self.cell + 1, 1, self.depth)
        sums = scratch("table", shape, np.int32)
        self._integrate(area, sums, 0)
        return self._table(sums)

    def tabulate(self, patches: np.ndarray, memory: np.ndarray | None = None) -> "Windows":
        """The tables of patches, in `memory` if given.

        A corner's sums lie together for all windows, so a subwindow is read as four streams.
        """
        shape = (self.cells[0] + 1, self.cells[1] + 1, len(patches), self.depth)
        sums = aligned(shape, np.int32) if memory is None else np.ndarray(shape, np.int32, memory)
        spare = ((0, 0), (0, 0), (0, -self.width % LANES))

        def fill(span: slice) -> None:
            self._integrate(np.pad(patches[span], spare), sums, span.start)

        thread_map(fill, spans(len(patches), 64))
        index = np.minimum(np.arange(whole_vectors(len(patches)), dtype=np.int32), len(patches) - 1)
        positions = np.stack([index * self.depth, index * 0, index * 0, index])
        return Windows(self, self._table(sums), positions, len(patches))

    def patch(self, image: np.ndarray, top: int, left: int) -> np.ndarray:
        out = np.empty((self.height + 2, self.width + 2), np.uint8)
        resample.crop(image, top - 1, left - 1, out)
        return out

    def centred_patch(self, crop: np.ndarray) -> np.ndarray:
        height, width = crop.shape
        if height < self.height or width < self.width:
            raise InputError(
                f"a {width}x{height} crop is smaller than the {self.width}x{self.height} window"
            )
        return self.patch(crop, (height - self.height) // 2, (width - self.width) // 2)


class Windows(NamedTuple):
    """Windows in a table. `positions` has a column for each, and room for whole vectors."""

    layout: Layout
    table: Table
    positions: np.ndarray
    size: int

    def describe(self, subwindow: Subwindow, jitter: float) -> np.ndarray:
        """One descriptor a column, in whole vectors. It lasts until this thread's next call."""
        columns = whole_vectors(self.size)
        self.positions[:, self.size : columns] = self.positions[:, self.size - 1 : self.size]
        out = scratch("descriptors", (regions.ROWS, columns))
        region = self.layout.regions(np.array(subwindow))
        regions.describe(self.table, self.positions, self.size, region, jitter, out)
        return out


def subwindow_pool(layout: Layout, steps: int = 10) -> np.ndarray:
    """Section 4.1: sides in tenths of the window, at every position. One `Subwindow` a row."""

    def intervals(cells: int) -> list[tuple[int, int]]:
        sizes = sorted({max(2, round(cells * k / steps)) for k in range(1, steps + 1)})
        return [(start, start + size) for size in sizes for start in range(cells - size + 1)]

    ys, xs = (np.array(intervals(cells)) for cells in layout.cells)
    maps, i, j = np.indices((len(layout.features), len(ys), len(xs))).reshape(3, -1)
    return np.column_stack([maps, ys[i, 0], xs[j, 0], ys[i, 1], xs[j, 1]])
