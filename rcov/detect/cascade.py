"""A trained rejection cascade (Fig. 6)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rcov.descriptors.tables import Layout, Windows
from rcov.kernels import cascade as kernels
from rcov.kernels.regions import ENTRIES, ROWS
from rcov.kernels.tangent import D
from rcov.kernels.threads import scratch
from rcov.learn.boosting import Learner
from rcov.learn.charts import CHARTS


@dataclass(frozen=True, eq=False)
class Cascade:
    """Learners as rows of arrays, grouped into stages. A window must pass every threshold.

    In a soft cascade each stage adds to the sum of those before it.
    """

    layout: Layout
    chart: str
    jitter: float
    soft: bool
    subwindows: np.ndarray  # (learners, 5), see `Subwindow`
    whiteners: np.ndarray  # (learners, 8, 8): W mu W' = I at the base point mu
    functions: np.ndarray  # (learners, 4 + features), see `WeakFunction.packed`
    stage_sizes: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def empty(cls, layout: Layout, chart: str, jitter: float, inputs: int, soft: bool) -> "Cascade":
        return cls(
            *(layout, chart, jitter, soft),
            subwindows=np.empty((0, 5), np.int64),
            whiteners=np.empty((0, D, D), np.float32),
            functions=np.empty((0, 4 + inputs), np.float32),
            stage_sizes=np.empty(0, np.int64),
            thresholds=np.empty(0, np.float32),
        )

    def with_stage(self, learners: Sequence[Learner], threshold: float) -> "Cascade":
        return replace(
            self,
            subwindows=np.concatenate([self.subwindows, [each.region for each in learners]]),
            whiteners=np.concatenate([self.whiteners, [each.base_point for each in learners]]),
            functions=np.concatenate([self.functions, [f.function.packed() for f in learners]]),
            stage_sizes=np.append(self.stage_sizes, len(learners)),
            thresholds=np.append(self.thresholds, np.float32(threshold)),
        )

    @property
    def stages(self) -> int:
        return len(self.thresholds)

    def check(self) -> None:
        """Kernels have no bounds checks, so a cascade from a file is checked first."""
        self.layout.check(self.subwindows)
        count, reals = len(self.subwindows), (self.whiteners, self.functions, self.thresholds)
        if not (
            self.chart in CHARTS
            and self.whiteners.shape == (count, D, D)
            and self.functions.shape in ((count, 4 + ENTRIES), (count, 4 + ROWS))
            and self.stage_sizes.shape == self.thresholds.shape == (self.stages,)
            and self.stage_sizes.dtype == np.int64
            and self.stage_sizes.min() > 0
            and self.stage_sizes.sum() == count
            and all(each.dtype == np.float32 and np.isfinite(each).all() for each in reals)
        ):
            raise ValueError("its arrays do not fit together")

    def ending_at(self, threshold: float) -> "Cascade":
        """With another threshold for the last stage."""
        return replace(self, thresholds=np.append(self.thresholds[:-1], np.float32(threshold)))

    def scaled(self, factor: float) -> "Cascade":
        """The same learners in a larger window: section 6's first search strategy."""
        rows, columns = (round(cells * factor) for cells in self.layout.cells)
        cell = self.layout.cell
        subwindows = np.rint(self.subwindows * [1, *[factor] * 4]).astype(np.int64)
        layout = replace(self.layout, height=rows * cell, width=columns * cell)
        return replace(self, layout=layout, subwindows=subwindows)

    @cached_property
    def _packed(self) -> kernels.Packed:
        return kernels.Packed(
            self.layout.regions(self.subwindows),
            self.whiteners,
            self.functions,
            np.append(0, np.cumsum(self.stage_sizes)),
            self.thresholds,
            self.jitter,
            CHARTS[self.chart].code,
            self.soft,
        )

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int:
        """Write the windows' scores, and return the number of learners evaluated."""
        buffers = (
            scratch("batch descriptors", (ROWS + 1, kernels.BATCH + 16)),
            scratch("batch", (4, kernels.BATCH), np.int32),
            scratch("sums", (2, windows.size)),
        )
        _, table, positions, size = windows
        return kernels.run_cascade(
            table, positions, size, self._packed, first_stage, scores, buffers
        )
