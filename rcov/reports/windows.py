"""The tables and report of a window experiment."""

import numpy as np
import pandas as pd

from rcov.evaluate.det import FPPW_GRID
from rcov.reports.claims import RULE, claims_table
from rcov.reports.det_figure import draw_det
from rcov.reports.rates import Row, differences, percent, rate_name, rows_of
from rcov.reports.records import Quote, Results
from rcov.reports.text import Files, Table, csv_file, figure_files

COUNTS = {"Learners": "learners", "Per window": "learners_per_window", "Train s": "train_seconds"}
SHIFTED = (
    "† Past the last level, so every threshold is shifted. A window then scores its smallest "
    "margin, and one short level can decide a ranking."
)


def _levels(rows: list[Row]) -> pd.DataFrame:
    found = []
    for row in rows:
        for index, record in enumerate(row.records):
            points = np.transpose(row.evidence[index].level_points() if row.evidence else [])
            for level, step in enumerate(record.steps, 1):
                test = dict(zip(("fppw", "miss_rate"), points[level - 1])) if len(points) else {}
                found.append({"trial": record.name, "level": level} | step | test)
    return pd.DataFrame(found)


def _beside_the_paper(quotes: list[Quote], row: Row) -> Table:
    lines = []
    for quote in quotes:
        if quote.level:
            curves = [each.level_points()[0] for each in row.evidence]
            reached = all(len(curve) >= quote.level for curve in curves)
            ours = f"{np.mean([c[quote.level - 1] for c in curves]):.1e}" if reached else ""
            what, theirs = f"FPPW after level {quote.level}", f"{quote.fppw:.1e}"
        else:
            rate = np.mean([each.miss_rates([quote.fppw]) for each in row.evidence])
            ours = "" if np.isnan(rate) else f"{rate:.1%}" + "†" * row.is_shifted(quote.fppw)
            what = f"Miss rate at {rate_name(quote.fppw)} FPPW"
            theirs = f"{quote.miss_rate or 0:.1%}"
        line = {"Figure": what, "Of": quote.label, "Quoted": theirs}
        lines.append(line | {f"Measured: {row.label}": ours or "not reached"})
    return lines


def headline(rows: list[Row]) -> Table:
    lines = []
    for row in rows:
        line = {"Method": row.label}
        for fppw, estimate in zip(row.targets, row.estimates):
            mark = "†" * (row.is_shifted(fppw) and not np.isnan(estimate[0]))
            line[f"Miss % at {rate_name(fppw)}"] = percent(*estimate) + mark
        means = {title: row.mean(name) for title, name in COUNTS.items()}
        lines.append(line | {title: f"{n:.0f}" if n > 0 else "" for title, n in means.items()})
    return lines


def comparison(rows: list[Row], title: str, quotes: list[Quote]) -> tuple[list[str | Table], Files]:
    """Of rows that were tested on the same windows: the curves, and the paired differences."""
    first, curves = rows[0], [row.curve() for row in rows]
    points = [
        pd.DataFrame({"method": c.label, "fppw": FPPW_GRID}).assign(
            miss_rate=c.mean, lowest=c.low, highest=c.high
        )
        for c in curves
    ]
    files = {
        "det.csv": csv_file(pd.concat(points).dropna()),
        "differences.csv": csv_file(differences(rows)),
        **figure_files(draw_det(title, curves, first.targets, quotes), "det"),
    }
    has_seeds = any(len(row.records) > 1 for row in rows)
    parts: list[str | Table] = [
        f"Tested on {first.mean('test_positives'):,.0f} positives and "
        f"{first.mean('test_windows'):,.0f} background windows. "
        "Brackets are 95% intervals from resampling photos"
        + (" and each method's trials. Bands span the trials." if has_seeds else ", at one seed."),
        SHIFTED * any(row.is_shifted(min(row.targets)) for row in rows),
        "![DET curves](det.png)",
    ]
    gaps = [
        {"Method": row.label, "Minus": first.label}
        | {
            f"Points at {rate_name(fppw)}": percent(*gap, sign="+")  # type: ignore[misc]
            for fppw, gap in zip(row.targets, row.minus(first))
        }
        for row in rows[1:]
    ]
    return [*parts, "## Paired differences" * bool(gaps), gaps], files


def window_report(results: Results) -> tuple[list[str | Table], Files]:
    rows = rows_of(results)
    parts: list[str | Table] = [headline(rows)]
    files = {
        "summary.csv": csv_file(pd.DataFrame([row.summary() for row in rows])),
        "levels.csv": csv_file(_levels(rows)),
    }
    if rows[0].evidence:
        more_parts, more_files = comparison(rows, results.records[0].title, results.quotes)
        parts, files = parts + more_parts, files | more_files
        if results.recipe.get("claims") and (claims := claims_table(results, rows)):
            parts += ["## The paper's claims", RULE, claims]
        elif results.quotes:
            parts += ["## Beside the paper", _beside_the_paper(results.quotes, rows[0])]
    return parts, files
