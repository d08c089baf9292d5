"""Image-set experiments: the poster's tables, over seeded splits that all methods share."""

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rcov.datasets.image_sets import READERS, ImageSets
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn import mkl
from rcov.learn.base_kernels import DEGREES, WIDTHS, kernel_names
from rcov.learn.set_geometry import Tabulated
from rcov.learn.set_methods import METHODS, Split
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import SetRecipe, defaults_of
from rcov.runner.set_features import Descriptor, descriptors_of
from rcov.runner.splits import over_splits
from rcov.runner.trials import Experiment, OnStep, Outcome, Phase, Trial

KERNELS = kernel_names(1, WIDTHS, DEGREES)


def _table(descriptor: Descriptor, sets: ImageSets, **settings: Any) -> Tabulated:
    def point(index: int) -> object:
        try:
            return descriptor.point(sets.views[index], **settings)
        except ValueError as error:
            raise InputError(f"set {sets.names[index]}: {error}") from error

    with serial_blas():
        points = np.array(thread_map(point, range(len(sets.views))))
        return Tabulated(descriptor.space(points), points)


def _values(recipe: SetRecipe, *names: str) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in names}


def _inner_folds(train: np.ndarray, per_class: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Hold out one training set of each class in turn."""
    by_class = train.reshape(-1, per_class)
    return [(np.delete(by_class, k, 1).ravel(), by_class[:, k]) for k in range(per_class)]


class SetExperiment(Experiment):
    def __init__(self, data: Path | None) -> None:
        super().__init__(data)
        self._table = lru_cache(24)(_table)
        self._read = cache(lambda name, colour: READERS[name](data, "RGB" if colour else "L"))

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
                    self._read(recipe.dataset, False).title,
                    training=self._training(own, method, features),
                    testing=Phase("", {}, {}),
                    other_params={"dataset": recipe.dataset},
                    part=features,
                    sweep=label,
                    seed=seed if len(seeds) > 1 else None,
                )

    def _training(self, recipe: SetRecipe, method: str, features: str) -> Phase:
        descriptors = descriptors_of(features).values()
        names = [
            "seed",
            "splits",
            "train_sets",
            "test_sets",
            "validation",
            *METHODS[method].settings,
        ]
        used = _values(recipe, *names, *(name for each in descriptors for name in each.settings))
        used |= {"part": features, "method": method}
        used["data_fingerprint"] = self._read(recipe.dataset, False).fingerprint
        if any(each.colour for each in descriptors):
            used["samples_fingerprint"] = self._read(recipe.dataset, True).fingerprint
        code = code_digest(__name__, ImageSets.__module__, Descriptor.__module__)
        return Phase(code, used, defaults_of(SetRecipe))

    def _data(self, trial: Trial[SetRecipe]) -> tuple[ImageSets, list[Tabulated]]:
        recipe, sets = trial.job, self._read(trial.job.dataset, False)
        trial.check_data(sets.fingerprint)
        return sets, [
            self._table(d, self._read(recipe.dataset, d.colour), **_values(recipe, *d.settings))
            for d in descriptors_of(trial.part).values()
        ]

    def check(self, trial: Trial[SetRecipe]) -> None:
        sets, _ = self._data(trial)
        sets.split(trial.job.train_sets, trial.job.test_sets, np.random.default_rng(0))

    def check_memory(self, trial: Trial[SetRecipe]) -> None:
        sets, tables = self._data(trial)
        mkl.check_memory(len(KERNELS) * len(tables), trial.job.train_sets * len(sets.classes), None)

    def execute(self, trial: Trial[SetRecipe], work: Path, on_step: OnStep) -> Outcome:
        self.check_memory(trial)
        recipe, (sets, tables), method = trial.job, self._data(trial), METHODS[trial.method]
        kernels = [f"weight/{d}/{k}" for d, k in product(descriptors_of(trial.part), KERNELS)]

        def figures(train: np.ndarray, test: np.ndarray) -> list[float]:
            split = Split(tables, train, sets.labels[train], test)
            answer = method.classify(split, **_values(recipe, *method.settings))
            return [np.mean(answer.labels == sets.labels[test]), *answer.weights]

        def score(number: int) -> dict[str, float]:
            rng = np.random.default_rng([recipe.seed, number])
            train, test = sets.split(recipe.train_sets, recipe.test_sets, rng)
            folds = _inner_folds(train, recipe.train_sets) if recipe.validation else [(train, test)]
            means = np.mean([figures(*fold) for fold in folds], 0)
            return dict(zip(["accuracy", *kernels], means.tolist()))

        return over_splits(trial.name, work, recipe.splits, score)
