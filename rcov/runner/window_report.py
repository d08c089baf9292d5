"""The tables and report of a window experiment."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rcov.evaluate.det import FPPW_GRID, Evidence
from rcov.files import write_text
from rcov.runner.det_figure import Curve, draw_det
from rcov.runner.recipes import WindowRecipe
from rcov.runner.text import as_markdown, markdown_table, save_figure, write_csv
from rcov.runner.trials import Record

EVIDENCE, MODEL = "evidence.npz", "model.npz"
FILES = ("det.png", "det.csv", "levels.csv", "differences.csv")
DRAWS = 1000


def rate_name(fppw: float) -> str:
    return np.format_float_scientific(fppw, trim="-", exp_digits=1)


def rate_column(fppw: float) -> str:
    return f"miss_rate_{rate_name(fppw)}"


@dataclass(frozen=True)
class Row:
    """One method at one sweep point, over its seeds and folds."""

    records: list[Record]
    evidence: list[Evidence]
    targets: tuple[float, ...]

    @cached_property
    def rates(self) -> np.ndarray:
        """(trials, targets)"""
        return np.array([each.miss_rates(self.targets) for each in self.evidence])

    @cached_property
    def draws(self) -> np.ndarray:
        """(DRAWS, targets): the mean rate with photos and trials resampled, alike in every row."""
        count = len(self.evidence)
        rates = np.array([each.resampled(self.targets, DRAWS) for each in self.evidence])
        chosen = np.random.default_rng(0).integers(count, size=(count, DRAWS))
        return rates[chosen, np.arange(DRAWS)].mean(0)

    def curve(self) -> Curve:
        rates = np.array([each.miss_rates(FPPW_GRID) for each in self.evidence])
        levels = self.evidence[0].level_points() if len(self.evidence) == 1 else None
        return Curve(self.records[0].label, rates.mean(0), rates.min(0), rates.max(0), levels)

    def summary(self) -> dict[str, Any]:
        first, means = self.records[0], pd.DataFrame([r.metrics for r in self.records]).mean()
        row: dict[str, Any] = {"method": first.method} | (
            {"sweep": first.sweep} if first.sweep else {}
        )
        if self.evidence:
            low, high = _interval(self.draws, self.rates.mean(0))
            for k, column in enumerate(map(rate_column, self.targets)):
                row |= {
                    column: self.rates[:, k].mean(),
                    f"{column}_low": low[k],
                    f"{column}_high": high[k],
                }
        others = {
            name: value for name, value in means.items() if not str(name).startswith("miss_rate")
        }
        return row | others | {"trials": len(self.records), "data": first.title}


def _interval(draws: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # a rate that is never reached is all NaN
        return np.where(np.isnan(estimate), np.nan, np.nanpercentile(draws, (2.5, 97.5), axis=0))


def _percent(value: float, low: float, high: float, sign: str = "") -> str:
    if np.isnan(value):
        return "not reached"
    return f"{100 * value:{sign}.1f} ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"


def _differences(rows: list[Row]) -> pd.DataFrame:
    """Each row's miss rate minus that of each earlier row."""
    found = []
    for index, base in enumerate(rows):
        for row in rows[index + 1 :]:
            gaps = row.rates.mean(0) - base.rates.mean(0)
            names = row.records[0].label, base.records[0].label
            found += [
                (*names, *each)
                for each in zip(row.targets, gaps, *_interval(row.draws - base.draws, gaps))
            ]
    return pd.DataFrame(found, columns=["method", "minus", "fppw", "difference", "low", "high"])


def _levels(rows: list[Row]) -> pd.DataFrame:
    found = []
    for row in rows:
        for index, record in enumerate(row.records):
            points = (
                np.transpose(row.evidence[index].level_points()) if row.evidence else np.empty(0)
            )
            for level, step in enumerate(record.steps, 1):
                test = dict(zip(("fppw", "miss_rate"), points[level - 1])) if len(points) else {}
                found.append({"trial": record.name, "level": level} | step | test)
    return pd.DataFrame(found)


