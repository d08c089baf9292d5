"""The tables and report of an image-set experiment."""

from typing import Any

import pandas as pd

from rcov.reports.paired import accuracies, plus_minus, summary
from rcov.reports.records import Record, Results
from rcov.reports.text import Files, Table, as_label, csv_file, figure_files, new_figure

CLAIMS = {  # what the poster says of its method, and the rows that it is then compared with
    "The structure cost helps, on the same scaled kernels": ("simple-mkl",),
    "It beats SimpleMKL as published": ("unit-simple-mkl",),
    "It beats the nearest neighbour": ("nn",),
    "It beats discriminant analysis": ("gda", "cdl-lda"),
    "It beats partial least squares": ("proj-pls", "cdl-pls"),
}


def _line(row: dict[str, Any]) -> dict[str, str]:
    gap = "" if row["method"] == "mkl" else plus_minus(row, "minus_mkl")
    line = {
        "Method": f"{row['method']} {row.get('sweep', '')}".strip(),
        "Measured": plus_minus(row, "accuracy"),
        "Minus mkl": gap,
    }
    return line | ({"Poster (quoted)": f"{100 * row['quoted']:.1f}"} if row["quoted"] else {})


def set_report(results: Results) -> tuple[list[str | Table], Files]:
    scores = accuracies(results.records)
    lambdas = {(r.part, r.sweep): r.params["lam"] for r in results.records if r.method == "mkl"}
    rows: Table = []
    recipe, sweep_rows = results.recipe, []
    for (features, method, sweep), own in scores.items():
        point = sweep.partition("lambda=")[0].strip()
        labels: dict[str, Any] = {"features": features} | ({"sweep": point} if point else {})
        if point == sweep:
            gaps = summary(own, scores.get((features, "mkl", sweep)), "minus_mkl")
            quoted = recipe["quoted"].get(features, {}).get(method)
            rows.append(labels | {"method": method} | gaps | {"quoted": quoted, "splits": len(own)})
        plain = scores.get((features, method, f"{point} lambda=0".strip()))
        if plain is not None:
            gaps = summary(own, plain, "minus_zero")
            sweep_rows.append(labels | {"lambda": lambdas[features, sweep]} | gaps)
    parts: list[str | Table] = [
        f"Accuracy in percent over {rows[0]['splits']} splits, with {recipe['train_sets']} "
        f"training and {recipe['test_sets']} test sets a class. After ± comes the standard error "
        "over splits, which reuse the same sets. Differences are paired."
    ]
    if recipe.get("validation"):
        parts.append("These are folds of the training sets. No test set was scored.")
    elif claims := _claims(rows):
        note = "The lead of `mkl`, in points. It is open within two standard errors."
        parts += ["## The poster's claims", note, claims]
    for features in dict.fromkeys(row["features"] for row in rows):
        parts += [f"## Features: {features}", [_line(r) for r in rows if r["features"] == features]]
    files = {"summary.csv": csv_file(pd.DataFrame(rows))}
    if len(weights := _weights([r for r in results.records if "lambda=" not in r.sweep])):
        note = "Each kernel's share of mu in percent, as a mean over the splits."
        parts += ["## Kernel weights", note, _shares(weights)]
        files["weights.csv"] = csv_file(weights)
    if not sweep_rows:
        return parts, files
    more_parts, more_files = _lambda_sweep(
        pd.DataFrame(sweep_rows).sort_values(["features", "lambda"])
    )
    return parts + more_parts, files | more_files


def _claims(rows: Table) -> Table:
    lines = []
    for claim, rivals in CLAIMS.items():
        cells = {}
        for row in (row for row in rows if row["method"] in rivals and "minus_mkl" in row):
            lead, error = 0 - row["minus_mkl"], row["minus_mkl_error"]
            verdict = "open" if abs(lead) <= 2 * error else "yes" if lead > 0 else "no"
            column = f"{row['features']} {row.get('sweep', '')}".strip()
            cells[column] = f"{verdict}, {100 * lead:+.2f}"
        lines += [{"Claim": claim} | cells] if cells else []
    return lines


def _weights(records: list[Record]) -> pd.DataFrame:
    names = ["features", "method", "descriptor", "kernel"]
    rows = [
        (record.part, record.label, *name.split("/")[1:], share)
        for record in records
        for name, share in record.metrics.items()
        if name.startswith("weight/")
    ]
    table = pd.DataFrame(rows, columns=[*names, "share"])
    return table.groupby(names, sort=False).mean().reset_index()


def _shares(weights: pd.DataFrame) -> Table:
    lines = []
    for (features, method), own in weights.groupby(["features", "method"], sort=False):
        kernels, descriptors = (
            own.groupby(by, sort=False)["share"].sum().map(lambda share: f"{100 * share:.0f}")
            for by in ("kernel", "descriptor")
        )
        several = ", ".join(f"{k} {v}" for k, v in descriptors.items()) * (len(descriptors) > 1)
        line: dict[Any, str] = {"Features": str(features), "Method": str(method)} | dict(kernels)
        lines.append(line | ({"By descriptor": several} if several else {}))
    return lines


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
            "Measured": plus_minus(row, "accuracy"),
            "Minus lambda = 0": plus_minus(row, "minus_zero"),
        }
        for row in table.to_dict("records")
    ]
    files = {"lambda.csv": csv_file(table), **figure_files(figure, "lambda")}
    picture = "![Accuracy against lambda](lambda.png)"
    return ["## What the structure cost buys", lines, picture], files
