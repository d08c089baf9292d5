"""Searching a photo at all scales, by either strategy of section 6."""

import math
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from rcov.descriptors.images import MAX_PIXELS
from rcov.detect.cascade import Cascade, MeanMargin
from rcov.detect.pyramid import scales, shrunk
from rcov.detect.scan import Classifier, Grid, scan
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


_NONE = Candidates(np.empty((0, 4)), np.empty(0), np.empty((0, 4)), np.empty(0, np.float32))


def accepted_windows(
    classifier: Classifier, object_box: Box, image: np.ndarray, search: Search, least: float
) -> Candidates:
    """The windows of an image's planes that score above `least`."""
    pixels, padding = image[0].size, search.padding or 0
    layout, height = classifier.layout, object_box[3] - object_box[1]
    first = (search.min_height or height) / height
    if pixels / first**2 > 2 * MAX_PIXELS:
        raise InputError(
            f"min_height {search.min_height} would enlarge the image past "
            f"{2 * MAX_PIXELS // 10**6} megapixels: raise it, or crop the image"
        )
    last = math.inf if search.max_height is None else search.max_height / height * (1 + 1e-9)
    if last < first:
        raise InputError(
            f"max_height is under the least height, {first * height:g}: lower min_height"
        )

    def search_scale(scale: float) -> Candidates:
        model, zoom = classifier, 1.0
        if search.strategy == "window":
            if not isinstance(classifier, Cascade):
                raise InputError("only a cascade can scale its window")
            zoom = 2 ** (math.log2(scale) % 1)  # past 2x the features change, so halve the image
            model = classifier.scaled(zoom)
        if search.ranking == "mean" and isinstance(model, Cascade):
            model = MeanMargin(model)
        level = resize(image, shrunk(image.shape, scale / zoom))
        stride = search.stride * round(zoom)
        grid = Grid.over(level.shape, model.layout.window, stride, round(padding * zoom))
        scores = scan(model, level, grid).scores
        rows, columns = np.nonzero(scores > least)
        if not len(rows):
            return _NONE
        corners = np.column_stack([columns, rows, columns, rows]) * stride + grid.ys.start
        ratios = [image.shape[2] / level.shape[2], image.shape[1] / level.shape[1]] * 2
        return Candidates(
            windows=(corners + np.array([0, 0, model.layout.width, model.layout.height])) * ratios,
            scales=np.full(len(rows), scale),
            boxes=(corners + np.multiply(object_box, zoom)) * ratios,
            scores=scores[rows, columns],
        )

    fitting = scales(image.shape, layout.window, search.scale_step, first, padding)
    levels = list(takewhile(lambda scale: scale <= last, fitting))
    large = sum(pixels / scale**2 > 4e6 for scale in levels)  # these are shared out by block
    parts = [*map(search_scale, levels[:large]), *thread_map(search_scale, levels[large:])]
    return Candidates(*map(np.concatenate, zip(_NONE, *parts)))