def _beside_the_paper(recipe: WindowRecipe, row: Row) -> list[dict[str, str]]:
    lines = []
    for quote in recipe.quoted:
        if quote.level:
            curves = [each.level_points()[0] for each in row.evidence]
            reached = all(len(curve) >= quote.level for curve in curves)
            ours = (
                f"{np.mean([c[quote.level - 1] for c in curves]):.1e}" if reached else "not reached"
            )
            what, theirs = f"FPPW after level {quote.level}", f"{quote.fppw:.1e}"
        else:
            rate = np.mean([each.miss_rates([quote.fppw]) for each in row.evidence])
            ours = "not reached" if np.isnan(rate) else f"{rate:.1%}"
            what = f"Miss rate at {rate_name(quote.fppw)} FPPW"
            theirs = f"{quote.miss_rate or 0:.1%}"
        measured = f"Measured: {row.records[0].label}"
        lines.append({"Figure": what, "Of": quote.label, "Quoted": theirs, measured: ours})
    return lines


def headline(recipe: WindowRecipe, summary: pd.DataFrame) -> list[dict[str, str]]:
    lines = []
    for row in summary.to_dict("records"):
        line = {"Method": f"{row['method']} {row.get('sweep', '')}".strip()}
        for fppw in recipe.evaluation.fppw:
            if (column := rate_column(fppw)) in row:
                rates = (row[column + end] for end in ("", "_low", "_high"))
                line[f"Miss % at {rate_name(fppw)}"] = _percent(*rates)
        for title, name in (
            ("Learners", "learners"),
            ("Per window", "learners_per_window"),
            ("Train s", "train_seconds"),
        ):
            line[title] = f"{row[name]:.0f}" if row.get(name, 0) > 0 else ""
        lines.append(line)
    return lines


def write(recipe: WindowRecipe, records: list[Record], out: Path) -> None:
    rows = []
    for label in dict.fromkeys(record.label for record in records):
        own = [record for record in records if record.label == label]
        paths = [
            out / "trials" / record.name / EVIDENCE
            for record in own
            if "test_windows" in record.metrics
        ]
        rows.append(Row(own, [*map(Evidence.load, paths)], recipe.evaluation.fppw))
    summary, first = pd.DataFrame([row.summary() for row in rows]), records[0]
    write_csv(out / "summary.csv", summary)
    write_csv(out / "levels.csv", _levels(rows))
    parts = [
        f"# {as_markdown(recipe.name)}: {as_markdown(first.title)}",
        as_markdown(recipe.description),
    ]
    parts.append(markdown_table(headline(recipe, summary)))
    if rows[0].evidence:
        parts += _curves_and_comparisons(recipe, rows, out)
    parts += [f"{as_markdown(r.name)} ended early: {r.ended}." for r in records if r.ended]
    write_text(out / "report.md", "\n\n".join(filter(None, parts)) + "\n")


def _curves_and_comparisons(recipe: WindowRecipe, rows: list[Row], out: Path) -> list[str]:
    first, trials = rows[0].records[0], len(rows[0].records)
    curves, differences = [row.curve() for row in rows], _differences(rows)
    points = [
        pd.DataFrame(
            {
                "method": c.label,
                "fppw": FPPW_GRID,
                "miss_rate": c.mean,
                "lowest": c.low,
                "highest": c.high,
            }
        )
        for c in curves
    ]
    write_csv(out / "det.csv", pd.concat(points).dropna())
    write_csv(out / "differences.csv", differences)
    save_figure(draw_det(first.title, curves, recipe), out / "det.png")
    parts = [
        f"Tested on {first.metrics['test_positives']:,} positives and "
        f"{first.metrics['test_windows']:,} "
        f"background windows. Brackets are 95% intervals from resampling photos"
        + (
            f" and the {trials} trials of each method. Bands span those trials."
            if trials > 1
            else ", at one seed."
        ),
        "![DET curves](det.png)",
    ]
    if len(differences):
        pairs: dict[tuple[str, str], dict[str, str]] = {}
        for method, base, fppw, *gap in differences[differences["minus"] == first.label].to_numpy():
            line = pairs.setdefault((method, base), {"Method": method})
            line[f"Points at {rate_name(fppw)}"] = _percent(*gap, sign="+")  # type: ignore[misc]
        parts += [
            f"## Paired differences from {as_markdown(first.label)}",
            markdown_table([*pairs.values()]),
        ]
    if recipe.quoted:
        parts += ["## Beside the paper", markdown_table(_beside_the_paper(recipe, rows[0]))]
    return parts
