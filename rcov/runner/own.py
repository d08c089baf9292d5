"""`rcov train` as an experiment: the code of `rcov.train`, with checkpoints and tracking."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rcov.datasets.custom import LabelledPhotos, read_photos
from rcov.errors import InputError
from rcov.reports.records import MODEL
from rcov.runner.formulas import formulas_named
from rcov.runner.methods import Boosted
from rcov.runner.progress import bar, say
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import WindowRecipe, defaults_of, flattened
from rcov.runner.trials import Experiment, OnStep, Outcome, Phase, Trial
from rcov.training.checkpoint import load_checkpoint, save_checkpoint
from rcov.training.job import Progress
from rcov.training.one_class import Job
from rcov.training.own import check_colour, frame_for
from rcov.training.settings import Tuning
from rcov.training.tuned import classes_of, tuned_detector
from rcov.training.validation import numbers, summary_lines


class Order(NamedTuple):
    recipe: WindowRecipe  # the method's own
    job: Job


class OwnExperiment(Experiment):
    def __init__(self, data: Path | None) -> None:
        super().__init__(data)
        self._read = cache(read_photos)

    def plan(self, recipe: WindowRecipe, seeds: range, sweep: str) -> Iterator[Trial[Order]]:
        for method, seed in product(recipe.methods, seeds):
            own = recipe.for_method(method).model_copy(update={"seed": seed})
            if not (own.custom and own.custom.images and own.soft) or own.custom.positives:
                raise InputError("[tuning] needs --images with labels, [soft], and no --positives")
            data: LabelledPhotos = self._read(own.custom)
            tuning = own.tuning or Tuning()
            features = list(own.descriptor.maps(all(data.colour)))
            formulas = formulas_named(features, str(own.chart))
            check_colour(formulas, data.colour)
            photos = data.labelled(formulas.colour)
            frame = frame_for(photos, formulas, own, tuning, own.custom.margin, own.custom.window)
            used = Boosted(formulas).settings(own) | {"data_fingerprint": data.fingerprint}
            used |= flattened(own.model_dump(mode="json", include={"tuning", "custom"}))
            used |= flattened({"search": asdict(own.search)})
            paths = {k: used.pop(k) for k in [*used] if k.split(".")[-1] in data.PATHS}
            names = {"descriptor.features": features, "classes": classes_of(photos)}
            yield Trial(
                Order(own, Job(formulas, own, tuning, own.search, frame, own.custom.mirror, seed)),
                method,
                f"{data.title}, {frame.window[0]}x{frame.window[1]} window",
                Phase(code_digest("rcov.training.own"), used, defaults_of(WindowRecipe)),
                Phase("", {}, {}),
                other_params={"dataset": "custom", "chart": own.chart} | paths | names,
                sweep=sweep,
                seed=seed if len(seeds) > 1 else None,
            )

    def check(self, trial: Trial[Order]) -> None:
        if trial.job.recipe.resume:
            raise InputError("resume is for one cascade: use it with --recipe custom")

    def check_memory(self, trial: Trial[Order]) -> None:
        """The first cascade does so, within seconds."""

    def execute(self, trial: Trial[Order], work: Path, on_step: OnStep) -> Outcome:
        (recipe, job), began, steps = trial.job, time.perf_counter(), list[dict[str, float]]()
        data: LabelledPhotos = self._read(recipe.custom)
        trial.check_data(data.fingerprint)
        photos = data.labelled(job.formulas.colour)

        def keep(
            show: Callable[[float], None], name: str, train: Callable[[], Progress]
        ) -> Progress:
            if not (progress := load_checkpoint(path := work / f"cascade-{name}.npz")):
                save_checkpoint(path, progress := train())
            steps.append(progress.levels[-1].figures())
            on_step(len(steps), steps[-1])
            show(len(steps))
            return progress

        with bar(trial.name, len(classes_of(photos)) * (job.tuning.folds + 1)) as show:
            model = tuned_detector(photos, replace(job, keep=partial(keep, show)))
        metrics, notes = {"train_seconds": time.perf_counter() - began}, []
        for k, member in enumerate(model.members):
            metrics |= {f"class{k}/{name}": v for name, v in numbers(member.validation).items()}
            notes += summary_lines(member.name, member.validation)
        say("\n".join(notes))
        about = f"{trial.method}, trained on {trial.title}"
        return Outcome(
            metrics, steps, {MODEL: replace(model, description=about).to_bytes()}, notes=notes
        )
