"""The DET figure, laid out as the paper's Fig. 7."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rcov.evaluate.det import FPPW_GRID
from rcov.reports.records import Quote
from rcov.reports.text import as_label, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Curve(NamedTuple):
    """Miss rates on the shared FPPW grid."""

    label: str
    is_ours: bool
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    levels: tuple[np.ndarray, np.ndarray] | None


def _panel(axes: Any, curves: dict[int, Curve], targets: tuple[float, ...]) -> None:
    ticks = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1]
    axes.set(xlim=(min(targets), min(10 * max(targets), 1)), ylim=(ticks[0], 1))
    for colour, curve in curves.items():
        dashes, label = ("-", "--", ":")[colour // 10 % 3], as_label(curve.label)
        axes.loglog(FPPW_GRID, curve.mean, dashes, color=f"C{colour}", label=label)
        axes.fill_between(
            FPPW_GRID, curve.low, curve.high, color=f"C{colour}", alpha=0.2, linewidth=0
        )
        if curve.levels:
            axes.plot(*curve.levels, "o", color=f"C{colour}", markersize=3)
    axes.set_yticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    axes.set(xlabel="False positives per window (FPPW)", ylabel="Miss rate")
    axes.grid(which="both", alpha=0.25)


def draw_det(
    title: str, curves: list[Curve], targets: tuple[float, ...], quotes: list[Quote]
) -> "Figure":
    """Ours against others on the left, if there are others, and all our methods on the right."""
    ours = {k: curve for k, curve in enumerate(curves) if curve.is_ours}
    quoted = [quote for quote in quotes if quote.miss_rate]
    against = {k: curve for k, curve in enumerate(curves) if k == 0 or k not in ours}
    panels = [against, ours] if ours and (quoted or len(against) > 1) else [ours or against]
    figure = new_figure(5.6 * len(panels), 4.8)
    for axes, shown in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels):
        _panel(axes, shown, targets)
        for quote, marker in zip(quoted if shown is against else [], "*sD^v"):
            axes.plot(
                quote.fppw, quote.miss_rate, f"k{marker}", label=as_label(f"{quote.label} (quoted)")
            )
        axes.legend(loc="lower left", fontsize="small")
    dots = "; dots are cascade levels" * any(c.levels and len(c.levels[0]) for c in curves)
    figure.suptitle(as_label(title) + dots)
    return figure
