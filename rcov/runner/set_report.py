"""The tables and report of an image-set experiment."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rcov.files import write_text
from rcov.runner.recipes import SetRecipe
from rcov.runner.text import (
    as_label,
    as_markdown,
    markdown_table,
    new_figure,
    save_figure,
    write_csv,
)
from rcov.runner.trials import Record

FILES = ("lambda.csv", "lambda.png")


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


def write(recipe: SetRecipe, records: list[Record], out: Path) -> None:
    splits: dict[tuple[str, str, str, float], list[float]] = defaultdict(list)
    for record in records:
        splits[record.part, record.method, record.sweep, record.params["lam"]] += [
            s["accuracy"] for s in record.steps
        ]
    scores = {key: np.array(values) for key, values in splits.items()}
    rows: list[dict[str, Any]] = []
    sweep_rows = []
    for (features, method, sweep, lam), accuracies in scores.items():
        point = sweep.partition("lambda=")[0].strip()
        labels = {"features": features} | ({"sweep": point} if point else {})
        if point == sweep:
            quoted = recipe.quoted.get(features, {}).get(method)
            gaps = _row(accuracies, scores.get((features, "mkl", sweep, lam)), "minus_mkl")
            rows.append(
                labels | {"method": method} | gaps | {"quoted": quoted, "splits": len(accuracies)}
            )
        if (
            method == "mkl"
            and (plain := scores.get((features, method, f"{point} lambda=0".strip(), 0)))
            is not None
        ):
            sweep_rows.append(labels | {"lambda": lam} | _row(accuracies, plain, "minus_zero"))
    write_csv(out / "summary.csv", pd.DataFrame(rows))
    parts = [
        f"# {as_markdown(recipe.name)}: {as_markdown(records[0].title)}",
        as_markdown(recipe.description),
    ]
    parts.append(
        f"Accuracy in percent over {rows[0]['splits']} splits, with "
        f"{recipe.train_sets} training and "
        f"{recipe.test_sets} test sets a class. After ± comes the "
        "standard error over splits, which "
        "reuse the same sets. Differences are paired."
    )
    for features in dict.fromkeys(row["features"] for row in rows):
        lines = [_line(row) for row in rows if row["features"] == features]
        parts += [f"## Features: {features}", markdown_table(lines)]
    if sweep_rows:
        parts += _lambda_sweep(pd.DataFrame(sweep_rows).sort_values(["features", "lambda"]), out)
    write_text(out / "report.md", "\n\n".join(filter(None, parts)) + "\n")


def _lambda_sweep(table: pd.DataFrame, out: Path) -> list[str]:
    write_csv(out / "lambda.csv", table)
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
    save_figure(figure, out / "lambda.png")
    lines = [
        {
            "Features": f"{row['features']} {row.get('sweep', '')}".strip(),
            "lambda": f"{row['lambda']:g}",
            "Measured": _plus_minus(row, "accuracy", "standard_error"),
            "Minus lambda = 0": _plus_minus(row, "minus_zero", "minus_zero_error", "+"),
        }
        for row in table.to_dict("records")
    ]
    return [
        "## What the structure cost buys",
        markdown_table(lines),
        "![Accuracy against lambda](lambda.png)",
    ]
