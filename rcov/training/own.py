"""`rcov.train`: a detector from labelled photos, with no files and no tracking."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcov.descriptors.feature_maps import FEATURE_MAPS
from rcov.descriptors.features import FeatureMap, as_feature_map
from rcov.descriptors.images import to_planes
from rcov.detect.detector import Detector
from rcov.errors import InputError
from rcov.learn.choices import choose, choose_chart
from rcov.spd.checks import as_real
from rcov.training.job import Background
from rcov.training.loop import Trainer
from rcov.training.samples import MARGIN, Frame, object_sizes, training_set
from rcov.training.settings import OWN_SEARCH, OWN_TRAINING
from rcov.training.setup import Formulas, cascade_stages, check_memory


def _boxes(values: ArrayLike, index: int, shape: tuple[int, ...]) -> np.ndarray:
    given = as_real(values, f"boxes[{index}]").astype(float)
    if given.size and given.shape[-1:] != (4,):
        raise InputError(f"boxes[{index}] must have shape (n, 4), not {given.shape}")
    boxes = given.reshape(-1, 4).clip(0, shape[:0:-1] * 2)
    if not (boxes[:, 2:] - boxes[:, :2] >= 1).all():
        raise InputError(f"boxes[{index}] must be x1, y1, x2, y2 in pixels, inside its image")
    return boxes


def train(
    images: Sequence[Any],
    boxes: Sequence[ArrayLike],
    *,
    features: Sequence[str | FeatureMap] | str | FeatureMap = OWN_TRAINING.descriptor.features,
    chart: str | Callable[..., Any] = "log-cholesky",
    seed: int = 0,
) -> Detector:
    """Train on paths or arrays, each with an (n, 4) array of x1, y1, x2, y2 for all its objects."""
    if len(images) != len(boxes):
        raise InputError(f"there are {len(images)} images, but boxes for {len(boxes)}")
    maps = [
        choose(FEATURE_MAPS, each, "features") if isinstance(each, str) else as_feature_map(each)
        for each in (features if isinstance(features, list | tuple) else [features])
    ]
    formulas = Formulas.of(maps, choose_chart(chart))
    readers = [partial(to_planes, image, formulas.colour) for image in images]
    photos = [
        Background(read, _boxes(own, k, read().shape))
        for k, (read, own) in enumerate(zip(readers, boxes))
    ]
    frame = Frame.fitting(
        object_sizes(photos), MARGIN, OWN_TRAINING.descriptor.cell, formulas.reach
    )
    data = training_set(photos, [], frame)
    formulas.check(data)
    check_memory(
        stages := cascade_stages(data, formulas, OWN_TRAINING.at_border(data.overhang), seed)
    )
    for progress in Trainer(data, stages, seed).steps():
        classifier = progress.classifier
    return Detector(classifier, data.object_box, OWN_SEARCH, "rcov.train", data.overhang)
