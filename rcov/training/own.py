"""`rcov.train`: a detector from labelled photos, with no files and no tracking."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcov.descriptors.feature_maps import FEATURE_MAPS
from rcov.descriptors.features import FeatureMap, as_feature_map
from rcov.descriptors.images import image_size, to_colour, to_grey, to_planes
from rcov.detect.detector import Detector
from rcov.errors import InputError, notice
from rcov.learn.choices import choose, choose_chart
from rcov.spd.checks import as_real
from rcov.training.one_class import Job
from rcov.training.samples import MARGIN, Frame
from rcov.training.settings import OWN_SEARCH, OWN_TRAINING, Training, Tuning
from rcov.training.setup import ONE_SIDED_COLOUR, Formulas
from rcov.training.tuned import sizes_by_class, tuned_detector
from rcov.training.validation import summary_lines
from rcov.training.views import Labelled


def in_colour(images: Sequence[Any]) -> bool:
    """Whether nine in ten are, of those that are looked at. A few grey photos do no harm."""
    sample = map(to_colour, images[:: len(images) // 10 + 1])
    return bool(np.mean([np.ptp(each[::8, ::8], axis=-1).max() > 8 for each in sample]) >= 0.85)


def colour_by_kind(images: Sequence[Any], boxes: Sequence[Any]) -> set[bool]:
    """Whether the photos with objects are in colour, and whether those without are."""
    kinds = ([x for x, own in zip(images, boxes) if bool(len(own)) == has] for has in (True, False))
    return {in_colour(kind) for kind in kinds if kind}


def check_colour(formulas: Formulas, kinds: set[bool]) -> None:
    if formulas.colour and len(kinds) > 1:
        raise InputError(ONE_SIDED_COLOUR)


def frame_for(
    photos: Sequence[Labelled],
    formulas: Formulas,
    settings: Training,
    tuning: Tuning,
    margin: float | None = None,
    window: tuple[int, int] | None = None,
) -> Frame:
    """One window for all classes, in which each class has the same say."""
    sizes = sizes_by_class(photos)
    even = np.vstack([np.resize(each, (max(map(len, sizes)), 2)) for each in sizes])
    margin, cell = MARGIN if margin is None else margin, settings.descriptor.cell
    frame = Frame.fitting(even, margin, cell, formulas.reach, tuning.window)
    return frame._replace(window=np.array(window or frame.window))


def _labelled(index: int, image: Any, boxes: ArrayLike, labels: Any, colour: bool) -> Labelled:
    is_path = isinstance(image, str | Path)
    size = image_size(image) if is_path else to_grey(image).shape[::-1]
    given = as_real(boxes, f"boxes[{index}]").astype(float)
    if given.size and given.shape[-1:] != (4,):
        raise InputError(f"boxes[{index}] must have shape (n, 4), not {given.shape}")
    inside = given.reshape(-1, 4).clip(0, size * 2)
    if not (inside[:, 2:] - inside[:, :2] >= 1).all():
        raise InputError(f"boxes[{index}] must be x1, y1, x2, y2 in pixels, inside its image")
    names = np.array(labels, object).astype(str)
    if names.ndim and names.shape != (len(inside),):
        raise InputError(
            f"labels[{index}] must name each of {len(inside)} boxes, or all by one name"
        )
    name, read = str(image) if is_path else f"images[{index}]", partial(to_planes, image, colour)
    return Labelled(name, read, inside, np.broadcast_to(names, len(inside)))


def train(
    images: Sequence[Any],
    boxes: Sequence[ArrayLike],
    labels: Sequence[Any] | None = None,
    *,
    features: Sequence[str | FeatureMap] | str | FeatureMap | None = None,
    chart: str | Callable[..., Any] = "log-cholesky",
    seed: int = 0,
) -> Detector:
    """Train on paths or arrays, each with an (n, 4) array of x1, y1, x2, y2 for all its objects.

    With several classes, `labels` has a list of names for each image. What held-out photos say of
    each class is printed, and is kept in `model.only(name).validation`.
    """
    images, tuning = list(images), Tuning()
    labels = [Detector.name] * len(boxes) if labels is None else labels
    if not 0 < len(images) == len(boxes) == len(labels):
        counts = f"{len(images)} images, boxes for {len(boxes)} and labels for {len(labels)}"
        raise InputError(f"there are {counts}")
    kinds = colour_by_kind(images, [np.atleast_1d(np.array(each, object)) for each in boxes])
    if features is None:
        features = OWN_TRAINING.descriptor.maps(all(kinds))
    maps = [
        choose(FEATURE_MAPS, each, "features") if isinstance(each, str) else as_feature_map(each)
        for each in (features if isinstance(features, list | tuple) else [features])
    ]
    check_colour(formulas := Formulas.of(maps, choose_chart(chart)), kinds)
    photos = [
        _labelled(k, *each, formulas.colour) for k, each in enumerate(zip(images, boxes, labels))
    ]
    frame = frame_for(photos, formulas, OWN_TRAINING, tuning)
    model = tuned_detector(
        photos, Job(formulas, OWN_TRAINING, tuning, OWN_SEARCH, frame, seed=seed)
    )
    for member in model.members:
        notice("\n".join(summary_lines(member.name, member.validation)))
    return model
