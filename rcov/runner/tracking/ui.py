"""The MLflow UI, with stored results shown as imported runs."""

import os
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rcov.errors import InputError
from rcov.runner.progress import say
from rcov.runner.tracking.importing import import_results
from rcov.runner.tracking.store import tracking_uri

HOST = "127.0.0.1"
FIRST = ("inria", "inria-quick", "demo")  # the experiments that get a link, if they exist


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def serve(port: int, results: Path) -> None:
    """Run the UI's server on loopback only, until it is stopped."""
    uri = tracking_uri()
    if uri.startswith(("http://", "https://")):
        say(f"The tracking server has its own UI: open {uri.rpartition('@')[2]}")
        return
    if _listens(port):
        raise InputError(f"port {port} is in use: choose another with --port")
    views = import_results(results, uri)
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PYTHONWARNINGS": "ignore"}
    settings |= os.environ
    settings["MLFLOW_BACKEND_STORE_URI"] = uri  # not an argument, since it may hold a password
    with psutil.Popen([sys.executable, "-m", "mlflow", "ui", *options], env=settings) as server:
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.2)
            if server.poll() is None:
                for name in [name for name in FIRST if name in views] or list(views)[:3]:
                    say(f"DET curves of {name}: http://{HOST}:{port}/{views[name]}")
                say(
                    f"All experiments: http://{HOST}:{port}/#/experiments?workflowType=machine_learning"
                )
            if server.wait():
                raise InputError("the MLflow server has stopped")
        finally:
            with suppress(psutil.Error):
                for process in (*server.children(recursive=True), server):
                    process.terminate()
