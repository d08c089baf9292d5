"""python -m benchmarks.people INRIA FUDAN CAMPUS NETWORK tries people detectors on harder images.

INRIA is a folder that holds the colour originals. FUDAN and NETWORK are as for `make
evaluate-fudan`. CAMPUS is the Dataset folder of arindm007/VisionLab_Assignment. It writes
results/people.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from benchmarks.detection import FRAMES, frames
from benchmarks.network import Network
from benchmarks.timing import best_time, machine
from rcov.datasets.benchmark import Benchmark, backgrounds
from rcov.datasets.inria import read_inria
from rcov.datasets.labels import read_labelled
from rcov.descriptors.images import from_planes, to_planes
from rcov.detect.detector import Detector
from rcov.detect.grouping import Detections, shared_areas
from rcov.detect.scoring import Truth, curve, ignoring_under, tall_enough
from rcov.detect.search import accepted_windows
from rcov.evaluate import det, opencv
from rcov.files import write_bytes, write_text
from rcov.kernels.threads import thread_map
from rcov.reports.text import csv_file, markdown_table
from rcov.training.degradation import degraded

OUT = Path("results/people")
NESTED = (0, 0.1, 0.2, 0.3, 0.4, 0.5)
CONDITIONS: dict[str, Callable[..., np.ndarray]] = {
    "Clean": lambda planes, rng: planes,
    "Grey": lambda planes, rng: planes[[0, 0, 0, 0]],
    "Noise": partial(degraded, sigma=5),
    "Dark": partial(degraded, brightness=0.25),
    "JPEG": partial(degraded, quality=30),
}
ABOUT = {
    "photos": "Log-average miss rates in percent, at each detector's own settings. `nested` is "
    "the one setting fitted to photos; as shipped, it was chosen on both sets. Times are for "
    "640x480.",
    "degraded-photos": "The same on FudanPed: in grey, with noise of sigma 5, at a quarter of the "
    "brightness, and at a JPEG quality of 30.",
    "degraded-windows": "Miss rates at 1e-4 FPPW in percent, on INRIA's test people and a third "
    "of its test backgrounds. Both are degraded alike.",
    "thresholds": "Boxes a photo that touch no label, at a model's own threshold. The thresholds "
    "were set on the campus photos.",
}
Find = Callable[..., Detections]  # from an RGB image and a least height


def under(condition: str, images: Sequence[np.ndarray]) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [CONDITIONS[condition](planes, rng) for planes in images]


@dataclass(frozen=True, eq=False)
class Photos:
    name: str
    images: list[np.ndarray]
    truths: list[Truth]
    least: int  # the height under which people are ignored
    first: int  # where a search starts

    @classmethod
    def read(cls, name: str, images: Path, labels: Path, least: int, first: int) -> "Photos":
        photos = read_labelled(images, labels)
        truths = [ignoring_under(Truth(photo.boxes, photo.ignored), least) for photo in photos]
        return cls(name, [to_planes(photo.path, True) for photo in photos], truths, least, first)

    def missed(self, found: Sequence[Detections]) -> float:
        counted = [tall_enough(each, self.least) for each in found]
        return 100 * curve(counted, self.truths, opencv.ASPECT).log_average_miss_rate()

    def missed_by(self, find: Find, condition: str = "Clean") -> float:
        images = map(from_planes, under(condition, self.images))
        return self.missed([find(image, self.first) for image in images])


@cache
def by_nested(model: Detector, photos: Photos) -> dict[float, float]:
    """The miss rate at each setting, from one scan."""
    quarry = model.quarry(min_height=photos.first, threshold=-np.inf)
    images = [each[: model.classifier.layout.patch_shape[0]] for each in photos.images]
    scanned = thread_map(lambda planes: (*accepted_windows([quarry], planes), planes), images)
    searches = (model.searching(threshold=-np.inf, nested=nested) for nested in NESTED)
    return {s.nested: photos.missed([model.finish(*each, s) for each in scanned]) for s in searches}


def photo_rows(model: Detector, sets: Sequence[Photos]) -> dict[str, dict[str, float]]:
    rates = [by_nested(model, photos) for photos in sets]
    crossed = [own[min(other, key=other.__getitem__)] for own, other in zip(rates, rates[::-1])]
    rows = {
        "nested from the other set": crossed,
        "as shipped": [r[model.search.nested] for r in rates],
    }
    return {
        how: {photos.name: rate for photos, rate in zip(sets, row)} for how, row in rows.items()
    }


def window_rows(models: dict[str, Detector], inria: Benchmark) -> Iterator[dict[str, Any]]:
    tests = {name: partial(det.evaluate_windows, m.classifier) for name, m in models.items()}
    rows: dict[str, dict[str, float]] = {name: {} for name in (*tests, "opencv-hog")}
    scenes = [each.read() for each in inria.test_backgrounds[::3]]
    for condition in CONDITIONS:
        people, others = under(condition, inria.test_positives), under(condition, scenes)
        for name, row in rows.items():
            test = tests.get(name, opencv.evaluate_windows)
            evidence = test(people, inria.test_photos, backgrounds(others), 8, 1.2)
            row[condition] = 100 * evidence.miss_rates([1e-4])[0]
    yield from ({"Detector": name} | row for name, row in rows.items())


def stray_scores(model: Detector, images: Sequence[np.ndarray], truths: Sequence[Truth]) -> Any:
    """Of the boxes that touch no label, best first."""
    found = thread_map(lambda planes: model.detect(from_planes(planes), threshold=0), images)
    alone = (
        scores[~shared_areas(boxes[:, None], np.vstack(truth)).any(1)]
        for (boxes, scores), truth in zip(found, truths)
    )
    return -np.sort(-np.concatenate([*alone]))


def threshold_row(model: Detector, campus: Photos, inria: Benchmark) -> dict[str, str]:
    scenes, nobody = [each.read() for each in inria.test_backgrounds], Truth(*np.empty((2, 0, 4)))
    row = {"Threshold": f"{model.search.threshold:g}"}
    for name, images, truths in (
        ("Campus", campus.images, campus.truths),
        ("INRIA's people-free test photos", scenes, [nobody] * len(scenes)),
    ):
        strays = stray_scores(model, images, truths) > model.search.threshold
        row[name] = f"{strays.sum() / len(images):.3f}"
    return row


def people_finders(models: dict[str, Detector], network: Path) -> dict[str, Find]:
    finders: dict[str, Find] = {
        name: lambda image, first, m=model: m.detect(image, min_height=first, threshold=0)
        for name, model in models.items()
    }
    finders["opencv-hog"] = lambda im, first: opencv.detect_thoroughly(to_planes(im)[0], first)
    net = Network(network)
    return finders | {"network": lambda image, first: net(image)}


def main(inria: Path, fudan: Path, campus: Path, network: Path) -> None:
    models = {name: Detector.load(name) for name in ("fast", "accurate")}
    pictures = campus / "Pedestrian_dataset_for_internship_assignment"
    sets = [
        Photos.read("FudanPed", fudan / "PNGImages", fudan / "Annotation", 100, 150),
        Photos.read("Campus", pictures, campus / "random_sample_mavi_2_gt.json", 80, 70),
    ]
    data, timed = read_inria(inria, colour=True), frames(480, 640, FRAMES)[0]
    tables: dict[str, list[dict[str, Any]]] = {name: [] for name in ABOUT}
    for name, find in people_finders(models, network).items():
        title, seconds = {"Detector": name}, best_time(lambda f=find: [f(x, 96) for x in timed], 1)
        if name in models:
            rows = photo_rows(models[name], sets)
            tables["thresholds"].append(title | threshold_row(models[name], sets[1], data))
        else:
            rows = {"": {photos.name: photos.missed_by(find) for photos in sets}}
        cost = {"ms": 1e3 * seconds / FRAMES}
        tables["photos"] += [title | {"Settings": how} | row | cost for how, row in rows.items()]
        tables["degraded-photos"].append(
            title | {c: sets[0].missed_by(find, c) for c in CONDITIONS}
        )
    tables["degraded-windows"] += window_rows(models, data)
    parts = ["# People detectors on harder images"]
    for name, lines in tables.items():
        table = pd.DataFrame(lines).round(1)
        write_bytes(OUT / f"{name}.csv", csv_file(table))
        parts += [ABOUT[name], markdown_table(table.astype(str).to_dict("records"))]
    write_text(OUT / "report.md", "\n\n".join([*parts, machine()]) + "\n")


if __name__ == "__main__":
    typer.run(main)
