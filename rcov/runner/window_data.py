"""The data that a window recipe names."""

from pathlib import Path
from typing import NamedTuple

from rcov.datasets import daimler
from rcov.datasets.benchmark import Benchmark
from rcov.datasets.custom import Custom, read_custom
from rcov.datasets.inria import read_inria
from rcov.datasets.synthetic import generate_synthetic
from rcov.datasets.tud import with_side_views
from rcov.runner.recipes import WindowRecipe, flattened
from rcov.runner.trials import Params


def folds(recipe: WindowRecipe) -> list[str]:
    return daimler.FOLDS if recipe.dataset == "daimler" else [""]


class DataChoice(NamedTuple):
    """All that decides which benchmark is loaded."""

    dataset: str
    fold: str
    colour: bool
    validation: bool
    people: int
    own: Custom | None
    grid: tuple[int, int]  # for the user's own data: the cell, and the feature maps' reach

    @classmethod
    def of(cls, recipe: WindowRecipe, fold: str, colour: bool, reach: int) -> "DataChoice":
        return cls(
            dataset=recipe.dataset,
            fold=fold,
            colour=colour,
            validation=recipe.validation,
            people=recipe.synthetic_people,
            own=recipe.custom,
            grid=(recipe.descriptor.cell, reach) if recipe.custom else (0, 0),
        )

    def params(self) -> Params:
        used: Params = {"dataset": self.dataset} | ({"part": self.fold} if self.fold else {})
        if self.own:
            return used | flattened({"custom": self.own.model_dump(mode="json")})
        if self.dataset == "synthetic":
            return used | {"synthetic_people": self.people}
        return used | ({"validation": self.validation} if "inria" in self.dataset else {})

    def load(self, data: Path | None) -> Benchmark:
        if self.own:
            return read_custom(self.own, *self.grid, self.colour)
        return {
            "synthetic": lambda: generate_synthetic(self.people, self.colour),
            "daimler": lambda: daimler.read_daimler(data, self.fold, self.colour),
            "daimler-backgrounds": lambda: daimler.read_daimler_backgrounds(data, self.colour),
            "inria": lambda: read_inria(data, self.validation, self.colour),
            "inria-tud": lambda: with_side_views(
                read_inria(data, self.validation, self.colour), data
            ),
            "inria-18x36": lambda: daimler.at_daimler_size(
                read_inria(data, self.validation, self.colour)
            ),
        }[self.dataset]()
