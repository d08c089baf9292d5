"""Everything that is said to MLflow."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",  # with a checkpoint on disk, stopping beats waiting
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}.items():
    os.environ.setdefault(_name, _value)

from matplotlib.colors import TABLEAU_COLORS  # noqa: E402
from mlflow import MlflowClient  # noqa: E402
from mlflow.entities import Metric, Param  # noqa: E402
from mlflow.exceptions import MlflowException  # noqa: E402
from requests import RequestException  # noqa: E402
from sqlalchemy.exc import SQLAlchemyError  # noqa: E402

from rcov.errors import InputError  # noqa: E402

logging.getLogger("urllib3").setLevel(logging.ERROR)
FAULTS = (MlflowException, RequestException, SQLAlchemyError)


def colour_tag(number: int) -> dict[str, str]:
    """Left to itself, the UI often gives runs colours that cannot be told apart."""
    colours = list(TABLEAU_COLORS.values())
    return {"mlflow.runColor": str(colours[number % len(colours)])}


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{Path('mlflow.db').resolve()}"


@contextmanager
def connected(uri: str) -> Iterator[MlflowClient]:
    """A client whose failures become one clear line."""
    try:
        yield MlflowClient(uri)
    except FAULTS as error:
        where, cause = uri.rpartition("@")[2], str(error).replace(uri, "").splitlines()[0][:160]
        raise InputError(
            f"MLflow at {where} failed ({cause}). Finished work is saved: "
            "the same command carries on from it"
        ) from error


class Run:
    """One MLflow run. Logging a value again changes nothing, so resumed work can log everything."""

    def __init__(
        self, client: MlflowClient, experiment: str, name: str, tags: dict[str, str]
    ) -> None:
        """Find the run with the same `rcov.id` tag, or make it."""
        found = client.get_experiment_by_name(experiment)
        if found and found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        number = found.experiment_id if found else client.create_experiment(experiment)
        same = client.search_runs([number], f"tags.`rcov.id` = '{tags['rcov.id']}'")
        tags = {key: value for key, value in tags.items() if value}
        self._client = client
        self._info = (same[0] if same else client.create_run(number, tags=tags, run_name=name)).info
        self.id: str = self._info.run_id
        self.finished: bool = self._info.status == "FINISHED"

    @contextmanager
    def active(self) -> Iterator["Run"]:
        """The run shows as finished only if the block ends without an error."""
        self._client.update_run(self.id, "RUNNING")
        try:
            yield self
        except BaseException as error:
            with suppress(*FAULTS):
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                self._client.set_terminated(self.id, status)
            raise
        self._client.set_terminated(self.id, "FINISHED")

    def log_params(self, params: Mapping[str, Any]) -> None:
        self._client.log_batch(self.id, params=[Param(k, str(v)) for k, v in params.items()])

    def log_metrics(self, steps: Mapping[int, Mapping[str, float]], prefix: str = "") -> None:
        """NaN is left out. All values share one timestamp, by which MLflow knows a repeat."""
        metrics = [
            Metric(prefix + name, float(value), self._info.start_time, step)
            for step, values in steps.items()
            for name, value in values.items()
            if value == value
        ]
        self._client.log_batch(self.id, metrics)

    def log_file(self, path: Path, folder: str | None = None) -> None:
        """A file or a folder, with its own name."""
        self._client.log_artifact(self.id, str(path), folder)
