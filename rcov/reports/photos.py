"""Detections on labelled photos, as curves and as sheets of the worst mistakes."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from rcov.detect.grouping import Detections
from rcov.detect.scoring import FALSE, Curve, Truth, curve, figures, match
from rcov.reports.drawing import close_up, picture_file
from rcov.reports.text import FIGURE_FORMS, Files, as_label, csv_file, figure_files, new_figure

TILE, ACROSS, LINE = 160, 8, 16  # pixels, tiles, and the pixels of a line of text


class Entry(NamedTuple):
    """One model's boxes of one class in each photo, and the labels there."""

    model: str
    category: str
    found: Sequence[Detections]
    truths: Sequence[Truth]
    aspect: float
    threshold: float


def mistakes(entry: Entry, paths: Sequence[Path]) -> Image.Image:
    """Two rows of the most confident false positives, and two of the largest misses."""
    wrong, missed = [], []
    for found, truth, path in zip(entry.found, entry.truths, paths):
        matches = match(found, truth, entry.aspect)
        wrong += [(s, path, box, f"score {s:.2f}") for box, s in zip(*found.take(matches == FALSE))]
        for box in np.delete(
            truth.boxes, matches[(matches >= 0) & (found.scores > entry.threshold)], 0
        ):
            missed.append(
                (box[3] - box[1], path, box, "{:.0f}x{:.0f}".format(*(box[2:] - box[:2])))
            )
    pitch = TILE + 2 * LINE
    sheet = Image.new("RGB", (ACROSS * TILE, 4 * pitch + 4 * LINE), "white")
    draw, at = ImageDraw.Draw(sheet), f"the threshold {entry.threshold:g}"
    for half, group, colour, legend in (
        (
            0,
            wrong,
            "red",
            f"Red: the most confident boxes that match no label. Compare them with {at}",
        ),
        (1, missed, "dodgerblue", f"Blue: the largest labelled objects that are missed at {at}"),
    ):
        top = half * (2 * pitch + 2 * LINE)
        draw.text((4, top + 6), legend, colour, font_size=LINE + 2)
        for k, (_, path, box, fact) in enumerate(sorted(group, key=lambda e: -e[0])[: 2 * ACROSS]):
            x, y = k % ACROSS * TILE, top + 2 * LINE + k // ACROSS * pitch
            sheet.paste(close_up(path, box, colour, TILE - 2), (x, y))
            name = path.name if len(path.name) <= 22 else f"{path.name[:20]}..."
            draw.text((x + 2, y + TILE), f"{name}\n{fact}", "black", font_size=12, spacing=1)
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


def file_names(rows: Sequence[tuple[str, str]]) -> list[str]:
    """Of the report: first a sheet of mistakes for each model and class."""
    several = len({category for _, category in rows}) > 1
    stems = (Path(model).stem + re.sub(r"\W+", "-", f" {c}"[:40]) * several for model, c in rows)
    sheets = [f"mistakes-{number}-{stem}.jpg" for number, stem in enumerate(stems, 1)]
    return [*sheets, "summary.csv", *(f"curves.{form}" for form in ("csv", *FIGURE_FORMS))]


def photo_report(entries: Sequence[Entry], paths: Sequence[Path]) -> tuple[pd.DataFrame, Files]:
    """The summary, and the files. With several classes, a model also has a row of their means."""
    missing, precise, rows, points = {}, {}, [], []
    several = len({entry.category for entry in entries}) > 1
    for model, category, found, truths, aspect, threshold in entries:
        label, names = model + f": {category}" * several, {"model": model, "class": category}
        missing[label] = own = curve(found, truths, aspect)
        precise[label] = curve(found, truths)
        rates = {"log_average_miss_rate": own.log_average_miss_rate()}
        rows.append(names | rates | figures(found, truths, threshold) | {"threshold": threshold})
        points.append(
            pd.DataFrame(
                names | {"score": own.scores, "fppi": own.fppi, "miss_rate": own.miss_rate}
            )
        )
    summary = pd.DataFrame(rows)
    if several:
        ways = dict.fromkeys(summary.columns[2:-3], "mean") | {"photos": "first", "objects": "sum"}
        means = summary.groupby("model", sort=False, as_index=False).agg(ways)
        summary = pd.concat([summary, means.assign(**{"class": "(mean)"})], ignore_index=True)
    first = ["model", "log_average_miss_rate", "ap50", "photos", "objects"]
    tables = {
        "curves.csv": pd.concat(points)[["model", "score", "fppi", "miss_rate", "class"]],
        "summary.csv": summary[[*first, *(name for name in summary if name not in first)]],
    }
    sheets = zip(file_names([entry[:2] for entry in entries]), entries)
    files = {name: picture_file(mistakes(entry, paths), name) for name, entry in sheets}
    return summary, files | _draw(missing, precise) | {k: csv_file(v) for k, v in tables.items()}
