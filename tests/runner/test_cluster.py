"""A real scheduler, two worker processes and a tracking server, all on loopback."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
import pytest
import requests
from support import free_port

from rcov.errors import InputError
from rcov.runner import window_training
from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study


@contextmanager
def process(*words, log=os.devnull):
    with open(log, "w") as stream:
        child = subprocess.Popen(
            [sys.executable, "-m", *words], stdout=stream, stderr=stream, start_new_session=True
        )
    try:
        yield child
    finally:
        kill(child)


def kill(child):
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def wait_for(condition):
    for _ in range(6000):
        with suppress(requests.ConnectionError):
            if result := condition():
                return result
        time.sleep(0.02)
    pytest.fail("timed out")


@pytest.fixture
def server(project, monkeypatch):
    port = str(free_port())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")

    @contextmanager
    def start():
        options = [
            "--backend-store-uri",
            "sqlite:///mlflow.db",
            "--host",
            "127.0.0.1",
            "--port",
            port,
        ]
        with process("mlflow", "server", *options, "--workers", "1") as child:
            wait_for(lambda: requests.get(f"http://127.0.0.1:{port}/health", timeout=30).ok)
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
            yield child

    return start


def statuses(experiment="tiny"):
    client = mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    return [
        run.info.status
        for run in client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    ]


def test_a_cluster_gives_the_local_results_though_a_worker_is_killed(server):
    recipe, port = load_recipe("tiny.toml", ["levels.count=12"]), str(free_port())
    local = run_study(recipe, out=Path("local"))
    address = f"tcp://127.0.0.1:{port}"
    logs = [Path("a.log"), Path("b.log")]
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", address, "--nthreads", "1", "--no-nanny", *loopback]
    with (
        server(),
        ThreadPoolExecutor(1) as pool,
        process("distributed.cli.dask_scheduler", "--port", port, *loopback),
        process(*worker, log=logs[0]) as first,
        process(*worker, log=logs[1]) as second,
    ):
        wait_for(lambda: all("Registered to" in log.read_text() for log in logs))
        running = pool.submit(run_study, recipe, out=Path("remote"), scheduler=address)
        kill(
            wait_for(
                lambda: next(
                    (w for w, log in zip((first, second), logs) if "level 2/" in log.read_text()),
                    None,
                )
            )
        )
        remote = running.result(180)
        assert statuses("remote") == ["FINISHED"] * 3
    assert any("resuming after level" in log.read_text() for log in logs)
    for name in ("models/mean-tangent.npz", "models/hog.npz", "det.csv"):
        assert (remote / name).read_bytes() == (local / name).read_bytes()
    os.environ.pop("MLFLOW_TRACKING_URI")  # the store that was served still takes local runs
    run_study(load_recipe("tiny.toml", ["methods=[hog]"]), out=remote)
    assert len(list(Path("mlartifacts").rglob("report.md"))) == 2


def test_losing_the_tracking_server_stops_clearly_and_loses_no_level(server, monkeypatch, capsys):
    recipe, save = load_recipe("tiny.toml", ["methods=[hog]"]), window_training.save_checkpoint
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    with server() as child, monkeypatch.context() as patch:
        patch.setattr(window_training, "save_checkpoint", lambda *args: (save(*args), kill(child)))
        with pytest.raises(InputError, match="the same command carries on"):
            run_study(recipe)
    with server():
        assert statuses() == ["RUNNING"] * 2
        run_study(recipe)
        assert statuses() == ["FINISHED"] * 2
    assert "resuming after level 1" in capsys.readouterr().err
