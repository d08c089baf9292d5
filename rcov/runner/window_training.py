"""Training a window experiment's detector, with checkpoints and progress."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from rcov.datasets.benchmark import Benchmark
from rcov.detect.cascade import Cascade
from rcov.detect.detector import Detector
from rcov.errors import InputError
from rcov.runner.methods import Method
from rcov.runner.progress import bar, say
from rcov.runner.recipes import WindowRecipe
from rcov.runner.trials import OnStep
from rcov.training import setup
from rcov.training.checkpoint import load_checkpoint, save_checkpoint
from rcov.training.held_out import validated
from rcov.training.job import Progress, TrainingSet
from rcov.training.loop import Stages, Trainer
from rcov.training.sources import Sources


def starting_point(recipe: WindowRecipe, stages: Stages) -> Progress | None:
    """The checkpoint that the recipe says to carry on from."""
    progress = load_checkpoint(Path(recipe.resume)) if recipe.resume else None
    if progress and not stages.can_follow(progress.classifier):
        raise InputError(f"{recipe.resume}: made with another window, descriptor, chart or method")
    return progress


def with_validation(
    model: Detector, name: str, recipe: WindowRecipe, method: Method, sources: Sources, work: Path
) -> Detector:
    """The folds start afresh, since a checkpoint that is resumed has seen them."""

    def train(fold: int, data: TrainingSet) -> Any:
        title, stages = f"{name} without fold {fold + 1}", method.stages(data, recipe)
        assert stages
        return trained(title, recipe.seed, data, stages, work / f"fold-{fold}.npz").classifier

    search = sources.search(recipe.search, recipe.descriptor.cell)
    return validated(replace(model, search=search), sources, train, recipe.seed)


def trained(
    name: str,
    seed: int,
    data: TrainingSet,
    stages: Stages,
    checkpoint: Path,
    start: Progress | None = None,
    on_step: OnStep = lambda step, figures: None,
) -> Progress:
    progress, steps = load_checkpoint(checkpoint) or start or Progress(), len(stages.sizes)
    if progress.ended or (done := len(progress.levels)) >= steps:
        say(f"{name}: already trained")
        return progress
    setup.check_memory(stages)
    with bar(name, steps, done) as show:
        trainer = Trainer(data, stages, seed)
        gigabytes, seconds = (
            (stages.memory() + setup.OVERHEAD) / 1e9,
            stages.seconds(trainer.pool_size),
        )
        say(
            f"{name}: {len(data.positives):,} positives and {trainer.pool_size:,} background "
            f"windows; about {gigabytes:.1f} GB of memory and up to {seconds / 60:.0f} min"
        )
        if done:
            say(f"{name}: resuming after {stages.step_name} {done}")
        for progress in trainer.steps(progress, show):  # noqa: B020
            save_checkpoint(checkpoint, progress)
            done, last = len(progress.levels), progress.levels[-1]
            on_step(done, last.figures())
            if progress.ended:
                say(f"{name}: training ends early: {progress.ended}")
            else:
                say(f"{name} {stages.step_name} {done}/{steps}: {last}")
    return progress


def training_metrics(progress: Progress, data: Benchmark) -> dict[str, float]:
    model, levels = progress.classifier, progress.levels
    metrics: dict[str, float] = {"train_positives": len(data.train.positives)}
    seconds = {"train_seconds": sum(level.seconds for level in levels)}
    if not isinstance(model, Cascade):
        return metrics | seconds
    each = sum(level.boosting_seconds for level in levels) / sum(level.learners for level in levels)
    sizes = {"levels": model.stages, "learners": len(model.functions)}
    return metrics | sizes | seconds | {"round_seconds": each}
