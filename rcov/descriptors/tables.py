"""The window, its subwindows, and the integral tables that their descriptors are read from."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rcov.descriptors.features import FeatureMap
from rcov.errors import InputError
from rcov.kernels import integral, resample
from rcov.kernels.tables import Channel, Tabulator

MAX_WINDOW = 512  # a trained window may be half of this, since a search can double it
MAX_MAPS = 8


class Subwindow(NamedTuple):
    """A box inside the window, in cells, and the index of the feature map that describes it."""

    features: int
    top: int
    left: int
    bottom: int
    right: int


@dataclass(frozen=True)
class Layout:
    """The window in pixels, the grid that subwindow corners lie on, and the feature maps."""

    height: int
    width: int
    cell: int
    maps: tuple[FeatureMap, ...]

    def __post_init__(self) -> None:
        if self.cell not in integral.CELLS or not 1 <= len(self.maps) <= MAX_MAPS:
            raise InputError(
                f"the cell is 1, 2, 4 or 8, and there are 1 to {MAX_MAPS} feature maps"
            )
        for side in (self.height, self.width):
            if side % self.cell or not 2 * self.cell <= side <= MAX_WINDOW:
                raise InputError(
                    f"window {self.width}x{self.height}: each side must be a multiple of the cell "
                    f"({self.cell}), from {2 * self.cell} to {MAX_WINDOW}"
                )

    @classmethod
    def parse(cls, data: Any) -> "Layout":
        height, width, cell = (int(data[name]) for name in ("height", "width", "cell"))
        return cls(height, width, cell, tuple(map(FeatureMap.parse, data["maps"][: MAX_MAPS + 1])))

    @property
    def window(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> tuple[int, int]:
        return self.height // self.cell, self.width // self.cell

    @cached_property
    def colour(self) -> bool:
        return any(each.colour for each in self.maps)

    @cached_property
    def reach(self) -> int:
        return max(each.reach for each in self.maps)

    @cached_property
    def patch_shape(self) -> tuple[int, int, int]:
        """A patch is a window with the border that its feature maps reach into."""
        return 4 if self.colour else 1, self.height + 2 * self.reach, self.width + 2 * self.reach

    def _scales(self, features: FeatureMap) -> np.ndarray:
        """Features are rounded to integers, as finely as a window's sums allow."""
        room = 2**32 / (self.height * self.width)
        largest = (
            int(min(math.sqrt(room), 2 * room / max(self.window), 2**15 / features.step**2)) - 1
        )
        low, high = np.transpose(features.ranges)
        gains = (room / 2 if features.histogram else largest) / (high - low)
        gains = np.where(gains < 1, gains, np.floor(gains))  # so that integers stay exact
        return np.array([gains, 0.5 - low * gains, (high - low) * gains + 0.5], np.float32)

    @cached_property
    def tables(self) -> Tabulator:
        starts = np.cumsum([0, *(each.kept.depth for each in self.maps)]).tolist()
        channels = [
            Channel(each.graph, each.kept, self._scales(each), start, min(each.step, self.cell))
            for each, start in zip(self.maps, starts)
        ]
        return Tabulator(channels, self.cells, self.cell, self.reach, self.patch_shape[0])

    def check(self, subwindows: np.ndarray) -> None:
        """Raise unless each row is a `Subwindow` that lies inside the window."""
        features, top, left, bottom, right = subwindows.T
        inside = (features < len(self.maps)) & (bottom <= self.cells[0]) & (right <= self.cells[1])
        whole = subwindows.dtype == np.int64 and subwindows.ndim == 2 and subwindows.min() >= 0
        if not (whole and (inside & (top < bottom) & (left < right)).all()):
            raise ValueError("a subwindow lies outside the window")

    def patch(self, image: np.ndarray, top: int, left: int) -> np.ndarray:
        if len(image) < self.patch_shape[0]:
            raise ValueError("these feature maps need an image with colour planes")
        out = np.empty(self.patch_shape, np.uint8)
        resample.crop(image, top - self.reach, left - self.reach, out)
        return out

    def centred_patch(self, crop: np.ndarray) -> np.ndarray:
        _, height, width = crop.shape
        if height < self.height or width < self.width:
            raise InputError(
                f"a {width}x{height} crop is smaller than the {self.width}x{self.height} window"
            )
        return self.patch(crop, (height - self.height) // 2, (width - self.width) // 2)


def subwindow_pool(layout: Layout, steps: int = 10) -> np.ndarray:
    """Section 4.1: sides in tenths of the window, at every position. One `Subwindow` a row."""

    def intervals(cells: int) -> list[tuple[int, int]]:
        sizes = sorted({max(2, round(cells * k / steps)) for k in range(1, steps + 1)})
        return [(start, start + size) for size in sizes for start in range(cells - size + 1)]

    ys, xs = (np.array(intervals(cells)) for cells in layout.cells)
    maps, i, j = np.indices((len(layout.maps), len(ys), len(xs))).reshape(3, -1)
    return np.column_stack([maps, ys[i, 0], xs[j, 0], ys[i, 1], xs[j, 1]])
