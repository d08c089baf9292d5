"""The MLflow UI, with stored results shown as imported runs."""

import os
import sys
from pathlib import Path

from rcov.runner.progress import say
from rcov.runner.tracking.importing import import_results
from rcov.runner.tracking.store import tracking_uri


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
