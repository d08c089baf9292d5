"""Running a recipe: its trials, here or on a cluster, and then its report."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from rcov.errors import InputError
from rcov.files import write_bytes
from rcov.outputs import digest
from rcov.reports.records import RECORD, Record
from rcov.runner.cluster import run_on_cluster
from rcov.runner.own import OwnExperiment
from rcov.runner.progress import say
from rcov.runner.provenance import git_commit
from rcov.runner.publishing import Publisher, stored_results
from rcov.runner.recipe_files import split_assignment, toml_value, with_values
from rcov.runner.recipes import MatrixRecipe, Recipe, SetRecipe
from rcov.runner.tracking.runs import Run, connected, experiment_name
from rcov.runner.tracking.store import tracking_uri
from rcov.runner.tracking.trials import child_tags, log_report, log_trial
from rcov.runner.trials import Experiment, Trial
from rcov.runner.windows import WindowExperiment
from rcov.runner.work import alone_in, remembered, workplace

MAX_TRIALS = 10_000


def _kind_of(recipe: Recipe) -> type[Experiment]:
    """The first two load scikit-learn, which costs a second and 60 MB."""
    if isinstance(recipe, SetRecipe):
        from rcov.runner.sets import SetExperiment

        return SetExperiment
    if isinstance(recipe, MatrixRecipe):
        from rcov.runner.matrices import MatrixExperiment

        return MatrixExperiment
    return OwnExperiment if recipe.tuning else WindowExperiment


@dataclass(frozen=True)
class Study:
    """What a trial needs to run in any process that sees the same folders."""

    experiment: Experiment
    out: Path
    uri: str
    name: str  # of the MLflow experiment
    parent: str  # the MLflow run

    def run_trial(self, trial: Trial[Any], number: int) -> Path:
        """Returns the folder with its record and its files."""
        tags = child_tags(self.parent, trial.key, number) | {"rcov.data": trial.title}
        with workplace(self.out / "work", trial.training) as work, connected(self.uri) as client:
            folder, commit = work / trial.key, remembered(work / "commit.json", git_commit)
            run = Run(client, self.name, trial.name, tags | {"mlflow.source.git.commit": commit})
            if done := (folder / RECORD).exists():
                say(f"{trial.name}: already trained")
            if not (done and run.finished):
                with run.active():
                    run.log_params(trial.params)
                    if not done:
                        self._execute(trial, folder, commit, run)
                    log_trial(run, Record.load(folder), folder)
        return folder

    def _execute(self, trial: Trial[Any], folder: Path, commit: str, run: Run) -> None:
        outcome = self.experiment.execute(
            trial, folder.parent, lambda step, figures: run.log_metrics({step: figures}, "level/")
        )
        names = ("key", "name", "method", "part", "sweep", "title", "params", "work")
        record = Record(
            **{name: getattr(trial, name) for name in names},
            commit=commit,
            metrics=outcome.metrics,
            steps=outcome.steps,
            ended=outcome.ended,
            notes=list(outcome.notes),
        )
        for name, content in (outcome.files | {RECORD: record.to_bytes()}).items():
            write_bytes(folder / name, content)  # the record comes last, and vouches for the rest


def plan(experiment: Experiment, recipe: Recipe, seeds: int, sweeps: Sequence[str]) -> list[Trial]:
    axes = [
        [(key, value) for value in toml_value(text if text.startswith("[") else f"[{text}]")]
        for key, text in map(split_assignment, sweeps)
    ]
    if not 1 <= (count := seeds * math.prod(map(len, axes)) * len(recipe.methods)) <= MAX_TRIALS:
        raise InputError(f"a run has from 1 to {MAX_TRIALS:,} trials, and this one has {count:,}")
    trials: list[Trial] = []
    for point, swept in [(point, with_values(recipe, dict(point))) for point in product(*axes)]:
        label = " ".join(f"{key}={value}" for key, value in point)
        trials += experiment.plan(swept, range(swept.seed, swept.seed + seeds), label)
    name, uses = Counter(trial.name.casefold() for trial in trials).most_common(1)[0]
    if uses > 1:
        raise InputError(f"{uses} trials would be called {name}: make their names or values differ")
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
    """Run the recipe's methods, or `only` some, and report on them and on the rows that stay."""
    out, uri, listed = out or Path("results") / recipe.name, tracking_uri(), recipe.methods
    if scheduler and not uri.startswith(("http://", "https://")):
        raise InputError("--scheduler needs MLFLOW_TRACKING_URI to name an `mlflow server`")
    experiment = _kind_of(recipe)(data and data.expanduser().resolve())
    stored, wanted = stored_results(out), set(only or listed)
    earlier = [m for m in (stored.recipe["methods"] if stored else ()) if m in recipe.known_methods]
    recipe = with_values(recipe, {"methods": list(dict.fromkeys([*earlier, *listed, *only]))})
    trials = plan(experiment, recipe, seeds, sweeps)
    chosen = {number: trial for number, trial in enumerate(trials) if trial.method in wanted}
    if not chosen:
        raise InputError(f"{', '.join(wanted)} cannot be used with this recipe's features")
    publisher = Publisher(out, recipe, trials, wanted)
    publisher.check(is_partial=bool(only))
    for trial in chosen.values():
        experiment.check(trial)
        if not scheduler:  # otherwise it is the worker's memory that counts
            experiment.check_memory(trial)

    own = [trial for trial in trials if trial.method in listed] or trials
    shared = {k: v for k, v in own[0].params.items() if all(t.params.get(k) == v for t in own)}
    shared = {k: v for k, v in shared.items() if k != "method"}
    with alone_in(out) as token, connected(uri) as client:
        tags = {
            "rcov.id": digest([token, sweeps, sorted(t.key for t in own)]),
            "rcov.data": own[0].title,
        }
        name, tags["mlflow.source.git.commit"] = experiment_name(out), git_commit()
        with Run(client, name, recipe.name, tags).active() as parent:
            parent.log_params(shared | {"seeds": seeds, "sweep": " ".join(sweeps)})
            study = Study(experiment, out.resolve(), uri, name, parent.id)
            if scheduler:
                folders = run_on_cluster(scheduler, study.run_trial, chosen)
            else:
                folders = {t.name: study.run_trial(t, number) for number, t in chosen.items()}
            log_report(parent, publisher.publish(folders))
    return out
