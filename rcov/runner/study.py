"""Running a recipe: its trials, here or on a cluster, and then its report.

The output folder holds the report, `trials/<name>/` with each record, `models/`, and `work/<key>/`
with each checkpoint. A key is a digest of the settings and the data, so a changed recipe or data
set never meets an old checkpoint.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from rcov.errors import InputError
from rcov.files import remove_drafts, write_text
from rcov.runner import sets, windows
from rcov.runner.progress import say
from rcov.runner.recipes import (
    Recipe,
    WindowRecipe,
    flattened,
    split_assignment,
    toml_value,
    with_values,
)
from rcov.runner.report import MANIFEST, log_report, stored_methods, write_report
from rcov.runner.tracking import Run, colour_tag, connected, tracking_uri
from rcov.runner.trials import RECORD, Record, Trial, copy_file, digest, git_commit
from rcov.runner.window_report import EVIDENCE, MODEL

MAX_TRIALS = 10_000


def experiment_for(recipe: Recipe) -> ModuleType:
    """The module with this kind of recipe's `plan`, `check`, `execute`, `log` and `forget_data`."""
    return windows if isinstance(recipe, WindowRecipe) else sets


@dataclass(frozen=True)
class Study:
    """What a trial needs to run in any process that sees the same folders."""

    name: str
    data: Path | None
    out: Path
    uri: str
    parent: str = ""  # the MLflow run

    def run_trial(self, trial: Trial, number: int) -> None:
        folder, experiment = self.out / "work" / trial.key, experiment_for(trial.recipe)
        folder.mkdir(parents=True, exist_ok=True)
        tags = colour_tag(number) | {
            "rcov.id": digest([self.parent, trial.key]),
            "rcov.data": trial.title,
            "mlflow.parentRunId": self.parent,
            "mlflow.source.git.commit": git_commit(),
        }
        with FileLock(folder / "lock"), connected(self.uri) as client:
            remove_drafts(folder)
            run, done = Run(client, self.name, trial.name, tags), (folder / RECORD).exists()
            if done:
                say(f"{trial.name}: already trained")
            if not (done and run.finished):
                with run.active():
                    run.log_params(trial.params)
                    if not done:
                        experiment.execute(trial, self.data, folder, run).save(folder)
                    log_trial(run, trial.recipe, folder)
            self._publish(trial, folder)

    def _publish(self, trial: Trial, folder: Path) -> None:
        target = self.out / "trials" / trial.name
        (target / RECORD).unlink(missing_ok=True)  # it comes last, and vouches for the rest
        copies = {EVIDENCE: target / EVIDENCE, MODEL: self.out / "models" / f"{trial.name}.npz"}
        for name, copy in copies.items():
            if (folder / name).exists():
                copy_file(folder / name, copy)
        replace(Record.load(folder), name=trial.name, sweep=trial.sweep).save(target)

    def is_published(self, trial: Trial) -> bool:
        folder = self.out / "trials" / trial.name
        return (folder / RECORD).exists() and Record.load(folder).key == trial.key


def log_trial(run: Run, recipe: Recipe, folder: Path) -> None:
    record = Record.load(folder)
    run.log_params(record.params)
    run.log_metrics({0: record.metrics})
    experiment_for(recipe).log(run, record, folder)


@contextmanager
def _alone_in(out: Path) -> Iterator[str]:
    """Lock the folder. Yields a token that ties MLflow runs to the work in it."""
    (out / "work").mkdir(parents=True, exist_ok=True)
    lock, token = FileLock(out / "work" / "lock", timeout=0), out / "work" / "id"
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{out}: another run is using this folder; wait, or choose another with --out"
        ) from None
    try:
        if not token.exists():
            write_text(token, uuid4().hex)
        yield token.read_text()
    finally:
        lock.release()


def plan(recipe: Recipe, data: Path | None, seeds: int, sweeps: Sequence[str]) -> list[Trial]:
    axes = [
        [(key, value) for value in toml_value(text if text.startswith("[") else f"[{text}]")]
        for key, text in map(split_assignment, sweeps)
    ]
    points: list[dict[str, Any]] = [dict(point) for point in product(*axes)]
    if not 1 <= seeds * len(points) * len(recipe.methods) <= MAX_TRIALS:
        raise InputError(f"a run has from 1 to {MAX_TRIALS:,} trials")
    trials: list[Trial] = []
    for point, swept in [(point, with_values(recipe, point)) for point in points]:
        label = " ".join(f"{key}={value}" for key, value in point.items())
        trials += experiment_for(recipe).plan(
            swept, data, range(swept.seed, swept.seed + seeds), label
        )
    return trials


def run_study(
    recipe: Recipe,
    data: Path | None = None,
    out: Path | None = None,
    *,
    seeds: int = 1,
    sweeps: Sequence[str] = (),
    only: Sequence[str] = (),
    scheduler: str | None = None,
) -> Path:
    """Run the recipe's methods, or `only` some, and report on all that are finished."""
    out = out or Path("results") / recipe.name
    study = Study(recipe.name, data and data.expanduser().resolve(), out.resolve(), tracking_uri())
    experiment_for(recipe).forget_data()  # files may have changed since the last run
    wanted = set(only or recipe.methods)
    earlier = [m for m in stored_methods(out) if m in recipe.known_methods]  # their rows may join
    recipe = with_values(
        recipe, {"methods": list(dict.fromkeys([*earlier, *recipe.methods, *only]))}
    )
    trials = plan(recipe, study.data, seeds, sweeps)
    chosen = {number: trial for number, trial in enumerate(trials) if trial.method in wanted}
    for trial in chosen.values():
        experiment_for(recipe).check(trial, study.data)
    if scheduler and not study.uri.startswith(("http://", "https://")):
        raise InputError("--scheduler needs MLFLOW_TRACKING_URI to name an `mlflow server`")

    params = flattened(recipe.model_dump(mode="json", exclude={"methods", "description", "quoted"}))
    params |= {"seeds": seeds, "sweep": " ".join(sweeps), "data_fingerprint": trials[0].fingerprint}
    with _alone_in(out) as token, connected(study.uri) as client:
        tags = {"rcov.id": digest([token, params]), "rcov.data": trials[0].title}
        parent = Run(
            client, recipe.name, recipe.name, tags | {"mlflow.source.git.commit": git_commit()}
        )
        study = replace(study, parent=parent.id)

        with parent.active():
            parent.log_params(params)
            if scheduler:
                _on_cluster(scheduler, study, chosen)
            else:
                for number, trial in chosen.items():
                    study.run_trial(trial, number)
            names = [trial.name for trial in trials if study.is_published(trial)]
            manifest = {"recipe": recipe.model_dump(mode="json"), "trials": names}
            write_text(out / MANIFEST, json.dumps(manifest, indent=1) + "\n")
            write_report(out)
            log_report(parent, out)
    return out


def _on_cluster(address: str, study: Study, trials: dict[int, Trial]) -> None:
    """Dask runs a lost worker's trial again elsewhere, where it finds its checkpoint."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask: install rcov with the `cluster` extra") from None
    with Client(address, timeout=15) as client:
        futures = client.map(study.run_trial, list(trials.values()), list(trials), pure=False)
        names = dict(zip(futures, (trial.name for trial in trials.values())))
        for future in as_completed(futures):
            try:
                future.result()
            except KilledWorker:
                raise InputError(
                    f"{names[future]}: its workers keep dying; do they lack memory?"
                ) from None
            say(f"{names[future]}: finished")
