"""The methods of a window experiment: what each reads from a recipe, and how it is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from rcov.datasets.benchmark import Benchmark
from rcov.detect.scan import Classifier
from rcov.evaluate import opencv
from rcov.evaluate.det import Evidence, evaluate_windows
from rcov.outputs import digest
from rcov.runner.formulas import formulas_named
from rcov.runner.provenance import code_digest
from rcov.runner.recipes import WindowRecipe, flattened
from rcov.runner.trials import Params
from rcov.training.job import TrainingSet
from rcov.training.loop import Stages
from rcov.training.setup import Formulas, cascade_stages


class Method(Protocol):
    colour: bool  # whether it reads colour
    reach: int  # how far around a window it reads

    def code(self) -> tuple[str, str]:
        """Digests of the code that trains it, and of the code that tests it."""

    def settings(self, recipe: WindowRecipe) -> Params:
        """Those that its training uses."""

    def names(self, recipe: WindowRecipe) -> Params:
        """Of its formulas. What they do is among the settings."""

    def check(self, data: TrainingSet) -> None: ...

    def stages(self, data: TrainingSet, recipe: WindowRecipe) -> Stages | None:
        """None if it comes trained."""

    def test(self, model: Classifier, data: Benchmark, recipe: WindowRecipe) -> Evidence: ...


def _tables(recipe: WindowRecipe, *names: str) -> Params:
    return flattened(recipe.model_dump(mode="json", include=set(names)))


def _test_windows(data: Benchmark, recipe: WindowRecipe) -> tuple[Any, Any, Any, int, float]:
    """The same for every method, so that their differences are paired."""
    grid = recipe.evaluation.stride, recipe.evaluation.scale_step
    return data.test_positives, data.test_photos, data.test_backgrounds, *grid


@dataclass
class Boosted:
    """A cascade of levels, or a soft one."""

    formulas: Formulas

    def __post_init__(self) -> None:
        self.colour, self.reach = self.formulas.colour, self.formulas.reach

    def code(self) -> tuple[str, str]:
        return code_digest("rcov.training.setup"), code_digest("rcov.evaluate.det")

    def settings(self, recipe: WindowRecipe) -> Params:
        stages = "soft" if recipe.soft else "levels"
        used = _tables(recipe, "seed", "descriptor", "boosting", "mining", "augmentation", stages)
        unused = {
            "descriptor.features": True,
            "descriptor.colour_features": True,
            "descriptor.means": not any(self.formulas.charts),
            "descriptor.jitter": not any(self.formulas.charts),
            "boosting.weight_floor": recipe.boosting.loss != "logit",
            "boosting.ridge": recipe.boosting.weak_learner == "stump",
            "mining.max_overlap": not (recipe.custom and recipe.custom.images),
            "augmentation.shift": not recipe.augmentation.copies,
            "augmentation.zoom": not recipe.augmentation.copies,
        }
        maps = [[m.graph.digest, m.ranges, m.histogram, m.step] for m in self.formulas.maps]
        charts = [chart and [chart.graph.digest, chart.form] for chart in self.formulas.charts]
        used = {"soft.learners": None, "boosting.finalists": None} | used  # off is a value too
        used["formulas"] = digest([maps, charts])
        return {key: value for key, value in used.items() if not unused.get(key)}

    def names(self, recipe: WindowRecipe) -> Params:
        chart = {"chart": recipe.chart} if any(self.formulas.charts) else {}
        return chart | {"descriptor.features": list(recipe.descriptor.features)}

    def check(self, data: TrainingSet) -> None:
        self.formulas.check(data)

    def stages(self, data: TrainingSet, recipe: WindowRecipe) -> Stages:
        return cascade_stages(data, self.formulas, recipe, recipe.seed)

    def test(self, model: Classifier, data: Benchmark, recipe: WindowRecipe) -> Evidence:
        levels = 0 if recipe.soft else model.stages  # type: ignore[attr-defined]
        return evaluate_windows(model, *_test_windows(data, recipe), levels)


class KernelLearning:
    colour, reach = False, 1

    def code(self) -> tuple[str, str]:
        return code_digest("rcov.training.kernel_passes"), code_digest("rcov.evaluate.det")

    def settings(self, recipe: WindowRecipe) -> Params:
        return _tables(recipe, "seed", "mkl") | {"mining.border": recipe.mining.border}

    def names(self, recipe: WindowRecipe) -> Params:
        return {}

    def check(self, data: TrainingSet) -> None:
        pass

    def stages(self, data: TrainingSet, recipe: WindowRecipe) -> Stages:
        from rcov.training.kernel_passes import KernelPasses  # only it needs scikit-learn

        return KernelPasses(data, recipe.mkl, recipe.mining.border or 0, recipe.seed)

    def test(self, model: Classifier, data: Benchmark, recipe: WindowRecipe) -> Evidence:
        return evaluate_windows(model, *_test_windows(data, recipe), 0)


class OpenCV:
    colour, reach = False, 1

    def code(self) -> tuple[str, str]:
        return "", code_digest("rcov.evaluate.opencv")

    def settings(self, recipe: WindowRecipe) -> Params:
        return {}

    names = settings

    def check(self, data: TrainingSet) -> None:
        opencv.people_detector(data.window)

    def stages(self, data: TrainingSet, recipe: WindowRecipe) -> None:
        return None

    def test(self, model: Classifier, data: Benchmark, recipe: WindowRecipe) -> Evidence:
        return opencv.evaluate_windows(*_test_windows(data, recipe))


UNBOOSTED: dict[str, Callable[[], Method]] = {"mkl": KernelLearning, "opencv-hog": OpenCV}


def method_named(name: str, recipe: WindowRecipe) -> Method:
    """`recipe` is the method's own, from `for_method`."""
    if name in UNBOOSTED:
        return UNBOOSTED[name]()
    return Boosted(formulas_named(recipe.descriptor.features, str(recipe.chart)))
