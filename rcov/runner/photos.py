"""`rcov evaluate`: running detectors on labelled photos."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rcov.datasets.labels import Photo
from rcov.descriptors.images import read_image
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.evaluate import opencv
from rcov.evaluate.photos import ignoring_under, tall_enough
from rcov.outputs import Outputs, digest
from rcov.reports.photos import file_names, photo_report
from rcov.reports.records import check_not_a_run
from rcov.runner.progress import bar

OPENCV_OPTIONS = ("stride", "scale_step", "min_height")


class Contestant(NamedTuple):
    find: Callable[[Path], Detections]
    aspect: float  # the width over the height of its boxes
    content: str  # a digest of the model


def _contestant(model: str, options: dict[str, Any]) -> Contestant:
    if model == "opencv-hog":
        if others := options.keys() - OPENCV_OPTIONS:
            raise InputError(f"opencv-hog has no option {min(others)}")
        Search(**options), opencv.people_detector()  # both check
        return Contestant(
            lambda path: opencv.detect_thoroughly(read_image(path), **options), opencv.ASPECT, model
        )
    detector = Detector.load(model)
    find = partial(detector.detect, **dict[str, Any](threshold=-np.inf) | options)
    return Contestant(find, float(np.divide(*detector.object_size)), digest(detector.to_bytes()))


def evaluate_photos(
    models: Sequence[str],
    photos: Sequence[Photo],
    out: Path,
    options: dict[str, Any],
    *,
    aspect: float | None = None,
    ignore_under: float = 0,
) -> pd.DataFrame:
    """Write the report, and return its summary."""
    photos = [ignoring_under(photo, ignore_under) for photo in photos]
    if not any(len(photo.boxes) for photo in photos):
        raise InputError("there is no object to find: all are ignored")
    check_not_a_run(out)
    contestants = {model: _contestant(model, options) for model in models}
    aspect = next(iter(contestants.values())).aspect if aspect is None else aspect
    with Outputs(out) as outputs:
        outputs.check(file_names(list(contestants)))
        found: dict[str, list[Detections]] = {model: [] for model in contestants}
        for model, contestant in contestants.items():
            with bar(model, len(photos)) as show:
                for photo in photos:
                    found[model].append(tall_enough(contestant.find(photo.path), ignore_under))
                    show(len(found[model]))
        summary, files = photo_report(found, photos, aspect)
        labels = [[p.path.name, p.boxes.tolist(), p.ignored.tolist()] for p in photos]
        job = [
            [each.content for each in contestants.values()],
            labels,
            options,
            aspect,
            ignore_under,
        ]
        outputs.replace(files, digest(job))
    return summary
