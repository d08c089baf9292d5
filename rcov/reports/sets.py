"""The tables and report of an image-set experiment."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from rcov.reports.records import Results
from rcov.reports.text import Files, Table, as_label, csv_file, figure_files, new_figure


def _error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _row(accuracies: np.ndarray, reference: np.ndarray | None, name: str) -> dict[str, Any]:
    row = {"accuracy": accuracies.mean(), "standard_error": _error(accuracies)}
    if reference is None:
        return row
    return row | {
        name: (accuracies - reference).mean(),
        f"{name}_error": _error(accuracies - reference),
    }


def _plus_minus(row: dict[Any, Any], value: str, error: str, sign: str = "") -> str:
    known = row.get(value, np.nan) == row.get(value)
    return f"{100 * row[value]:{sign}.2f} ± {100 * row[error]:.2f}" if known else ""


def _line(row: dict[str, Any]) -> dict[str, str]:
    gap = "" if row["method"] == "mkl" else _plus_minus(row, "minus_mkl", "minus_mkl_error", "+")
    line = {
        "Method": f"{row['method']} {row.get('sweep', '')}".strip(),
        "Measured": _plus_minus(row, "accuracy", "standard_error"),
        "Minus mkl": gap,
    }
    return line | ({"Poster (quoted)": f"{100 * row['quoted']:.1f}"} if row["quoted"] else {})


def set_report(results: Results) -> tuple[list[str | Table], Files]:
    splits: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for record in results.records:
        splits[record.part, record.method, record.sweep] += [s["accuracy"] for s in record.steps]
    scores = {key: np.array(values) for key, values in splits.items()}
    lambdas = {(r.part, r.sweep): r.params["lam"] for r in results.records if r.method == "mkl"}
    rows: Table = []
    recipe, sweep_rows = results.recipe, []
    for (features, method, sweep), accuracies in scores.items():
        point = sweep.partition("lambda=")[0].strip()
        labels: dict[str, Any] = {"features": features} | ({"sweep": point} if point else {})
        if point == sweep:
            gaps = _row(accuracies, scores.get((features, "mkl", sweep)), "minus_mkl")
            quoted = recipe["quoted"].get(features, {}).get(method)
            rows.append(
                labels | {"method": method} | gaps | {"quoted": quoted, "splits": len(accuracies)}
            )
        plain = scores.get((features, method, f"{point} lambda=0".strip()))
        if plain is not None:
            gaps = _row(accuracies, plain, "minus_zero")
            sweep_rows.append(labels | {"lambda": lambdas[features, sweep]} | gaps)
    parts: list[str | Table] = [
        f"Accuracy in percent over {rows[0]['splits']} splits, with {recipe['train_sets']} "
        f"training and {recipe['test_sets']} test sets a class. After ± comes the standard error "
        "over splits, which reuse the same sets. Differences are paired."
    ]
    for features in dict.fromkeys(row["features"] for row in rows):
        parts += [f"## Features: {features}", [_line(r) for r in rows if r["features"] == features]]
    files = {"summary.csv": csv_file(pd.DataFrame(rows))}
    if not sweep_rows:
        return parts, files
    more_parts, more_files = _lambda_sweep(
        pd.DataFrame(sweep_rows).sort_values(["features", "lambda"])
    )
    return parts + more_parts, files | more_files


def _lambda_sweep(table: pd.DataFrame) -> tuple[list[str | Table], Files]:
    figure = new_figure(6, 4)
    axes = figure.subplots()
    for name, group in table.groupby(
        [column for column in ("features", "sweep") if column in table]
    ):
        points = (
            group["lambda"].map("{:g}".format),
            100 * group["minus_zero"],
            100 * group["minus_zero_error"],
        )
        axes.errorbar(*points, marker="o", capsize=3, label=as_label(" ".join(name)))
    axes.set(xlabel="lambda", ylabel="Accuracy minus that at lambda = 0 (points)")
    axes.grid(alpha=0.25)
    axes.legend()
    lines = [
        {
            "Features": f"{row['features']} {row.get('sweep', '')}".strip(),
            "lambda": f"{row['lambda']:g}",
            "Measured": _plus_minus(row, "accuracy", "standard_error"),
            "Minus lambda = 0": _plus_minus(row, "minus_zero", "minus_zero_error", "+"),
        }
        for row in table.to_dict("records")
    ]
    files = {"lambda.csv": csv_file(table), **figure_files(figure, "lambda")}
    picture = "![Accuracy against lambda](lambda.png)"
    return ["## What the structure cost buys", lines, picture], files
