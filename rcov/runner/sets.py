"""Image-set experiments: the poster's tables, over seeded splits that all methods share."""

import time
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rcov import grassmann
from rcov.datasets.image_sets import ImageSets, read_eth80, read_folder
from rcov.descriptors.sets import hog_vectors, pattern_vectors, pixel_vectors
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, spans, thread_map
from rcov.learn.kernel_learning import check_memory
from rcov.learn.set_geometry import Covariance, PairTable, Subspace
from rcov.learn.set_methods import METHODS, Split
from rcov.runner.progress import bar, say
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import SetRecipe, defaults_of
from rcov.runner.trials import OnStep, Outcome, Phase, Trial
from rcov.runner.work import remembered

CHECKPOINT_SPLITS = 10


class Description(NamedTuple):
    """How a set becomes a point. A setting that these features do not use is None."""

    part: str  # the features
    image_size: Any
    equalise: Any
    subspace_size: Any
    unit_trace: Any

    @classmethod
    def of(cls, recipe: SetRecipe, features: str) -> "Description":
        of_pixels, is_subspace = features in ("subspace", "covariance"), features == "subspace"
        return cls(
            features,
            image_size=recipe.image_size if of_pixels else None,
            equalise=recipe.equalise if of_pixels else None,
            subspace_size=recipe.subspace_size if is_subspace else None,
            unit_trace=None if is_subspace else recipe.unit_trace,
        )

    def tables(self, sets: ImageSets) -> list[PairTable]:
        pixels = partial(pixel_vectors, size=self.image_size, equalise=self.equalise)
        hog, coarse_hog = partial(hog_vectors, cell=8), partial(hog_vectors, cell=16)
        patterns = partial(pattern_vectors, cell=8)

        def covariance(vectors: np.ndarray, centred: bool = True) -> Covariance:
            matrix = Covariance.of(vectors, centred)
            return matrix.with_unit_trace() if self.unit_trace else matrix

        moment = partial(covariance, centred=False)  # unlike a covariance, it keeps the mean view

        def span(vectors: np.ndarray) -> Subspace:
            return Subspace(grassmann.subspace(vectors, self.subspace_size))

        def table(describe: Callable[..., Any], summarise: Callable[..., Any]) -> PairTable:
            def point(index: int) -> object:
                try:
                    return summarise(describe(sets.views[index]))
                except ValueError as error:
                    raise InputError(f"set {sets.names[index]}: {error}") from error

            with serial_blas():
                return PairTable(thread_map(point, range(len(sets.views))))

        choices: dict[str, list[tuple[Callable[..., Any], Callable[..., Any]]]] = {
            "subspace": [(pixels, span)],
            "covariance": [(pixels, covariance)],
            "hog": [(hog, moment)],
            "rich": [(hog, moment), (coarse_hog, moment), (patterns, moment)],
        }
        return [table(*pair) for pair in choices[self.part]]


def _inner_folds(train: np.ndarray, per_class: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Hold out one training set of each class in turn."""
    by_class = train.reshape(-1, per_class)
    return [(np.delete(by_class, k, 1).ravel(), by_class[:, k]) for k in range(per_class)]


class SetExperiment:
    def __init__(self, data: Path | None) -> None:
        self._folder, self._tables = data, lru_cache(4)(Description.tables)
        self._load = cache(lambda name: (read_eth80 if name == "eth80" else read_folder)(data))

    def __reduce__(self) -> Any:
        """Another process loads the data for itself."""
        return SetExperiment, (self._folder,)

    def plan(self, recipe: SetRecipe, seeds: range, sweep: str) -> Iterator[Trial[SetRecipe]]:
        for features in dict.fromkeys(recipe.features):
            usable = [
                m for m in dict.fromkeys(recipe.methods) if METHODS[m].takes(features == "subspace")
            ]
            rows = [(method, recipe.lam, sweep) for method in usable]
            if features in ("subspace", "covariance") and "mkl" in recipe.methods:
                others = (lam for lam in dict.fromkeys(recipe.lambda_sweep) if lam != recipe.lam)
                rows += [("mkl", lam, f"{sweep} lambda={lam:g}".strip()) for lam in others]
            for (method, lam, label), seed in product(rows, seeds):
                own = recipe.model_copy(update={"seed": seed, "lam": lam})
                yield Trial(
                    own,
                    method,
                    self._load(recipe.dataset).title,
                    training=self._training(own, method, features),
                    testing=Phase("", {}, {}),
                    other_params={"dataset": recipe.dataset},
                    part=features,
                    sweep=label,
                    seed=seed if len(seeds) > 1 else None,
                )

    def _training(self, recipe: SetRecipe, method: str, features: str) -> Phase:
        used = {
            k: v for k, v in Description.of(recipe, features)._asdict().items() if v is not None
        }
        names = ("seed", "splits", "train_sets", "test_sets", "validation")
        used |= {name: getattr(recipe, name) for name in (*names, *METHODS[method].settings)}
        used |= {"method": method, "data_fingerprint": self._load(recipe.dataset).fingerprint}
        return Phase(code_digest(__name__, ImageSets.__module__), used, defaults_of(SetRecipe))

    def _data(self, trial: Trial[SetRecipe]) -> tuple[ImageSets, list[PairTable]]:
        sets = self._load(trial.job.dataset)
        trial.check_data(sets.fingerprint)
        return sets, self._tables(Description.of(trial.job, trial.part), sets)

    def check(self, trial: Trial[SetRecipe]) -> None:
        sets, _ = self._data(trial)
        sets.split(trial.job.train_sets, trial.job.test_sets, np.random.default_rng(0))

    def check_memory(self, trial: Trial[SetRecipe]) -> None:
        sets, tables = self._data(trial)
        check_memory(10 * len(tables), trial.job.train_sets * len(sets.classes))

    def execute(self, trial: Trial[SetRecipe], work: Path, on_step: OnStep) -> Outcome:
        self.check_memory(trial)
        recipe, (sets, tables), method = trial.job, self._data(trial), METHODS[trial.method]
        settings = {name: getattr(recipe, name) for name in method.settings}

        def accuracy(train: np.ndarray, test: np.ndarray) -> float:
            guesses = method.classify(Split.of(tables, train, test), sets.labels[train], **settings)
            return np.mean(guesses == sets.labels[test])

        def score(number: int) -> dict[str, float]:
            began, rng = time.perf_counter(), np.random.default_rng([recipe.seed, number])
            train, test = sets.split(recipe.train_sets, recipe.test_sets, rng)
            folds = _inner_folds(train, recipe.train_sets) if recipe.validation else [(train, test)]
            share = float(np.mean([accuracy(*fold) for fold in folds]))
            show(number + 1)
            return {"accuracy": share, "seconds": time.perf_counter() - began}

        steps = []
        with bar(trial.name, recipe.splits) as show, serial_blas():
            for span in spans(recipe.splits, CHECKPOINT_SPLITS):
                scores = map(score, range(span.start, span.stop))
                steps += remembered(work / f"splits-{span.start}.json", partial(list, scores))
        accuracies, seconds = ([step[name] for step in steps] for name in ("accuracy", "seconds"))
        metrics = {"accuracy": float(np.mean(accuracies)), "seconds": sum(seconds)}
        say(f"{trial.name}: {metrics['accuracy']:.1%}, {metrics['seconds']:.0f} s")
        return Outcome(metrics, [{"accuracy": each} for each in accuracies], {})
