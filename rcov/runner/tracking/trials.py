"""Trials and reports as MLflow runs, and back."""

import re
import tempfile
from pathlib import Path

import numpy as np

from rcov.errors import InputError
from rcov.evaluate.det import FPPW_GRID, Evidence
from rcov.folders import list_files
from rcov.outputs import Outputs, digest
from rcov.reports.folders import FILES
from rcov.reports.records import EVIDENCE, MANIFEST, MODEL, Record, Results
from rcov.runner.tracking.models import log_model
from rcov.runner.tracking.runs import Run, connected
from rcov.runner.tracking.store import tracking_uri

COLOURS = [  # Tableau's ten, as in the figures
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd"),
    *("#8c564b", "#e377c2", "#7f7f7f", "#bcbd22", "#17becf"),
]


def child_tags(parent: str, key: str, number: int) -> dict[str, str]:
    """Left to itself, the UI often gives runs colours that cannot be told apart."""
    return {
        "rcov.id": digest([parent, key]),
        "rcov.key": key,
        "mlflow.parentRunId": parent,
        "mlflow.runColor": COLOURS[number % len(COLOURS)],
    }


def log_trial(run: Run, record: Record, folder: Path, model: Path | None = None) -> None:
    run.log_params(record.params)
    run.log_metrics({0: record.metrics})
    is_split = "accuracy" in record.metrics
    run.log_metrics(dict(enumerate(record.steps, not is_split)), "split/" if is_split else "level/")
    if (folder / EVIDENCE).exists():
        evidence = Evidence.load(folder / EVIDENCE)
        # A step is 10 log10(FPPW) + 60, so the curves of all runs overlay.
        curve = enumerate(zip(FPPW_GRID, evidence.miss_rates(FPPW_GRID)))
        run.log_metrics({k: {"miss_rate": m, "fppw": f} for k, (f, m) in curve if m == m}, "det/")
        levels = enumerate(np.column_stack(evidence.level_points()), 1)
        run.log_metrics(
            {k: {"test_fppw": f, "test_miss_rate": m} for k, (f, m) in levels}, "level/"
        )
    if (model := model or folder / MODEL).exists():
        log_model(run, model)


def log_report(run: Run, results: Results) -> None:
    """The report's first table also describes the run and its experiment."""
    for name in FILES:
        if (results.folder / name).exists():
            run.log_file(results.folder / name)
    for record in results.records:
        run.log_file(results.folder / "trials" / record.name, "trials")
    if (report := results.folder / "report.md").exists():
        opening = re.match(r"(?s)(?:#[^\n]*\n\n)?(.*?\|\n(?!\|)|.*)", report.read_text("utf-8"))
        run.describe(opening[1] if opening else "")


def download_study(run_id: str, out: Path) -> None:
    """Fetch what `log_report` stored, given the parent run or any of its children."""
    with connected(tracking_uri()) as client, tempfile.TemporaryDirectory() as work:
        parent = client.get_run(run_id).data.tags.get("mlflow.parentRunId", run_id)
        client.download_artifacts(parent, "", work)
        files = {p.relative_to(work).as_posix(): p.read_bytes() for p in list_files(Path(work))}
    if MANIFEST not in files:
        raise InputError(f"the run {run_id} has no report: it did not finish, or is not rcov's")
    if (out / MANIFEST).exists() and (out / MANIFEST).read_bytes() != files[MANIFEST]:
        raise InputError(f"{out}: holds the results of another run; name a new folder with --out")
    with Outputs(out) as outputs:
        outputs.check(files)
        changed = (n for n in files if n.startswith("trials/") and (out / n).exists())
        if any((out / name).read_bytes() != files[name] for name in changed):
            outputs.set_aside(outputs.current())
        for name, content in files.items():
            outputs.write(name, content)
