"""A feature map as a graph: tracing its function, checking it, and running it in float64."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rcov.errors import InputError
from rcov.kernels.graph import PLAIN, Graph
from rcov.kernels.integral import Sums
from rcov.kernels.symbols import Recorder

MAX_FEATURES, MAX_REACH, MAX_OPERATIONS = 14, 8, 2000
Range = float | tuple[float, float]


@contextmanager
def tracing(what: str, name: str) -> Iterator[None]:
    """Whatever a user's formula raises becomes a message that names it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        raise InputError(f"the {what} {name} cannot be used: {error}") from error


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


class Pixel:
    """What a feature map reads: the pixel `dy` down and `dx` to the right, from 0 to 255."""

    def __init__(self, read: Callable[[int, int, int], Any]) -> None:
        self._read = read  # from the plane (grey, red, green, blue) and the offsets

    def __call__(self, dy: int = 0, dx: int = 0) -> Any:
        """Its grey level."""
        return self._read(0, dy, dx)

    def rgb(self, dy: int = 0, dx: int = 0) -> tuple[Any, Any, Any]:
        """Its red, green and blue."""
        return self._read(1, dy, dx), self._read(2, dy, dx), self._read(3, dy, dx)


def neighbours(planes: np.ndarray, reach: int = 1) -> Callable[[float, float, float], np.ndarray]:
    """What `Pixel` reads, for whole images of shape (planes, ..., h, w). Edge pixels repeat."""
    height, width = planes.shape[-2:]
    border = [(0, 0)] * (planes.ndim - 2) + [(reach, reach)] * 2
    wide = np.pad(planes, border, "edge").astype(np.float64)

    def read(plane: float, dy: float, dx: float) -> np.ndarray:
        top, left = reach + int(dy), reach + int(dx)
        return wide[int(plane), ..., top : top + height, left : left + width]

    return read


@dataclass(frozen=True)
class FeatureMap:
    """The features that follow x and y in a covariance, or the bins of a histogram."""

    name: str = field(compare=False)
    graph: Graph = field(repr=False)
    ranges: tuple[tuple[float, float], ...]
    histogram: bool = False
    step: int = 1  # in a detector, the pixels between its samples each way

    def __post_init__(self) -> None:
        if not 1 <= len(self.graph.outputs) <= MAX_FEATURES:
            raise ValueError(f"it has {len(self.graph.outputs)} features, not 1 to {MAX_FEATURES}")
        if len(self.ranges) != len(self.graph.outputs):
            raise ValueError(f"{len(self.graph.outputs)} features have {len(self.ranges)} ranges")
        if not all(low > -1e9 and low + 1e-9 < high < 1e9 for low, high in self.ranges):
            raise ValueError("a range must run from a lower number to a higher one, within 1e9")
        if self.step not in (1, 2):
            raise ValueError(f"its step is 1 or 2, not {self.step}")
        for plane, *offsets in self.graph.leaves("pixel"):
            near = len(offsets) == 2 and set(map(abs, offsets)) <= set(range(MAX_REACH + 1))
            if plane not in range(4) or not near:
                raise ValueError(f"a pixel's offsets are whole numbers, up to {MAX_REACH} each way")
        if len(self.graph.nodes) > MAX_OPERATIONS or self.graph.leaves("constant"):
            raise ValueError(f"it may use numbers but no arrays, and {MAX_OPERATIONS} operations")

    @classmethod
    def parse(cls, data: Any) -> "FeatureMap":
        graph = Graph.parse(data["graph"], {"pixel": 0}, MAX_OPERATIONS)
        ranges = tuple((float(low), float(high)) for low, high in data["ranges"])
        return cls(
            str(data["name"]), graph, ranges, bool(data["histogram"]), int(data.get("step", 1))
        )

    @property
    def size(self) -> int:
        """Of its covariance matrix."""
        return len(self.ranges) + 2

    @property
    def kept(self) -> Sums:
        return Sums(len(self.ranges), self.histogram)

    @cached_property
    def reach(self) -> int:
        """How many pixels away it looks, counted as at least 1."""
        return int(max([1, *(abs(n) for each in self.graph.leaves("pixel") for n in each[1:])]))

    @cached_property
    def colour(self) -> bool:
        return any(plane for plane, _, _ in self.graph.leaves("pixel"))

    def features(self, planes: np.ndarray) -> list[np.ndarray]:
        """Each feature of each pixel, in float64, for images as `images.to_planes` gives them."""
        with np.errstate(all="ignore"):
            found = self.graph.run({**PLAIN, "pixel": neighbours(planes, self.reach)})
        return [np.broadcast_to(each, planes.shape[1:]) for each in found]

    def check(self, images: Sequence[np.ndarray] = ()) -> None:
        """Raise if a feature leaves its range on these images, on noise, or at black and white."""
        rng, shape = np.random.default_rng(0), (3, 128, 128)
        extremes = rng.integers(0, 2, shape) * 255
        probes = [rng.integers(0, 256, shape), rng.integers(0, 3, shape), extremes]
        probes += [extremes[[0, 0, 0]], extremes[:, :16, :16].repeat(20, 1).repeat(20, 2)]
        greys = (np.rint(np.tensordot([0.299, 0.587, 0.114], rgb, 1)) for rgb in probes)
        for image in [*images, *(np.vstack([grey[None], rgb]) for grey, rgb in zip(greys, probes))]:
            for k, (values, (low, high)) in enumerate(zip(self.features(image), self.ranges)):
                slack = 1e-6 * (high - low)
                if (outside := ~((values >= low - slack) & (values <= high + slack))).any():
                    worst = values[outside][np.argmax(abs(values[outside] - low))]
                    raise InputError(
                        f"the feature map {self.name} leaves its stated range: feature {k} "
                        f"reaches {worst:g}, outside {low:g} to {high:g}"
                    )


def as_feature_map(given: Any) -> FeatureMap:
    if not isinstance(given, FeatureMap):
        raise InputError(
            f"the feature map {name_of(given)} must state its range, as in @rcov.feature_map(255)"
        )
    return given


def feature_map(
    *ranges: Range, histogram: bool = False, step: int = 1
) -> Callable[[Any], FeatureMap]:
    """Make a feature map of a function that takes a `Pixel` and returns a list of features.

    Each range is (lowest, highest), or the highest if the lowest is 0. One range may serve for
    all the features. A `histogram` is summed over four quarters of a subwindow, as HOG is.
    With a `step` of 2, detectors take it at a quarter of the pixels.
    """
    if len(ranges) == 1 and callable(ranges[0]):
        as_feature_map(ranges[0])

    def trace(function: Callable[[Pixel], Any]) -> FeatureMap:
        with tracing("feature map", name_of(function)):
            recorder = Recorder()
            found = function(Pixel(lambda *numbers: recorder.record("pixel", numbers=numbers)))
            features = list(found) if isinstance(found, list | tuple | np.ndarray) else [found]
            pairs = [(0, each) if np.ndim(each) == 0 else each for each in ranges]
            pairs *= len(features) if len(pairs) == 1 else 1
            stated = tuple((float(low), float(high)) for low, high in pairs)  # type: ignore[arg-type, misc]
            return FeatureMap(name_of(function), recorder.graph(features), stated, histogram, step)

    return trace
