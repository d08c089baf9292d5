"""An output folder's tables, figures and report, made from its records alone."""

import json
from pathlib import Path

from rcov.errors import InputError
from rcov.runner import set_report, window_report
from rcov.runner.recipes import Recipe, WindowRecipe, parse
from rcov.runner.tracking import Run, connected, tracking_uri
from rcov.runner.trials import Record

MANIFEST = "study.json"
FILES = (MANIFEST, "summary.csv", "report.md", *window_report.FILES, *set_report.FILES)


def read_study(out: Path) -> tuple[Recipe, list[Record]]:
    if not (out / MANIFEST).is_file():
        raise InputError(f"{out}: not the output folder of a run: it has no {MANIFEST}")
    manifest = json.loads((out / MANIFEST).read_bytes())
    records = [Record.load(out / "trials" / name) for name in manifest["trials"]]
    return parse(manifest["recipe"], str(out / MANIFEST)), records


def stored_methods(out: Path) -> list[str]:
    path = out / MANIFEST
    return json.loads(path.read_bytes())["recipe"]["methods"] if path.exists() else []


def write_report(out: Path) -> None:
    recipe, records = read_study(out)
    if isinstance(recipe, WindowRecipe):
        window_report.write(recipe, records, out)
    else:
        set_report.write(recipe, records, out)


def log_report(run: Run, out: Path) -> None:
    for name in FILES:
        if (out / name).exists():
            run.log_file(out / name)
    for record in read_study(out)[1]:
        run.log_file(out / "trials" / record.name, "trials")


def download_study(run_id: str, out: Path) -> None:
    """Fetch what `log_report` stored, given the parent run or any of its children."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: not empty; name a new folder with --out")
    with connected(tracking_uri()) as client:
        parent = client.get_run(run_id).data.tags.get("mlflow.parentRunId", run_id)
        out.mkdir(parents=True, exist_ok=True)
        client.download_artifacts(parent, "", str(out))
