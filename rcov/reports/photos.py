"""Detections on labelled photos, as curves and as sheets of the worst mistakes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from rcov.datasets.labels import Photo
from rcov.detect.grouping import Detections
from rcov.evaluate.photos import FALSE, Curve, average_precision, curve, match
from rcov.reports.drawing import close_up, picture_file
from rcov.reports.text import FIGURE_FORMS, Files, as_label, csv_file, figure_files, new_figure

TILE, ACROSS = 160, 8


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


def _draw(missing: dict[str, Curve], precise: dict[str, Curve]) -> Files:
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
    return figure_files(figure, "curves")


def file_names(models: Sequence[str]) -> list[str]:
    """Of the report: first a sheet of mistakes for each model."""
    sheets = [f"mistakes-{number}-{Path(model).stem}.jpg" for number, model in enumerate(models, 1)]
    return [*sheets, "summary.csv", *(f"curves.{form}" for form in ("csv", *FIGURE_FORMS))]


def photo_report(
    found: Mapping[str, Sequence[Detections]], photos: Sequence[Photo], aspect: float
) -> tuple[pd.DataFrame, Files]:
    """From each model's detections in each photo: the summary, and the files."""
    missing = {model: curve(each, photos, aspect) for model, each in found.items()}
    summary = pd.DataFrame(
        {
            "model": model,
            "log_average_miss_rate": missing[model].log_average_miss_rate(),
            "ap50": average_precision(each, photos),
            "photos": len(photos),
            "objects": missing[model].objects,
        }
        for model, each in found.items()
    )
    points = [
        pd.DataFrame({"model": m, "score": c.scores, "fppi": c.fppi, "miss_rate": c.miss_rate})
        for m, c in missing.items()
    ]
    sheets = zip(file_names(list(found)), found.values())
    files = {name: picture_file(mistakes(each, photos, aspect), name) for name, each in sheets}
    files |= _draw(missing, {model: curve(each, photos) for model, each in found.items()})
    return summary, files | {
        "curves.csv": csv_file(pd.concat(points)),
        "summary.csv": csv_file(summary),
    }
