"""The data that a window recipe names."""

from functools import lru_cache
from pathlib import Path

from rcov.datasets import daimler
from rcov.datasets.benchmark import Benchmark
from rcov.datasets.custom import Custom, read_custom
from rcov.datasets.inria import read_inria
from rcov.datasets.synthetic import generate_synthetic
from rcov.runner.recipes import WindowRecipe


def folds(recipe: WindowRecipe) -> list[str]:
    return daimler.FOLDS if recipe.dataset == "daimler" else [""]


def load_benchmark(recipe: WindowRecipe, data: Path | None, fold: str) -> Benchmark:
    cell = recipe.descriptor.cell if recipe.custom else 0
    return _load(
        recipe.dataset, data, fold, recipe.validation, recipe.synthetic_people, recipe.custom, cell
    )


@lru_cache(1)
def _load(
    dataset: str,
    data: Path | None,
    fold: str,
    validation: bool,
    people: int,
    own: Custom | None,
    cell: int,
) -> Benchmark:
    if own:
        return read_custom(own, cell)
    if dataset == "synthetic":
        return generate_synthetic(people)
    if dataset == "daimler":
        return daimler.read_daimler(data, fold)
    if dataset == "daimler-backgrounds":
        return daimler.read_daimler_backgrounds(data)
    inria = read_inria(data, validation)
    return daimler.at_daimler_size(inria) if dataset == "inria-18x36" else inria


forget_data = _load.cache_clear
