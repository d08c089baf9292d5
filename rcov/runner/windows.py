"""Window experiments: train a detector, and measure its DET curve."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import Benchmark
from rcov.detect.detector import Detector
from rcov.detect.job import most_learners, rough_seconds, table_bytes
from rcov.detect.kernel_training import train_kernel_machine
from rcov.detect.scan import Classifier
from rcov.detect.search import Search
from rcov.detect.training import Progress, Trainer
from rcov.errors import InputError
from rcov.evaluate import opencv
from rcov.evaluate.det import FPPW_GRID, Evidence, evaluate_windows
from rcov.memory import memory_limit
from rcov.runner.checkpoint import load_checkpoint, save_checkpoint
from rcov.runner.progress import bar, say
from rcov.runner.pyfunc import log_model
from rcov.runner.recipes import WindowRecipe, with_values
from rcov.runner.tracking import Run
from rcov.runner.trials import Record, Trial
from rcov.runner.window_data import folds, forget_data, load_benchmark
from rcov.runner.window_report import EVIDENCE, MODEL, rate_column

__all__ = ["check", "execute", "forget_data", "log", "plan"]


def plan(recipe: WindowRecipe, data: Path | None, seeds: range, sweep: str) -> Iterator[Trial]:
    for fold in folds(recipe):
        for method in dict.fromkeys(recipe.methods):
            own = recipe.for_method(method)
            benchmark = load_benchmark(own, data, fold)
            for seed in seeds:
                seeded = with_values(own, {"seed": seed})
                about = benchmark.fingerprint, benchmark.title, fold, sweep
                yield Trial(seeded, method, *about, numbered=len(seeds) > 1)


def check(trial: Trial, data: Path | None) -> None:
    """Refuse now what would fail after other methods have trained."""
    recipe = trial.recipe
    assert isinstance(recipe, WindowRecipe) and recipe.chart
    train = load_benchmark(recipe, data, trial.part).train
    if trial.method == "opencv-hog":
        opencv.people_detector(train.window)
    elif trial.method != "mkl":
        needed = table_bytes(train, recipe.chart, recipe)
        if needed > (memory := memory_limit()):
            raise InputError(
                f"training needs {needed / 1e9:.1f} GB and this machine has {memory / 1e9:.1f}: "
                "raise descriptor.cell, or lower mining.negatives or augmentation.copies"
            )


def execute(trial: Trial, data: Path | None, folder: Path, run: Run) -> Record:
    recipe, began = trial.recipe, time.perf_counter()
    assert isinstance(recipe, WindowRecipe)
    benchmark = load_benchmark(recipe, data, trial.part)
    if benchmark.fingerprint != trial.fingerprint:
        raise InputError(f"{trial.name}: the data is not what the run started with")
    test = benchmark.test_positives, benchmark.test_photos, benchmark.test_backgrounds
    grid = recipe.evaluation.stride, recipe.evaluation.scale_step
    metrics: dict[str, float] = {"train_positives": len(benchmark.train.positives)}
    steps: list[dict[str, float]] = []
    ended, levels = "", 0
    if trial.method == "opencv-hog":
        return _measured(trial, opencv.evaluate_windows(*test, *grid), folder, {}, began)
    classifier: Classifier
    if trial.method == "mkl":
        classifier, steps = train_kernel_machine(benchmark.train, recipe.mkl, recipe.seed, say)
        metrics |= {"train_seconds": time.perf_counter() - began}
    else:
        classifier, history, ended, _ = _train_cascade(trial, recipe, benchmark, folder, run)
        steps, levels = [level._asdict() for level in history], 0 if recipe.soft else len(history)
        boosting = sum(level.boosting_seconds for level in history)
        metrics |= {
            "levels": classifier.stages,
            "learners": len(classifier.functions),
            "train_seconds": boosting + sum(level.mining_seconds for level in history),
            "round_seconds": boosting / sum(level.learners for level in history),
        }
    search = Search(**recipe.search.model_dump())
    description = f"{trial.method}, trained on {trial.title}"
    Detector(classifier, benchmark.train.object_box, search, description).save(folder / MODEL)
    if not benchmark.test_positives:
        return trial.record(metrics, steps=steps, ended=ended)
    began = time.perf_counter()
    evidence = evaluate_windows(classifier, *test, *grid, levels)
    return _measured(trial, evidence, folder, metrics, began, steps=steps, ended=ended)


def _measured(
    trial: Trial,
    evidence: Evidence,
    folder: Path,
    metrics: dict[str, float],
    began: float,
    **details: object,
) -> Record:
    assert isinstance(trial.recipe, WindowRecipe)
    evidence.save(folder / EVIDENCE)
    targets = trial.recipe.evaluation.fppw
    rates = {rate_column(f): r for f, r in zip(targets, evidence.miss_rates(targets)) if r == r}
    counts = {
        "test_seconds": time.perf_counter() - began,
        "test_positives": len(evidence.positives),
        "test_windows": int(evidence.windows.sum()),
        "learners_per_window": float(evidence.learners_per_window),
    }
    return trial.record(rates | metrics | counts, **details)


def _train_cascade(
    trial: Trial, recipe: WindowRecipe, benchmark: Benchmark, folder: Path, run: Run
) -> Progress:
    checkpoint, train, chart = folder / "checkpoint.npz", benchmark.train, str(recipe.chart)
    progress, sizes = load_checkpoint(checkpoint), most_learners(recipe)
    done = len(progress.levels) if progress else 0
    step = "pass" if recipe.soft else "level"
    with bar(trial.name, len(sizes), done) as show:
        trainer = Trainer(train, chart, recipe, recipe.seed, lambda n: show(done + n / sizes[done]))
        gigabytes = table_bytes(train, chart, recipe) / 1e9 + 0.7
        minutes = rough_seconds(train, recipe, trainer.pool_size) / 60
        say(
            f"{trial.name}: {len(train.positives):,} positives and {trainer.pool_size:,} "
            f"background windows; about {gigabytes:.1f} GB of memory and up to {minutes:.0f} min"
        )
        if done:
            say(f"{trial.name}: resuming after {step} {done}")
        for progress in trainer.steps(progress):  # noqa: B020
            save_checkpoint(checkpoint, progress)
            done, last = len(progress.levels), progress.levels[-1]
            run.log_metrics({done: last._asdict()}, "level/")
            if progress.ended:
                say(f"{trial.name}: training ends early: {progress.ended}")
            else:
                say(f"{trial.name} {step} {done}/{len(sizes)}: {last}")
    assert progress
    return progress


def log(run: Run, record: Record, folder: Path) -> None:
    run.log_metrics(dict(enumerate(record.steps, 1)), "level/")
    if (folder / EVIDENCE).exists():
        evidence = Evidence.load(folder / EVIDENCE)
        # A step is 10 log10(FPPW) + 60, so the curves of all runs overlay.
        curve = [
            {"miss_rate": rate, "fppw": f}
            for f, rate in zip(FPPW_GRID, evidence.miss_rates(FPPW_GRID))
        ]
        run.log_metrics(dict(enumerate(curve)), "det/")
        fppw, missed = evidence.level_points()
        levels = [
            {"test_fppw": f, "test_miss_rate": rate} for f, rate in np.column_stack([fppw, missed])
        ]
        run.log_metrics(dict(enumerate(levels, 1)), "level/")
    if (folder / MODEL).exists():
        log_model(run, folder / MODEL)
