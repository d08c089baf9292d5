"""`rcov evaluate`: running detectors on labelled photos."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rcov.datasets.labels import Photo
from rcov.datasets.labels.results import read_results
from rcov.descriptors.images import read_image
from rcov.detect.detector import Detector
from rcov.detect.grouping import Found
from rcov.detect.scoring import ignoring_under, tall_enough
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.evaluate import opencv
from rcov.outputs import Outputs, digest
from rcov.reports.photos import Entry, file_names, photo_report
from rcov.reports.records import check_not_a_run
from rcov.runner.progress import bar

OPENCV_OPTIONS = ("stride", "scale_step", "min_height")


class Contestant(NamedTuple):
    find: Callable[[Path], Found]
    classes: dict[str, tuple[float, float]]  # the width over the height of its boxes; its threshold
    content: str  # a digest of the model


def _model(model: str, options: dict[str, Any]) -> Contestant:
    if model == "opencv-hog":
        if others := options.keys() - OPENCV_OPTIONS:
            raise InputError(f"opencv-hog has no option {min(others)}")
        Search(**options), opencv.people_detector()  # both check
        return Contestant(
            lambda path: Found.of([""], [opencv.detect_thoroughly(read_image(path), **options)]),
            {"": (opencv.ASPECT, 0.0)},
            model,
        )
    detector = Detector.load(model)
    classes = {
        each.name: (each.aspect, each.searching(**options).threshold) for each in detector.members
    }
    find = partial(detector.detect, **dict[str, Any](threshold=-np.inf) | options)
    return Contestant(find, classes, digest(detector.to_bytes()))


def _results(path: Path, photos: Sequence[Photo], threshold: float) -> Contestant:
    found = read_results(path, photos)
    names = sorted({str(name) for each in found.values() for name in each.labels}) or [""]
    return Contestant(
        found.__getitem__, dict.fromkeys(names, (0.0, threshold)), digest(path.read_bytes())
    )


def _paired(model: str, own: Sequence[str], labelled: Sequence[str]) -> dict[str, str]:
    """The model's class for each labelled one. If each has one alone, their names do not matter."""
    if len(own) == len(labelled) == 1:
        return {labelled[0]: own[0]}
    if set(own) & set(labelled):
        return {name: name for name in labelled if name in own or len(own) > 1}
    if len(own) == 1:
        raise InputError(f"{model}: choose a class with --category, from: {', '.join(labelled)}")
    raise InputError(f"{model}: its classes are {', '.join(own)}, not {', '.join(labelled)}")


def evaluate_photos(
    models: Sequence[str],
    photos: Sequence[Photo],
    out: Path,
    options: dict[str, Any],
    *,
    results: Sequence[Path] = (),
    aspect: float | None = None,
    ignore_under: float = 0,
) -> pd.DataFrame:
    """Write the report, and return its summary."""
    labelled = sorted({name for photo in photos for name in photo.labels})
    truths = {
        c: [ignoring_under(photo.truth(c), ignore_under) for photo in photos] for c in labelled
    }
    if not (labelled := [c for c in labelled if any(len(truth.boxes) for truth in truths[c])]):
        raise InputError("there is no object to find: all are ignored")
    check_not_a_run(out)
    contestants = {model: _model(model, options) for model in models}
    contestants |= {str(p): _results(p, photos, options.get("threshold", -np.inf)) for p in results}
    pairs = {
        model: _paired(model, [*each.classes], labelled) for model, each in contestants.items()
    }
    entries, aspects = [], dict[str, float]()  # a class has that of the first model
    with Outputs(out) as outputs:
        outputs.check(file_names([(model, name) for model, own in pairs.items() for name in own]))
        for model, contestant in contestants.items():
            found = []
            with bar(model, len(photos)) as show:
                for photo in photos:
                    found.append(contestant.find(photo.path))
                    show(len(found))
            for name, own in pairs[model].items():
                shape, threshold = contestant.classes.get(own, (0.0, np.nan))
                shape = aspects.setdefault(name, shape if aspect is None else aspect)
                boxes = [tall_enough(each.take(each.labels == own), ignore_under) for each in found]
                entries.append(Entry(model, name, boxes, truths[name], shape, threshold))
        summary, files = photo_report(entries, [photo.path for photo in photos])
        labels = [[p.path.name, p.boxes.tolist(), p.ignored.tolist(), p.labels] for p in photos]
        contents = [each.content for each in contestants.values()]
        outputs.replace(files, digest([contents, labels, options, aspects, ignore_under]))
    return summary
