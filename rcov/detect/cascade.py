"""A trained rejection cascade (Fig. 6)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from rcov.descriptors.encoding import Encoding
from rcov.descriptors.tables import Layout
from rcov.kernels.cascade import Packed, run_cascade
from rcov.kernels.tables import Windows
from rcov.learn.boosting import Learner
from rcov.learn.weak import WeakFunction


@dataclass(frozen=True, eq=False)
class Cascade:
    """Learners as rows of arrays, grouped into stages. A window must pass every threshold.

    In a soft cascade each stage adds to the sum of those before it. Where feature maps differ in
    size, rows are filled up with zeros.
    """

    encoding: Encoding
    soft: bool
    subwindows: np.ndarray  # (learners, 5), see `Subwindow`
    base_points: np.ndarray  # (learners, d, d); d is 0 if the chart has none
    functions: np.ndarray  # (learners, 4 + coordinates), see `WeakFunction.packed`
    stage_sizes: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def of(
        cls, encoding: Encoding, soft: bool, stages: Sequence[tuple[Sequence[Learner], float]]
    ) -> "Cascade":
        """From each stage's learners and threshold."""
        learners = [learner for stage, _ in stages for learner in stage]
        base_points = np.zeros((len(learners), encoding.base_size, encoding.base_size))
        functions = np.zeros((len(learners), 4 + max(encoding.lengths)), np.float32)
        for k, (_, base_point, function) in enumerate(learners):
            base_points[k, : len(base_point), : len(base_point)] = base_point
            packed = function.packed()
            functions[k, : len(packed)] = packed
        return cls(
            encoding,
            soft,
            subwindows=np.array([each.region for each in learners], np.int64).reshape(-1, 5),
            base_points=base_points,
            functions=functions,
            stage_sizes=np.array([len(stage) for stage, _ in stages], np.int64),
            thresholds=np.array([threshold for _, threshold in stages], np.float32),
        )

    def followed_by(self, other: "Cascade") -> "Cascade":
        names = ("subwindows", "base_points", "functions", "stage_sizes", "thresholds")
        both: dict[str, Any] = {
            name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names
        }
        return replace(self, **both)

    @property
    def layout(self) -> Layout:
        return self.encoding.layout

    @property
    def stages(self) -> int:
        return len(self.thresholds)

    def check(self) -> None:
        """Kernels have no bounds checks, so a cascade from a file is checked first."""
        self.layout.check(self.subwindows)
        count, d = len(self.subwindows), self.encoding.base_size
        reals = (self.functions, self.thresholds)
        if not (
            isinstance(self.soft, bool)
            and self.base_points.shape == (count, d, d)
            and self.functions.shape == (count, 4 + max(self.encoding.lengths))
            and self.stage_sizes.shape == self.thresholds.shape == (self.stages,)
            and self.stage_sizes.dtype == np.int64
            and 0 < self.stage_sizes.min() <= self.stage_sizes.max() <= count
            and self.stage_sizes.sum() == count
            and all(each.dtype == np.float32 and np.isfinite(each).all() for each in reals)
            and np.isfinite(self._given).all()
        ):
            raise ValueError("its arrays do not fit together")

    def ending_at(self, threshold: float) -> "Cascade":
        """With another threshold for the last stage."""
        return replace(self, thresholds=np.append(self.thresholds[:-1], np.float32(threshold)))

    def learners(self) -> Iterator[Learner]:
        """As `of` took them."""
        for row, base, packed in zip(self.subwindows, self.base_points, self.functions):
            d, length = self.layout.maps[row[0]].size, self.encoding.lengths[row[0]]
            yield Learner(row, base[:d, :d], WeakFunction.unpacked(packed[: 4 + length]))

    def outputs(self, patches: np.ndarray) -> np.ndarray:
        """Of each learner on each patch, with none rejected."""
        describe = partial(self.encoding.points, self.layout.tables.of_patches(patches))
        return np.array([each(describe) for each in self.learners()])[:, : len(patches)]

    def scaled(self, factor: float) -> "Cascade":
        """The same learners in a larger window: section 6's first search strategy."""
        rows, columns = (round(cells * factor) for cells in self.layout.cells)
        cell = self.layout.cell
        subwindows = np.rint(self.subwindows * [1, *[factor] * 4]).astype(np.int64)
        layout = replace(self.layout, height=rows * cell, width=columns * cell)
        larger = replace(
            self, encoding=replace(self.encoding, layout=layout), subwindows=subwindows
        )
        vars(larger)["_given"] = self._given
        return larger

    def __getstate__(self) -> dict[str, Any]:
        """The addresses of kernels mean nothing in another process."""
        return {name: value for name, value in vars(self).items() if name != "_packed"}

    @cached_property
    def _given(self) -> np.ndarray:
        return self.encoding.given(self.subwindows[:, 0], self.base_points)

    @cached_property
    def _packed(self) -> Packed:
        return Packed(
            *self.encoding.addressed(self.subwindows),
            given=self._given,
            functions=np.ascontiguousarray(self.functions),
            stage_starts=np.append(0, np.cumsum(self.stage_sizes)),
            thresholds=self.thresholds,
            jitter=self.encoding.jitter,
            soft=self.soft,
        )

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int:
        """Write the windows' scores, and return the number of learners evaluated."""
        return run_cascade(self._packed, self.encoding.rows, windows, scores, first_stage)


@dataclass(frozen=True)
class MeanMargin:
    """A cascade whose accepted windows score their mean margin.

    The least margin is nearly always that of a late level, which saw too few negatives to rank by.
    """

    cascade: Cascade

    @property
    def layout(self) -> Layout:
        return self.cascade.layout

    def score(self, windows: Windows, scores: np.ndarray, first_stage: int = 0) -> int:
        packed, rows = self.cascade._packed._replace(mean=True), self.cascade.encoding.rows
        return run_cascade(packed, rows, windows, scores, first_stage)
