"""Window experiments: train a detector, and measure its DET curve."""

import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from rcov.datasets.benchmark import Benchmark
from rcov.detect.detector import Detector
from rcov.errors import InputError
from rcov.evaluate.det import Evidence
from rcov.evaluate.scaling import found_when_enlarged
from rcov.files import write_bytes
from rcov.outputs import digest
from rcov.reports.rates import rate_column
from rcov.reports.records import EVIDENCE, MODEL
from rcov.runner.methods import Method, method_named
from rcov.runner.progress import say
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import WindowRecipe, defaults_of, flattened
from rcov.runner.trials import Experiment, OnStep, Outcome, Params, Phase, Trial
from rcov.runner.window_data import DataChoice, folds
from rcov.runner.window_training import starting_point, trained, training_metrics, with_validation
from rcov.runner.work import remembered, workplace
from rcov.training import setup
from rcov.training.job import Progress
from rcov.training.validation import numbers, summary_lines


class Job(NamedTuple):
    recipe: WindowRecipe  # the method's own, with its seed and its border
    method: Method
    data: DataChoice


class WindowExperiment(Experiment):
    def __init__(self, data: Path | None) -> None:
        super().__init__(data)
        self._load = lru_cache(2)(lambda choice: choice.load(data))

    def plan(self, recipe: WindowRecipe, seeds: range, sweep: str) -> Iterator[Trial[Job]]:
        own = {name: _with_colour(recipe.for_method(name)) for name in recipe.methods}
        methods = {name: method_named(name, each) for name, each in own.items()}
        for fold in folds(recipe):
            for name, method in methods.items():
                choice = DataChoice.of(own[name], fold, method.colour, method.reach)
                data: Benchmark = self._load(choice)
                placed = own[name].at_border(
                    max(data.train.overhang, own[name].search.padding or 0)
                )
                for seed in seeds:
                    job = Job(placed.model_copy(update={"seed": seed}), method, choice)
                    yield Trial(
                        job,
                        name,
                        data.title,
                        *_phases(job, data),
                        other_params=_other_params(job, data),
                        part=fold,
                        sweep=sweep,
                        seed=seed if len(seeds) > 1 else None,
                    )

    def check(self, trial: Trial[Job]) -> None:
        recipe, method, choice = trial.job
        method.check(train := self._load(choice).train)
        if stages := method.stages(train, recipe):
            starting_point(recipe, stages)

    def check_memory(self, trial: Trial[Job]) -> None:
        recipe, method, choice = trial.job
        if stages := method.stages(self._load(choice).train, recipe):
            setup.check_memory(stages)

    def execute(self, trial: Trial[Job], work: Path, on_step: OnStep) -> Outcome:
        recipe, method, choice = trial.job
        data: Benchmark = self._load(choice)
        trial.check_data(data.fingerprint)
        progress, metrics, files, notes = Progress(), {}, {}, []
        if stages := method.stages(data.train, recipe):
            start, path = starting_point(recipe, stages), work / "checkpoint.npz"
            progress = trained(trial.name, recipe.seed, data.train, stages, path, start, on_step)
            del stages  # and its tables
            metrics, border = training_metrics(progress, data), recipe.mining.border or 0
            model = Detector(
                progress.classifier, data.train.object_box, recipe.search, border=border
            )
            if data.sources:
                with workplace(work, trial.testing) as held:
                    model = with_validation(model, trial.name, recipe, method, data.sources, held)
                metrics |= numbers(model.validation)
                notes = summary_lines(model.name, model.validation, bool(data.sources.crops))
                say("\n".join(notes))
            about = f"{trial.method}, trained on {trial.title}"
            files[MODEL] = replace(model, search=model.searching(), description=about).to_bytes()
        if data.test_positives:
            with workplace(work, trial.testing) as tested:
                path = tested / EVIDENCE
                counts = remembered(
                    tested / "counts.json", lambda: _test(trial, data, progress, path)
                )
                rates = zip(
                    recipe.evaluation.fppw, Evidence.load(path).miss_rates(recipe.evaluation.fppw)
                )
                metrics = {rate_column(f): r for f, r in rates if r == r} | metrics | counts
                files[EVIDENCE] = path.read_bytes()
        steps = [level.figures() for level in progress.levels]
        return Outcome(metrics, steps, files, progress.ended, notes)


def _with_colour(recipe: WindowRecipe) -> WindowRecipe:
    descriptor = recipe.descriptor
    if descriptor.colour_features and recipe.custom and recipe.custom.is_in_colour():
        descriptor = descriptor.model_copy(update={"features": descriptor.maps(True)})
    return recipe.model_copy(update={"descriptor": descriptor})


def _phases(job: Job, data: Benchmark) -> tuple[Phase, Phase]:
    recipe, method, _ = job
    (training_code, testing_code), defaults = method.code(), defaults_of(WindowRecipe)
    defaults = defaults | {"soft.learners": None}  # by default there is no such table
    training = method.settings(recipe) | {"data_fingerprint": data.fingerprint}
    training["samples_fingerprint"] = data.samples_fingerprint
    if recipe.resume and training_code:
        if not Path(recipe.resume).is_file():
            raise InputError(f"{recipe.resume}: no such checkpoint")
        training["resume"] = digest(Path(recipe.resume).read_bytes())
    testing = recipe.evaluation.model_dump(mode="json", exclude={"fppw"})
    if recipe.evaluation.zooms and "levels.count" in training:
        testing_code += code_digest("rcov.evaluate.scaling")
    else:
        del testing["zooms"]
    if data.sources:
        testing_code = code_digest("rcov.training.held_out")
    testing = flattened({"evaluation": testing}) if data.test_positives else {}
    return Phase(training_code, training, defaults), Phase(testing_code, testing, defaults)


def _other_params(job: Job, data: Benchmark) -> Params:
    recipe, method, choice = job
    search = flattened({"search": asdict(recipe.search)}) if method.settings(recipe) else {}
    targets = {"evaluation.fppw": list(recipe.evaluation.fppw)} if data.test_positives else {}
    return method.names(recipe) | choice.params() | search | targets


def _test(trial: Trial[Job], data: Benchmark, progress: Progress, path: Path) -> dict[str, float]:
    """Write the evidence, and return its counts."""
    began = time.perf_counter()
    evidence = trial.job.method.test(progress.classifier, data, trial.job.recipe)
    write_bytes(path, evidence.to_bytes())
    counts = {
        "test_seconds": time.perf_counter() - began,
        "test_positives": len(evidence.positives),
        "test_windows": int(evidence.windows.sum()),
        "learners_per_window": float(evidence.learners_per_window),
    }
    for zoom in trial.testing.settings.get("evaluation.zooms", ()):
        shares = found_when_enlarged(progress.classifier, data.test_positives, zoom)
        counts |= {f"found_{zoom:g}x_{strategy}": share for strategy, share in shares.items()}
    return counts
