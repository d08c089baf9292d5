"""The report of an experiment on the user's own matrices."""

import pandas as pd

from rcov.reports.paired import accuracies, plus_minus, summary
from rcov.reports.records import Results
from rcov.reports.text import Files, Table, as_markdown, csv_file

BASELINE = "tangent-regression"


def matrix_report(results: Results) -> tuple[list[str | Table], Files]:
    scores, records = accuracies(results.records), results.records
    rows: Table = []
    baseline = BASELINE if any(r.method == BASELINE for r in records) else records[0].method
    for (part, method, sweep), own in scores.items():
        reference = scores.get((part, baseline, sweep)) if method != baseline else None
        seconds = sum(
            r.metrics["seconds"] for r in records if (r.method, r.sweep) == (method, sweep)
        )
        labels = {"method": method} | ({"sweep": sweep} if sweep else {})
        costs = {"folds": len(own), "seconds": seconds / len(own)}
        rows.append(labels | summary(own, reference, "minus_baseline") | costs)
    table = [
        {
            "Method": f"{row['method']} {row.get('sweep', '')}".strip(),
            "Accuracy %": plus_minus(row, "accuracy"),
            f"Minus {baseline}": plus_minus(row, "minus_baseline"),
            "ms a fold": f"{1e3 * row['seconds']:,.0f}",
        }
        for row in rows
    ]
    within = results.recipe["within"]
    note = (
        f"The mean over {rows[0]['folds']} folds"
        + (f", each within one {as_markdown(within)}" if within else "")
        + ". After ± comes the standard error over folds, which share training samples. "
        "Differences are paired. Times are for fitting and predicting."
    )
    return [table, note], {"summary.csv": csv_file(pd.DataFrame(rows))}
