"""From a subwindow to the vector that a weak learner sees. Training and scanning share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from rcov.descriptors.charts import mean_tangent
from rcov.descriptors.coordinates import Chart
from rcov.descriptors.features import FeatureMap
from rcov.descriptors.tables import Layout
from rcov.kernels.cascade import encode_all
from rcov.kernels.charts import CHART
from rcov.kernels.regions import DESCRIBE, MEASURE, reader
from rcov.kernels.tables import Windows
from rcov.kernels.tangent import weighted_mean

MEAN_TOLERANCE = 0.05  # the length of the mean's last step; what is left is several times less
NO_BASE = np.empty((0, 0))


@cache
def _logarithm(size: int) -> int:
    return CHART.address(Chart.of(mean_tangent, size).kernel())


class Points(NamedTuple):
    """One subwindow's descriptors in many windows, a column each."""

    columns: np.ndarray
    chart: Chart | None
    carried: int  # rows that follow the matrix, and go into the vector as they are
    tolerance: float

    def base_point(self, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of the first len(weights) points, if the chart needs one."""
        if not (self.chart and self.chart.has_base):
            return NO_BASE
        size = self.chart.size
        return weighted_mean(self.columns, size, weights, _logarithm(size), self.tolerance)

    def vectors(self, base_point: np.ndarray) -> np.ndarray:
        """One vector a column. They overwrite the points."""
        columns, chart, carried, _ = self
        if not chart:
            return columns[:carried]
        chart.kernel(carried)(columns, columns.shape[1], chart.given(base_point), columns)
        return columns[: chart.length + carried]


@dataclass(frozen=True)
class Encoding:
    """Each feature map has the chart at its own size. A histogram is a vector, and has none."""

    layout: Layout
    charts: tuple[Chart | None, ...]
    jitter: float
    means: bool  # the features' means follow a chart's coordinates

    def __post_init__(self) -> None:
        sizes = [None if each.histogram else each.size for each in self.layout.maps]
        if [chart and chart.size for chart in self.charts] != sizes or not 0 <= self.jitter < 1e9:
            raise ValueError("its charts do not fit its feature maps")

    @staticmethod
    def charts_for(
        maps: Sequence[FeatureMap], chart: Callable[..., Any]
    ) -> tuple[Chart | None, ...]:
        return tuple(None if each.histogram else Chart.of(chart, each.size) for each in maps)

    @classmethod
    def parse(cls, data: Any) -> "Encoding":
        layout = Layout.parse(data["layout"])
        charts = tuple(each and Chart.parse(each) for each in data["charts"][: len(layout.maps)])
        return cls(layout, charts, float(data["jitter"]), bool(data["means"]))

    @cached_property
    def _carried(self) -> list[int]:
        return [
            reader(each.kept).rows if each.histogram else len(each.ranges) * self.means
            for each in self.layout.maps
        ]

    @cached_property
    def lengths(self) -> list[int]:
        """Of each feature map's vectors."""
        return [(c.length if c else 0) + carried for c, carried in zip(self.charts, self._carried)]

    @cached_property
    def rows(self) -> int:
        """The length of the longest descriptor or vector."""
        return max(*self.lengths, *(reader(each.kept).rows for each in self.layout.maps))

    @property
    def base_size(self) -> int:
        """Of the largest base point, or 0."""
        return max(chart.size if chart and chart.has_base else 0 for chart in self.charts)

    def points(
        self, windows: Windows, subwindow: Sequence[int], tolerance: float = MEAN_TOLERANCE
    ) -> Points:
        columns = windows.describe(subwindow, self.jitter, self.rows)
        return Points(columns, self.charts[subwindow[0]], self._carried[subwindow[0]], tolerance)

    def vectors(self, windows: Windows, subwindows: np.ndarray) -> np.ndarray:
        """Of all these subwindows, joined into a column a window. The charts have no base point."""
        return encode_all(*self.addressed(subwindows), self.jitter, self.rows, windows)

    def addressed(self, subwindows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`Packed.programs` and `Packed.regions`."""
        programs, regions = self._programs[subwindows[:, 0]], subwindows.copy()
        regions[:, 0] = programs[:, -1]
        return programs, regions

    def __getstate__(self) -> dict[str, Any]:
        """The addresses of kernels mean nothing in another process."""
        return {name: value for name, value in vars(self).items() if name != "_programs"}

    @cached_property
    def _programs(self) -> np.ndarray:
        """For each feature map, a row of `Packed.programs` and then the depth of its sums."""
        rows = []
        for k, (features, chart) in enumerate(zip(self.layout.maps, self.charts)):
            measure, describe, _ = reader(features.kept)
            turn = CHART.address(chart.kernel(self._carried[k])) if chart else 0
            rows.append([MEASURE.address(measure), DESCRIBE.address(describe), turn])
        return np.column_stack([rows, self.lengths, [c.start for c in self.layout.tables.channels]])

    def given(self, maps: np.ndarray, base_points: np.ndarray) -> np.ndarray:
        """For learners with these feature maps and base points, `Packed.given`."""
        parts = {
            k: chart.given(base_points[maps == k, : chart.size, : chart.size])
            for k, chart in enumerate(self.charts)
            if chart and (maps == k).any()
        }
        width = max((part.shape[1] for part in parts.values()), default=0)
        given = np.zeros((len(maps), width), np.float32)
        for k, part in parts.items():
            given[maps == k, : part.shape[1]] = part
        return given
