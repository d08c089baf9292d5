"""`rcov evaluate`: detectors on labelled photos, with curves and their worst mistakes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from rcov.datasets.labels import Photo
from rcov.descriptors.images import read_image
from rcov.detect.detector import Detector
from rcov.detect.drawing import close_up, save_picture
from rcov.detect.grouping import Detections
from rcov.errors import InputError
from rcov.evaluate import opencv
from rcov.evaluate.photos import FALSE, Curve, average_precision, curve, match
from rcov.runner.progress import bar
from rcov.runner.text import as_label, new_figure, save_figure, write_csv

TILE, ACROSS = 160, 8


def _finder(
    model: str, options: dict[str, Any]
) -> tuple[Callable[[np.ndarray], Detections], float]:
    """The detector, and the width over the height of its boxes."""
    if model == "opencv-hog":
        return partial(opencv.detect_thoroughly, min_height=options.get("min_height") or 100), 0.41
    detector = Detector.load(model)
    return partial(detector.detect, threshold=-np.inf, **options), detector.object_size[
        0
    ] / detector.object_size[1]


def mistakes(found: Sequence[Detections], photos: Sequence[Photo], aspect: float) -> Image.Image:
    """Two rows of the most confident false positives, in red; two of the largest misses, blue."""
    wrong, missed = [], []
    for each, photo in zip(found, photos):
        matches = match(each, photo, aspect)
        wrong += [(score, photo.path, box) for box, score in zip(*each.take(matches == FALSE))]
        missed += [
            (box[3] - box[1], photo.path, box)
            for box in np.delete(photo.boxes, matches[matches >= 0], 0)
        ]
    sheet = Image.new("RGB", (ACROSS * TILE, 4 * TILE), "white")
    for first_row, group, colour in ((0, wrong, "red"), (2, missed, "deepskyblue")):
        for index, (_, path, box) in enumerate(
            sorted(group, key=lambda item: -item[0])[: 2 * ACROSS]
        ):
            row, column = divmod(index, ACROSS)
            sheet.paste(
                close_up(path, box, colour, TILE), (column * TILE, (first_row + row) * TILE)
            )
    return sheet


def _draw(missing: dict[str, Curve], precise: dict[str, Curve], path: Path) -> None:
    figure = new_figure(10.5, 4.4)
    left, right = figure.subplots(1, 2)
    for (name, c), p in zip(missing.items(), precise.values()):
        label = as_label(f"{name}: {c.log_average_miss_rate():.1%}")
        left.step(np.maximum(c.fppi, 1e-3), 100 * c.miss_rate, where="post", label=f" {label}")
        right.plot(p.hits / p.objects, p.hits / (p.hits + p.false_positives))
    left.set(
        xscale="log",
        xlim=(1e-2, 10),
        ylim=(0, 100),
        xlabel="False positives per image",
        ylabel="Miss rate (%)",
    )
    right.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision at IoU 0.5")
    left.legend(title="Log-average miss rate")
    save_figure(figure, path)


def evaluate_photos(
    models: Sequence[str],
    photos: Sequence[Photo],
    out: Path,
    aspect: float | None,
    options: dict[str, Any],
) -> pd.DataFrame:
    """Write summary.csv, curves.csv, curves.png and a sheet of mistakes for each model."""
    if not any(len(photo.boxes) for photo in photos):
        raise InputError("there is no object to find: all are ignored")
    finders = {model: _finder(model, options) for model in models}
    aspect = next(iter(finders.values()))[1] if aspect is None else aspect
    rows, missing, precise = [], {}, {}
    for number, (model, (find, _)) in enumerate(finders.items(), 1):
        found = []
        with bar(model, len(photos)) as show:
            for photo in photos:
                found.append(find(read_image(photo.path)))
                show(len(found))
        missing[model], precise[model] = curve(found, photos, aspect), curve(found, photos)
        rows.append(
            {
                "model": model,
                "log_average_miss_rate": missing[model].log_average_miss_rate(),
                "ap50": average_precision(found, photos),
                "photos": len(photos),
                "objects": missing[model].objects,
            }
        )
        save_picture(
            mistakes(found, photos, aspect), out / f"mistakes-{number}-{Path(model).stem}.jpg"
        )
    points = [
        pd.DataFrame({"model": m, "score": c.scores, "fppi": c.fppi, "miss_rate": c.miss_rate})
        for m, c in missing.items()
    ]
    write_csv(out / "curves.csv", pd.concat(points))
    _draw(missing, precise, out / "curves.png")
    write_csv(out / "summary.csv", summary := pd.DataFrame(rows))
    return summary
