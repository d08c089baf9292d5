"""The MLflow UI, with stored results shown as imported runs."""

import os
import sys
from pathlib import Path

from rcov.runner.progress import say
from rcov.runner.report import MANIFEST, log_report, read_study
from rcov.runner.study import log_trial
from rcov.runner.tracking import Run, connected, tracking_uri
from rcov.runner.trials import digest


def import_results(results: Path, uri: str) -> None:
    """Log each output folder that was not trained here. Doing it again adds nothing."""
    with connected(uri) as client:
        for out in sorted(path.parent for path in results.glob(f"*/{MANIFEST}")):
            recipe, records = read_study(out)
            if all((out / "work" / record.key).exists() for record in records):
                continue
            mark = {"rcov.imported": "true", "rcov.data": records[0].title}
            identity = digest([[record.key, record.metrics] for record in records])
            parent = Run(
                client, recipe.name, f"{out.name} (imported)", mark | {"rcov.id": identity}
            )
            if parent.finished:
                continue
            say(f"importing {out}")
            with parent.active():
                for record in records:
                    tags = {
                        "rcov.id": digest([parent.id, record.key]),
                        "mlflow.parentRunId": parent.id,
                        "mlflow.source.git.commit": record.commit,
                    }
                    with Run(
                        client, recipe.name, f"{record.name} (imported)", mark | tags
                    ).active() as run:
                        log_trial(run, recipe, out / "trials" / record.name)
                log_report(parent, out)


def serve(port: int, results: Path | None) -> None:
    """Become the UI server, on loopback only."""
    uri = tracking_uri()
    if uri.startswith(("http://", "https://")):
        say(f"The tracking server has its own UI: open {uri.rpartition('@')[2]}")
        return
    if results:
        import_results(results, uri)
    say(f"Open http://127.0.0.1:{port}")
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
