"""The MLflow UI, with stored results shown as imported runs."""

import os
import sys
from pathlib import Path

from rcov.runner.progress import say
from rcov.runner.report import MANIFEST, log_report, read_study
from rcov.runner.study import log_trial
from rcov.runner.tracking import MlflowClient, Run, colour_tag, connected, tracking_uri
from rcov.runner.trials import digest


def import_study(client: MlflowClient, out: Path) -> None:
    """Log an output folder as runs marked as imported. Doing it again adds nothing."""
    recipe, records = read_study(out)

    def imported(name: str, tags: dict[str, str]) -> Run:
        marks = {"rcov.imported": "true", "rcov.data": records[0].title}
        return Run(client, recipe.name, f"{name} (imported)", marks | tags)

    parent = imported(out.name, {"rcov.id": digest([[each.key, each.metrics] for each in records])})
    if parent.finished:
        return
    say(f"importing {out}")
    with parent.active():
        for number, record in enumerate(records):
            tags = colour_tag(number) | {
                "rcov.id": digest([parent.id, record.key]),
                "mlflow.parentRunId": parent.id,
                "mlflow.source.git.commit": record.commit,
            }
            with imported(record.name, tags).active() as run:
                log_trial(run, recipe, out / "trials" / record.name)
        log_report(parent, out)


def import_results(results: Path, uri: str) -> None:
    """Import each output folder that was not trained here."""
    with connected(uri) as client:
        for out in sorted(path.parent for path in results.glob(f"*/{MANIFEST}")):
            try:
                if not all((out / "work" / record.key).exists() for record in read_study(out)[1]):
                    import_study(client, out)
            except (ValueError, OSError) as error:  # one damaged folder must not hide the rest
                say(f"{out} is not imported: {error}")


def serve(port: int, results: Path) -> None:
    """Become the UI server, on loopback only."""
    uri = tracking_uri()
    if uri.startswith(("http://", "https://")):
        say(f"The tracking server has its own UI: open {uri.rpartition('@')[2]}")
        return
    import_results(results, uri)
    say(f"Open http://127.0.0.1:{port}, choose an experiment, and click Model training")
    options = [
        "--backend-store-uri",
        uri,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "ui", *options])
