"""MLflow's client and runs."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import LoggedModelOutput, Metric, Param, ViewType
from mlflow.exceptions import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from rcov.errors import InputError
from rcov.outputs import digest
from rcov.runner.tracking.store import artifact_folder, database_of, follow_moves

FAULTS = (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error)
# Without this, the UI opens an experiment on its page for language models.
TRAINING = {"mlflow.experimentKind": "custom_model_development"}


def experiment_name(out: Path) -> str:
    """An output folder's path from here, without `results/`; elsewhere, its name."""
    folder, here = out.resolve(), Path.cwd().resolve()
    root = next(
        (each for each in (here / "results", here) if each in folder.parents), folder.parent
    )
    return folder.relative_to(root).as_posix()


@contextmanager
def connected(uri: str) -> Iterator[MlflowClient]:
    """A client whose failures become one clear line."""
    try:
        if database := database_of(uri):
            follow_moves(database)
        yield MlflowClient(uri)
    except FAULTS as error:
        where, cause = uri.rpartition("@")[2], str(error).replace(uri, "").splitlines()[0][:160]
        raise InputError(
            f"MLflow at {where} failed ({cause}). Finished work is saved: "
            "the same command carries on from it"
        ) from error


def finished_runs(client: MlflowClient, experiment: str, deleted_too: bool = False) -> list[Any]:
    """The newest first."""
    if not (found := client.get_experiment_by_name(experiment)):
        return []
    view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
    return client.search_runs([found.experiment_id], "status = 'FINISHED'", view, 50_000)


def _experiment(client: MlflowClient, name: str) -> str:
    if not (found := client.get_experiment_by_name(name)):
        database = database_of(client.tracking_uri)
        place = database and (artifact_folder(database) / digest(name)).as_uri()
        return client.create_experiment(name, place or None, TRAINING)
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


class Run:
    """One MLflow run. Logging a value again changes nothing, so resumed work can log everything."""

    def __init__(
        self, client: MlflowClient, experiment: str, name: str, tags: dict[str, str]
    ) -> None:
        """Find the run with the same `rcov.id` tag, or make it."""
        number = _experiment(client, experiment)
        same = client.search_runs([number], f"tags.`rcov.id` = '{tags['rcov.id']}'")
        tags = {key: value for key, value in tags.items() if value}
        self.client = client
        self._info = (same[0] if same else client.create_run(number, tags=tags, run_name=name)).info
        self.id: str = self._info.run_id
        self.finished: bool = self._info.status == "FINISHED"

    @contextmanager
    def active(self) -> Iterator["Run"]:
        """The run shows as finished only if the block ends without an error."""
        self.client.update_run(self.id, "RUNNING")
        try:
            yield self
        except BaseException as error:
            with suppress(*FAULTS):
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                self.client.set_terminated(self.id, status)
            raise
        self.client.set_terminated(self.id, "FINISHED")

    def log_params(self, params: Mapping[str, Any]) -> None:
        self.client.log_batch(self.id, params=[Param(k, str(v)[:6000]) for k, v in params.items()])

    def log_metrics(self, steps: Mapping[int, Mapping[str, float]], prefix: str = "") -> None:
        """NaN is left out. All values share one timestamp, by which MLflow knows a repeat."""
        metrics = [
            Metric(prefix + name, float(value), self._info.start_time, step)
            for step, values in steps.items()
            for name, value in values.items()
            if value == value
        ]
        self.client.log_batch(self.id, metrics)

    def log_file(self, path: Path, folder: str | None = None) -> None:
        """A file or a folder, with its own name."""
        self.client.log_artifact(self.id, str(path), folder)

    def describe(self, text: str) -> None:
        """Set the description of this run and of its experiment, to the whole lines that fit."""
        fitting = text if len(text) < 5000 else text[:5000].rpartition("\n")[0]
        self.client.set_tag(self.id, "mlflow.note.content", fitting)
        self.client.set_experiment_tag(self._info.experiment_id, "mlflow.note.content", fitting)

    @contextmanager
    def new_model(self, name: str) -> Iterator[str | None]:
        """The id of a logged model to fill, or None if the run has one."""
        outputs = self.client.get_run(self.id).outputs
        if outputs and outputs.model_outputs:
            yield None
            return
        tags = {"method": self._info.run_name}
        model = self.client.create_logged_model(self._info.experiment_id, name, self.id, tags)
        yield model.model_id
        self.client.finalize_logged_model(model.model_id, "READY")
        self.client.log_outputs(self.id, [LoggedModelOutput(model.model_id, 0)])
