"""Searching a photo at all scales, by either strategy of section 6."""

import math
from dataclasses import dataclass
from itertools import takewhile
from numbers import Integral

import numpy as np

from rcov.descriptors.images import MAX_PIXELS
from rcov.detect.cascade import Cascade
from rcov.detect.grouping import NOTHING, Detections
from rcov.detect.pyramid import resize, scales, shrunk
from rcov.detect.scan import Classifier, Grid, scan
from rcov.errors import InputError
from rcov.kernels.threads import thread_map

Box = tuple[float, float, float, float]


def check_stride(stride: int) -> None:
    if not isinstance(stride, Integral) or not 1 <= stride <= 512:
        raise InputError(f"stride must be a whole number of pixels from 1 to 512, not {stride}")


@dataclass(frozen=True)
class Search:
    """How a photo is searched. A model file holds the model's own defaults."""

    stride: int = 4
    scale_step: float = 1.1
    min_height: float | None = None  # of the object; None is its height in the window
    max_height: float | None = None
    threshold: float = 0.0
    padding: int = 16  # how far a window may reach outside the image, in the window's pixels
    strategy: str = "image"  # what is scaled: the "image" or the "window"
    grouping: str = "greedy"  # or "vote", "mean-shift" or "none"
    overlap: float = 0.65

    def __post_init__(self) -> None:
        check_stride(self.stride)
        lowest = self.min_height or 0
        for name, valid, rule in (
            ("scale_step", 1.01 <= self.scale_step < math.inf, "1.01 or more"),
            ("min_height", self.min_height is None or 0 < lowest < math.inf, "positive"),
            (
                "max_height",
                self.max_height is None or self.max_height >= lowest,
                "min_height or more",
            ),
            ("threshold", not math.isnan(self.threshold), "a number"),
            ("padding", self.padding in range(257), "a whole number from 0 to 256"),
            ("strategy", self.strategy in ("image", "window"), "image or window"),
            (
                "grouping",
                self.grouping in ("greedy", "vote", "mean-shift", "none"),
                "greedy, vote, mean-shift or none",
            ),
            ("overlap", 0 <= self.overlap <= 1, "from 0 to 1"),
        ):
            if not valid:
                raise InputError(f"{name} must be {rule}, not {getattr(self, name)!r}")


def accepted_windows(
    classifier: Classifier, object_box: Box, image: np.ndarray, search: Search
) -> Detections:
    """The object's box in each window that scores above the threshold, in the image's pixels."""
    layout, height = classifier.layout, object_box[3] - object_box[1]
    first = (search.min_height or height) / height
    if image.size / first**2 > 2 * MAX_PIXELS:
        raise InputError(
            f"min_height {search.min_height} would enlarge the image past "
            f"{2 * MAX_PIXELS // 10**6} megapixels: raise it, or crop the image"
        )
    last = math.inf if search.max_height is None else search.max_height / height * (1 + 1e-9)
    if last < first:
        raise InputError(
            f"max_height is under the least height, {first * height:g}: lower min_height"
        )

    def search_scale(scale: float) -> Detections:
        model, zoom = classifier, 1.0
        if search.strategy == "window":
            if not isinstance(classifier, Cascade):
                raise InputError("only a cascade can scale its window")
            zoom = 2 ** (math.log2(scale) % 1)  # past 2x the features change, so halve the image
            model = classifier.scaled(zoom)
        level = resize(image, shrunk(image.shape, scale / zoom))
        stride = search.stride * round(zoom)
        grid = Grid.over(level.shape, model.layout, stride, round(search.padding * zoom))
        scores = scan(model, level, grid).scores
        rows, columns = np.nonzero(scores > max(search.threshold, 0))
        if not len(rows):
            return NOTHING
        corners = np.column_stack([columns, rows, columns, rows]) * stride + grid.ys.start
        ratios = [image.shape[1] / level.shape[1], image.shape[0] / level.shape[0]] * 2
        return Detections((corners + np.multiply(object_box, zoom)) * ratios, scores[rows, columns])

    fitting = scales(image.shape, layout, search.scale_step, first, search.padding)
    levels = list(takewhile(lambda scale: scale <= last, fitting))
    large = sum(image.size / scale**2 > 4e6 for scale in levels)  # these are shared out by block
    parts = [*map(search_scale, levels[:large]), *thread_map(search_scale, levels[large:])]
    return Detections.joined(parts)
