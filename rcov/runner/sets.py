"""Image-set experiments: the poster's tables, over seeded splits that all methods share."""

import time
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from rcov import grassmann
from rcov.datasets.image_sets import ImageSets, read_eth80, read_folder
from rcov.descriptors.sets import hog_vectors, pattern_vectors, pixel_vectors
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.kernel_learning import check_memory
from rcov.learn.set_geometry import Covariance, PairTable, Subspace
from rcov.learn.set_methods import classify
from rcov.runner.progress import bar, say
from rcov.runner.recipes import SetRecipe, with_values
from rcov.runner.tracking import Run
from rcov.runner.trials import Record, Trial

SUBSPACE_BASELINES, COVARIANCE_BASELINES = ("gda", "proj-pls"), ("cdl-lda", "cdl-pls")


@lru_cache(1)
def _load(dataset: str, data: Path | None) -> ImageSets:
    return read_eth80(data) if dataset == "eth80" else read_folder(data)


forget_data = _load.cache_clear


@lru_cache(4)
def _tables(
    sets: ImageSets, features: str, size: int, equalise: bool, rank: int, unit_trace: bool
) -> list[PairTable]:
    pixels = partial(pixel_vectors, size=size, equalise=equalise)
    hog, coarse_hog = partial(hog_vectors, cell=8), partial(hog_vectors, cell=16)
    patterns = partial(pattern_vectors, cell=8)

    def covariance(vectors: np.ndarray, centred: bool = True) -> Covariance:
        matrix = Covariance.of(vectors, centred)
        return matrix.with_unit_trace() if unit_trace else matrix

    moment = partial(covariance, centred=False)  # unlike a covariance, it keeps the mean view

    def span(vectors: np.ndarray) -> Subspace:
        return Subspace(grassmann.subspace(vectors, rank))

    def table(describe: Callable[..., np.ndarray], summarise: Callable[..., object]) -> PairTable:
        def point(index: int) -> object:
            try:
                return summarise(describe(sets.views[index]))
            except ValueError as error:
                raise InputError(f"set {sets.names[index]}: {error}") from error

        with serial_blas():
            return PairTable(thread_map(point, range(len(sets.views))))

    choices: dict[str, list[tuple[Callable[..., np.ndarray], Callable[..., object]]]] = {
        "subspace": [(pixels, span)],
        "covariance": [(pixels, covariance)],
        "hog": [(hog, moment)],
        "rich": [(hog, moment), (coarse_hog, moment), (patterns, moment)],
    }
    return [table(*pair) for pair in choices[features]]


def _tables_for(trial: Trial, data: Path | None) -> tuple[SetRecipe, ImageSets, list[PairTable]]:
    recipe = trial.recipe
    assert isinstance(recipe, SetRecipe)
    sets = _load(recipe.dataset, data)
    if sets.fingerprint != trial.fingerprint:
        raise InputError(f"{trial.name}: the data is not what the run started with")
    return (
        recipe,
        sets,
        _tables(
            sets,
            trial.part,
            recipe.image_size,
            recipe.equalise,
            recipe.subspace_size,
            recipe.unit_trace,
        ),
    )


def plan(recipe: SetRecipe, data: Path | None, seeds: range, sweep: str) -> Iterator[Trial]:
    sets = _load(recipe.dataset, data)
    for features in dict.fromkeys(recipe.features):
        others = COVARIANCE_BASELINES if features == "subspace" else SUBSPACE_BASELINES
        rows = [
            (method, recipe.lam, sweep)
            for method in dict.fromkeys(recipe.methods)
            if method not in others
        ]
        if features in ("subspace", "covariance") and "mkl" in recipe.methods:
            rows += [
                ("mkl", lam, f"{sweep} lambda={lam:g}".strip())
                for lam in recipe.lambda_sweep
                if lam != recipe.lam
            ]
        for method, lam, label in rows:
            for seed in seeds:
                own = with_values(recipe, {"seed": seed, "lam": lam})
                yield Trial(
                    own, method, sets.fingerprint, sets.title, features, label, len(seeds) > 1
                )


def check(trial: Trial, data: Path | None) -> None:
    recipe, sets, tables = _tables_for(trial, data)
    train, _ = sets.split(recipe.train_sets, recipe.test_sets, np.random.default_rng(0))
    check_memory(10 * len(tables), len(train))


def _inner_folds(train: np.ndarray, per_class: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Hold out one training set of each class in turn."""
    by_class = train.reshape(-1, per_class)
    return [(np.delete(by_class, k, 1).ravel(), by_class[:, k]) for k in range(per_class)]


def execute(trial: Trial, data: Path | None, folder: Path, run: Run) -> Record:
    began, accuracies = time.perf_counter(), []
    recipe, sets, tables = _tables_for(trial, data)

    def accuracy(train: np.ndarray, test: np.ndarray) -> float:
        guesses = classify(
            trial.method, tables, (train, test), sets.labels[train], recipe.C, recipe.lam
        )
        return np.mean(guesses == sets.labels[test])

    with bar(trial.name, recipe.splits) as show, serial_blas():
        for number in range(recipe.splits):
            train, test = sets.split(
                recipe.train_sets, recipe.test_sets, np.random.default_rng([recipe.seed, number])
            )
            folds = _inner_folds(train, recipe.train_sets) if recipe.validation else [(train, test)]
            accuracies.append(float(np.mean([accuracy(*fold) for fold in folds])))
            show(number + 1)
    metrics = {"accuracy": float(np.mean(accuracies)), "seconds": time.perf_counter() - began}
    say(f"{trial.name}: {metrics['accuracy']:.1%}, {metrics['seconds']:.0f} s")
    return trial.record(metrics, steps=[{"accuracy": each} for each in accuracies])


def log(run: Run, record: Record, folder: Path) -> None:
    run.log_metrics(dict(enumerate(record.steps)), "split/")
