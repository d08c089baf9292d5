"""From settings and formulas to the stages of a cascade, with every check that can come first."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rcov.descriptors.coordinates import Chart
from rcov.descriptors.encoding import Encoding
from rcov.descriptors.features import FeatureMap
from rcov.descriptors.tables import Layout
from rcov.errors import InputError
from rcov.memory import memory_limit
from rcov.training.cascades import Levels, SoftPasses
from rcov.training.job import TrainingSet
from rcov.training.loop import Stages
from rcov.training.settings import Training

OVERHEAD = 7e8  # bytes, for the libraries, the crops and the scanner
ONE_SIDED_COLOUR = (
    "only the objects or only the backgrounds are in colour, so a feature map "
    "that reads colour would learn that: use colour throughout, or grey maps"
)


class Formulas(NamedTuple):
    """Feature maps, each with the chart at its size. They are data, for any process to take."""

    maps: tuple[FeatureMap, ...]
    charts: tuple[Chart | None, ...]

    @classmethod
    def of(cls, maps: Sequence[FeatureMap], chart: Callable[..., Any]) -> "Formulas":
        return cls(tuple(maps), Encoding.charts_for(maps, chart))

    @property
    def colour(self) -> bool:
        return any(each.colour for each in self.maps)

    @property
    def reach(self) -> int:
        return max(each.reach for each in self.maps)

    def check(self, data: TrainingSet, colour: bool = True) -> None:
        """Name a formula that leaves its range or cannot be compiled, and data that misleads it."""
        sample = data.positives[:: len(data.positives) // 32 + 1]
        for features, chart in zip(self.maps, self.charts):
            features.check(sample)
            if chart:
                chart.check()
        if colour and self.colour:
            scenes = (b.read() for b in data.backgrounds[:: len(data.backgrounds) // 64 + 1])
            if any(map(_has_colour, data.positives)) != any(map(_has_colour, scenes)):
                raise InputError(ONE_SIDED_COLOUR)


def _has_colour(planes: np.ndarray) -> bool:
    return bool((planes != planes[0]).any())


def cascade_stages(data: TrainingSet, formulas: Formulas, settings: Training, seed: int) -> Stages:
    descriptor = settings.descriptor
    layout = Layout(*data.window, descriptor.cell, formulas.maps)
    encoding = Encoding(layout, formulas.charts, descriptor.jitter, descriptor.means)
    return (SoftPasses if settings.soft else Levels)(data, encoding, settings, seed)


def check_memory(stages: Stages) -> None:
    if (needed := stages.memory() + OVERHEAD) > (limit := memory_limit()):
        raise InputError(
            f"training needs {needed / 1e9:.1f} GB, and the limit here is {limit / 1e9:.1f}: raise "
            "descriptor.cell, or lower mining.negatives, augmentation.copies or mkl.samples"
        )
