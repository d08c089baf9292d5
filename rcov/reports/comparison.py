"""`rcov compare`: the methods of several output folders, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from rcov.errors import InputError
from rcov.outputs import Outputs, digest
from rcov.reports.rates import Row, rows_of
from rcov.reports.records import check_not_a_run, load_results
from rcov.reports.text import as_markdown, csv_file, report_files
from rcov.reports.windows import comparison, headline


def _test_sets(row: Row) -> set[str]:
    """A digest of the windows that each trial was tested on."""
    names = ("data_fingerprint", "evaluation.stride", "evaluation.scale_step")
    return {
        digest([[r.params.get(name) for name in names], e.windows.tolist(), len(e.positives)])
        for r, e in zip(row.records, row.evidence)
    }


def write_comparison(folders: Sequence[Path], out: Path) -> None:
    """Write the paired differences and one DET figure of all the folders' methods."""
    check_not_a_run(out)
    distinct = {folder.resolve(): folder for folder in folders}
    names = [folder.name for folder in distinct]
    rows: list[Row] = []
    for name, folder in zip(names, distinct.values()):
        if not (results := load_results(folder)).evidence:
            raise InputError(f"{folder}: has no DET curves to compare")
        own = rows_of(results, rows[0].targets if rows else ())
        shown = name if names.count(name) == 1 else folder
        rows += [replace(row, label=f"{shown}: {row.label}") for row in own]
    for row in rows:
        if _test_sets(row) != _test_sets(rows[0]):
            raise InputError(
                f"{row.label} and {rows[0].label} have different test sets (other images, or "
                "another evaluation.stride or scale_step), so they cannot be paired"
            )
    title = rows[0].records[0].title
    parts, files = comparison(rows, title, [])
    summary = pd.DataFrame([row.summary() | {"method": row.label} for row in rows])
    files |= {"summary.csv": csv_file(summary.drop(columns="sweep", errors="ignore"))}
    files |= report_files([f"# Comparison: {as_markdown(title)}", headline(rows), *parts])
    with Outputs(out) as outputs:
        outputs.replace(files, digest([[row.label, [r.work for r in row.records]] for row in rows]))
