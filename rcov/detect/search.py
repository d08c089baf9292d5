"""Searching a photo at all scales, by either strategy of section 6."""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from rcov.descriptors.images import MAX_PIXELS
from rcov.detect.cascade import Cascade, MeanMargin
from rcov.detect.pyramid import scales, shrunk
from rcov.detect.scan import Classifier, Grid, scan_all
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.kernels.resample import resize
from rcov.kernels.threads import thread_map

Box = tuple[float, float, float, float]


class Candidates(NamedTuple):
    """Windows that may hold an object. Boxes are x1, y1, x2, y2 in the image's pixels."""

    windows: np.ndarray
    scales: np.ndarray  # of each window, over the model's own
    boxes: np.ndarray  # of the object
    scores: np.ndarray
    shares: np.ndarray  # how much of all places and sizes each stands for: stride^2 log(step)

    def take(self, index: np.ndarray) -> "Candidates":
        return Candidates(*(each[index] for each in self))


NO_CANDIDATES = Candidates(
    np.empty((0, 4)), np.empty(0), np.empty((0, 4)), np.empty(0, np.float32), np.empty(0)
)


class Quarry(NamedTuple):
    """One class to look for."""

    classifier: Classifier
    object_box: Box
    search: Search
    least: float = 0.0  # the score that a window must pass

    @property
    def scales(self) -> tuple[float, float]:
        """The first and the last, over the model's own."""
        height, search = self.object_box[3] - self.object_box[1], self.search
        first, last = (
            (search.min_height or height) / height,
            (search.max_height or math.inf) / height,
        )
        if last * (1 + 1e-9) < first:
            raise InputError(f"max_height is under the least height, {height:g}: lower min_height")
        return first, last * (1 + 1e-9)

    def at(self, zoom: float) -> Classifier:
        model = self.classifier
        if self.search.strategy == "window":
            if not isinstance(model, Cascade):
                raise InputError("only a cascade can scale its window")
            model = model.scaled(zoom)
        is_mean = self.search.ranking == "mean" and isinstance(model, Cascade)
        return MeanMargin(model) if is_mean else model  # type: ignore[arg-type]


def accepted_windows(quarries: Sequence[Quarry], image: np.ndarray) -> list[Candidates]:
    """For each class, in an image's planes. All have the window and the steps of the first."""
    search, window, ranges = (
        quarries[0].search,
        quarries[0].classifier.layout.window,
        [q.scales for q in quarries],
    )
    pixels, padding, step = image[0].size, search.padding or 0, search.scale_step
    first, last = min(low for low, _ in ranges), max(high for _, high in ranges)
    if pixels / first**2 > 2 * MAX_PIXELS:
        raise InputError(
            f"min_height would enlarge the image past {2 * MAX_PIXELS // 10**6} megapixels: "
            "raise it, or crop the image"
        )

    def search_scale(scale: float) -> list[Candidates]:
        found = [NO_CANDIDATES] * len(quarries)
        if not (due := [k for k, (low, high) in enumerate(ranges) if low / step < scale <= high]):
            return found
        # Past 2x the features change, so the image is halved instead.
        zoom = 2 ** (math.log2(scale) % 1) if search.strategy == "window" else 1.0
        models, stride = [quarries[k].at(zoom) for k in due], search.stride * round(zoom)
        layout, level = models[0].layout, resize(image, shrunk(image.shape, scale / zoom))
        grid = Grid.over(level.shape, layout.window, stride, round(padding * zoom))
        ratios = [image.shape[2] / level.shape[2], image.shape[1] / level.shape[1]] * 2
        for k, scores in zip(due, scan_all(models, level, grid).scores):
            rows, columns = np.nonzero(scores > quarries[k].least)
            if len(rows):
                corners = np.column_stack([columns, rows, columns, rows]) * stride + grid.ys.start
                found[k] = Candidates(
                    windows=(corners + np.array([0, 0, layout.width, layout.height])) * ratios,
                    scales=np.full(len(rows), scale),
                    boxes=(corners + np.multiply(quarries[k].object_box, zoom)) * ratios,
                    scores=scores[rows, columns],
                    shares=np.full(len(rows), (stride / zoom) ** 2 * math.log(step)),
                )
        return found

    fitting = scales(image.shape, window, step, first, padding)
    levels = list(takewhile(lambda scale: scale <= last, fitting))
    large = sum(pixels / scale**2 > 4e6 for scale in levels)  # these are shared out by block
    parts = [*map(search_scale, levels[:large]), *thread_map(search_scale, levels[large:])]
    by_class = zip([NO_CANDIDATES] * len(quarries), *parts)
    return [Candidates(*map(np.concatenate, zip(*each))) for each in by_class]
