"""What a cascade's learners are, in the paper's terms, and what each says of one window."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rcov import spd
from rcov.descriptors.charts import mean_tangent
from rcov.descriptors.coordinates import Chart
from rcov.descriptors.features import FeatureMap
from rcov.detect.cascade import Cascade
from rcov.learn.weak import WeakFunction
from rcov.spd.routes import triangle

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PaperLearner(NamedTuple):
    """The triplet (r, mu, g) of eq. 27: g(x) = coefficients @ x + intercept.

    For both tangent charts, x is `spd.tangent_vectors(C, base_point)`. For any other it is that
    chart's vector. The features' means follow, if the model has them.
    """

    level: int  # from 0
    subwindow: np.ndarray  # x1, y1, x2, y2 in the window's pixels
    features: FeatureMap
    base_point: np.ndarray  # the identity, if the chart has none
    coefficients: np.ndarray
    intercept: float
    values: tuple[float, float] | None  # a two-valued learner gives these for g <= 0 and g > 0


def _boxes(cascade: Cascade) -> np.ndarray:
    return cascade.subwindows[:, [2, 1, 4, 3]] * cascade.layout.cell


def _levels(cascade: Cascade) -> np.ndarray:
    return np.repeat(np.arange(cascade.stages), cascade.stage_sizes)


def _unrotated(coefficients: np.ndarray, base_point: np.ndarray) -> np.ndarray:
    """The scanner whitens by L^-1 and eq. 11 by mu^(-1/2). They differ by R = mu^(-1/2) L."""
    rows, columns, factors = triangle(len(base_point))
    matrix, turn = (
        np.empty_like(base_point),
        spd.invsqrtm(base_point) @ np.linalg.cholesky(base_point),
    )
    matrix[rows, columns] = matrix[columns, rows] = coefficients[: len(rows)] / factors
    return np.append((turn @ matrix @ turn.T)[rows, columns] * factors, coefficients[len(rows) :])


def paper_learners(cascade: Cascade) -> list[PaperLearner]:
    learners, encoding = [], cascade.encoding
    whitened = [Chart.of(mean_tangent, each.size) for each in cascade.layout.maps]
    for k, (level, box) in enumerate(zip(_levels(cascade).tolist(), _boxes(cascade))):
        number, g = cascade.subwindows[k, 0], WeakFunction.unpacked(cascade.functions[k])
        features, chart = cascade.layout.maps[number], encoding.charts[number]
        d, affine = features.size, g.affine.astype(float) * (g.slope or 1)
        base_point = cascade.base_points[k, :d, :d] if chart and chart.has_base else np.eye(d)
        coefficients = affine[: encoding.lengths[number]]
        if chart == whitened[number]:
            coefficients = _unrotated(coefficients, base_point)
        values = None if g.slope else (g.low, g.high)
        learners.append(
            PaperLearner(level, box, features, base_point, coefficients, affine[-1], values)
        )
    return learners


@dataclass(frozen=True, repr=False)
class Explanation:
    """Every learner's say on one window, those after a rejection too."""

    window: np.ndarray  # its grey pixels
    score: float
    margins: np.ndarray  # of each level: its sum minus its threshold
    levels: np.ndarray  # of each learner, from 0
    subwindows: np.ndarray  # of each learner: x1, y1, x2, y2 in the window's pixels
    contributions: np.ndarray  # of each learner, to its level's sum

    @classmethod
    def of(cls, cascade: Cascade, patch: np.ndarray, score: float) -> "Explanation":
        outputs = cascade.outputs(patch[None])[:, 0]
        sums, reach = np.bincount(_levels(cascade), outputs), cascade.layout.reach
        return cls(
            window=patch[0, reach:-reach, reach:-reach],
            score=score,
            margins=(sums.cumsum() if cascade.soft else sums) - cascade.thresholds,
            levels=_levels(cascade),
            subwindows=_boxes(cascade),
            contributions=outputs,
        )

    @property
    def rejected_at(self) -> int | None:
        """The first level with no margin, from 0."""
        return int(np.argmax(self.margins <= 0)) if self.margins.min() <= 0 else None

    def __repr__(self) -> str:
        at = self.rejected_at
        verdict = "accepted" if at is None else f"rejected at level {at + 1} of {len(self.margins)}"
        return f"Score {self.score:.2f}: {verdict}"

    def draw(self, strongest: int = 5) -> "Figure":
        """The strongest subwindows each way, where the evidence lies, and the margins."""
        from matplotlib.figure import Figure
        from matplotlib.patches import Rectangle

        figure = Figure((11, 4.2), layout="constrained")
        picture, spread, margins = figure.subplots(1, 3, width_ratios=(1, 1.2, 2.6))
        reached = self.levels <= (
            len(self.margins) if self.rejected_at is None else self.rejected_at
        )
        boxes, outputs = self.subwindows[reached], self.contributions[reached]
        picture.imshow(self.window, cmap="gray", vmin=0, vmax=255)
        for sign, colour in ((1, "tab:blue"), (-1, "tab:red")):
            order = np.argsort(-sign * outputs)[: min(strongest, np.sum(sign * outputs > 0))]
            for x1, y1, x2, y2 in boxes[order] - 0.5:
                picture.add_patch(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour))
        evidence = np.zeros(self.window.shape)
        for (x1, y1, x2, y2), output in zip(boxes, outputs):
            evidence[y1:y2, x1:x2] += output / ((x2 - x1) * (y2 - y1))
        limit = abs(evidence).max()
        shown = spread.imshow(evidence, cmap="RdBu", vmin=-limit, vmax=limit)
        figure.colorbar(shown, label="Contribution a pixel")
        picture.set(title="Strongest learners:\nblue for, red against", xticks=[], yticks=[])
        spread.set(title="All learners that\nthe window reached", xticks=[], yticks=[])
        colours = np.where(self.margins > 0, "tab:blue", "tab:red").tolist()
        margins.bar(np.arange(len(self.margins)) + 1, self.margins, color=colours)
        margins.set(title=repr(self), xlabel="Level", ylabel="Margin: sum minus threshold")
        return figure
