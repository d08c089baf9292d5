"""Experiments on the user's own matrices: estimators over folds that all of them share."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from rcov.datasets.matrices import Fold, Matrices, read_matrices
from rcov.errors import InputError
from rcov.learn import mkl
from rcov.learn.matrix_methods import ESTIMATORS
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import MatrixRecipe, defaults_of, flattened
from rcov.runner.splits import over_splits
from rcov.runner.trials import Experiment, OnStep, Outcome, Phase, Trial


class MatrixExperiment(Experiment):
    def __init__(self, data: Path | None) -> None:
        super().__init__(data)
        self._read = cache(read_matrices)

    def _load(self, recipe: MatrixRecipe) -> Matrices:
        data = self._folder or Path()
        return self._read(data / recipe.file if data.is_dir() else data, recipe.within)

    def plan(self, recipe: MatrixRecipe, seeds: range, sweep: str) -> Iterator[Trial[MatrixRecipe]]:
        data, code = self._load(recipe), code_digest(__name__, Matrices.__module__)
        shared = {"folds": recipe.folds, "data_fingerprint": data.fingerprint}
        for method, seed in product(dict.fromkeys(recipe.methods), seeds):
            name, parameters = recipe.estimator(method)
            used = shared | {"seed": seed, "estimator": name} | flattened({name: parameters})
            yield Trial(
                recipe.model_copy(update={"seed": seed}),
                method,
                data.path.name,
                training=Phase(code, used, defaults_of(MatrixRecipe)),
                testing=Phase("", {}, {}),
                other_params={"dataset": recipe.dataset, "within": recipe.within},
                sweep=sweep,
                seed=seed if len(seeds) > 1 else None,
            )

    def _folds(self, trial: Trial[MatrixRecipe]) -> list[Fold]:
        return self._load(trial.job).folds(trial.job.folds, trial.job.seed)

    def _fitted(self, trial: Trial[MatrixRecipe], train: np.ndarray) -> Any:
        (name, parameters), data = trial.job.estimator(trial.method), self._load(trial.job)
        try:
            return ESTIMATORS[name](**parameters).fit(data.X[train], data.y[train])
        except (TypeError, ValueError) as error:
            raise InputError(f"{trial.name}: {error}") from error

    def check(self, trial: Trial[MatrixRecipe]) -> None:
        """A small fit names a bad parameter, and compiles what would otherwise be timed."""
        train = self._folds(trial)[0][0]
        classes, labels = np.unique(self._load(trial.job).y[train], return_inverse=True)
        by_class = (np.flatnonzero(labels == k)[:8] for k in range(len(classes)))
        self._fitted(trial, train[np.concatenate(list(by_class))])

    def check_memory(self, trial: Trial[MatrixRecipe]) -> None:
        if trial.job.estimator(trial.method)[0] == "mkl":
            mkl.check_memory(0, max(len(train) for train, _ in self._folds(trial)), 1)

    def execute(self, trial: Trial[MatrixRecipe], work: Path, on_step: OnStep) -> Outcome:
        data, folds = self._load(trial.job), self._folds(trial)
        trial.check_data(data.fingerprint)

        def score(number: int) -> dict[str, float]:
            train, test = folds[number]
            guesses = self._fitted(trial, train).predict(data.X[test])
            return {"accuracy": float(np.mean(guesses == data.y[test]))}

        return over_splits(trial.name, work, len(folds), score)
