"""python -m benchmarks.rescoring FUDAN CAMPUS tries a rescorer on the shipped people detectors.

FUDAN is as for `make evaluate-fudan`. CAMPUS is the Dataset folder of
arindm007/VisionLab_Assignment. A rescorer is fitted on each set and tested on the other, and
results/rescoring/report.md has those figures.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from benchmarks.timing import machine
from rcov.datasets.labels import read_labelled
from rcov.descriptors.images import to_planes
from rcov.detect.detector import Detector
from rcov.detect.scoring import Curve, Truth, curve, ignoring_under, tall_enough, with_aspect
from rcov.detect.search import Candidates, accepted_windows
from rcov.files import write_text
from rcov.reports.text import markdown_table
from rcov.training.corrections import Trial, fit_rescorer
from rcov.training.job import Background

EVERY = 10**6  # no box is dropped, since no refiner follows


class Searched(NamedTuple):
    planes: np.ndarray
    truth: Truth
    least: float  # the height under which people are ignored
    found: Candidates


def searched(model: Detector, images: Path, labels: Path, least: int, first: int) -> list[Searched]:
    quarry, rows = model.quarry(min_height=first, threshold=-np.inf), []
    for photo in read_labelled(images, labels):
        planes, truth = to_planes(photo.path), ignoring_under(Truth(*photo[1:3]), least)
        rows.append(Searched(planes, truth, least, *accepted_windows([quarry], planes)))
    return rows


def fitted(model: Detector, rows: list[Searched]) -> Detector:
    trials = [
        Trial(
            Background(row.planes.view, *(with_aspect(each, model.aspect) for each in row.truth)),
            0,
            row.found.take(row.found.boxes[:, 3] - row.found.boxes[:, 1] >= row.least),
        )
        for row in rows
    ]
    return replace(model, steps=(replace(fit_rescorer(trials), spare=EVERY),))


def tested(model: Detector, rows: list[Searched]) -> Curve:
    search = model.searching(threshold=-np.inf)
    found = [tall_enough(model.finish(row.found, row.planes, search), row.least) for row in rows]
    return curve(found, [row.truth for row in rows], model.aspect)


def main(fudan: Path, campus: Path) -> None:
    lines = []
    for name in ("fast", "accurate"):
        model = Detector.load(name)
        photos = campus / "Pedestrian_dataset_for_internship_assignment"
        sets = {
            "FudanPed": searched(model, fudan / "PNGImages", fudan / "Annotation", 100, 150),
            "campus": searched(model, photos, campus / "random_sample_mavi_2_gt.json", 80, 70),
        }
        for (title, test), (other, train) in zip(sets.items(), reversed(sets.items())):
            plain, rescored = tested(model, test), tested(fitted(model, train), test)
            lines.append(
                {"Model": name, "Tested on": title, "People": plain.objects}
                | {"Without": f"{plain.log_average_miss_rate():.1%}"}
                | {"Rescored": f"{rescored.log_average_miss_rate():.1%}", "Fitted on": other}
            )
            print(*lines[-1].values(), flush=True)
    title = "# Rescoring from neighbouring windows\n\nLog-average miss rates."
    write_text(
        Path("results/rescoring/report.md"), f"{title}\n\n{markdown_table(lines)}\n\n{machine()}\n"
    )


if __name__ == "__main__":
    typer.run(main)
