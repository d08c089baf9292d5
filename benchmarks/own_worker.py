"""python own_worker.py rcov|dlib JOB.json trains and tests one detector, and prints JSON.

It has a process of its own, so that its peak memory is its own, and so that dlib may live in
another Python. That one needs only dlib, NumPy and Pillow.
"""

import json
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image


class Trained(NamedTuple):
    find: Callable[[np.ndarray, bool], Any]  # rows of x1, y1, x2, y2, score: all, or the sure ones
    threshold: float
    seconds: float


def with_rcov(paths: list[str], boxes: list[np.ndarray], _: float) -> Trained:
    began = time.perf_counter()
    model = rcov.train(paths, boxes)

    def find(image: np.ndarray, every: bool) -> Any:
        return np.column_stack(model.detect(image, threshold=-np.inf if every else None))

    return Trained(find, model.search.threshold, time.perf_counter() - began)


def write_set(file: str, paths: list[str], boxes: list[np.ndarray], usable: list[Any]) -> None:
    images = ElementTree.SubElement(root := ElementTree.Element("dataset"), "images")
    for path, own, flags in zip(paths, boxes, usable):
        image = ElementTree.SubElement(images, "image", file=path)
        for (x1, y1, x2, y2), flag in zip(own.round().astype(int), flags):
            edges = {
                "left": x1,
                "top": y1,
                "width": x2 - x1,
                "height": y2 - y1,
                "ignore": int(not flag),
            }
            ElementTree.SubElement(image, "box", {k: str(v) for k, v in edges.items()})
    ElementTree.ElementTree(root).write(file)


def with_dlib(paths: list[str], boxes: list[np.ndarray], C: float) -> Trained:
    """With mirror images, both cores, and a window that fits the smaller objects.

    dlib refuses a photo with a box that its one window cannot match. Then the photo's oddest box is
    marked as ignored, and it is tried again. Only the last try is timed.
    """
    sizes = [each[:, 2:] - each[:, :2] for each in boxes]
    width, height = np.vstack(sizes).mean(0)
    small = np.quantile(np.vstack(sizes).prod(1), 0.1) ** 0.5
    options = dlib.simple_object_detector_training_options()
    options.add_left_right_image_flips, options.num_threads, options.C = True, 2, C
    options.upsample_limit = int(small < 60)
    side = np.clip(small * 2**options.upsample_limit, 40, 80)
    options.detection_window_size, least = int(side**2), side / 2**options.upsample_limit
    oddities = [
        abs(np.log(s[:, 0] / s[:, 1] * height / width))
        + 2 * np.log(least / s.prod(1) ** 0.5).clip(0)
        for s in sizes
    ]
    with tempfile.TemporaryDirectory() as folder:
        while True:
            write_set(f"{folder}/set.xml", paths, boxes, [each < 0.75 for each in oddities])
            began = time.perf_counter()
            try:
                dlib.train_simple_object_detector(f"{folder}/set.xml", f"{folder}/svm", options)
                break
            except RuntimeError as error:
                refused = [each for path, each in zip(paths, oddities) if path in str(error)]
                if mirrored := re.search(r"image index\s+(\d+)", str(error)):
                    refused = [oddities[int(mirrored[1]) % len(paths)]]
                if not any((each < 0.75).any() for each in refused):
                    raise
                for each in refused:
                    each[np.where(each < 0.75, each, -1).argmax()] = 1
        seconds = time.perf_counter() - began
        upsampling = dlib.simple_object_detector(f"{folder}/svm").upsampling_amount
        model = dlib.fhog_object_detector(f"{folder}/svm")

    def find(image: np.ndarray, every: bool) -> Any:
        found, scores, _ = model.run(image, upsampling, -1.0 * every)
        return [
            [r.left(), r.top(), r.right() + 1, r.bottom() + 1, s] for r, s in zip(found, scores)
        ]

    return Trained(find, 0.0, seconds)


if sys.argv[1] == "dlib":
    import dlib
else:
    import rcov.training.own
job = json.loads(Path(sys.argv[2]).read_text())
train = with_dlib if sys.argv[1] == "dlib" else with_rcov
trained = train(job["paths"], [np.reshape(each, (-1, 4)) for each in job["boxes"]], job["C"])
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3
found, seconds = [], []
for path in job["test"]:
    image = np.array(Image.open(path).convert("RGB"))
    found.append(np.reshape(trained.find(image, True), (-1, 5)).tolist())
    began = time.perf_counter()
    trained.find(image, False)
    seconds.append(time.perf_counter() - began)
figures = {"train_s": trained.seconds, "detect_ms": 1e3 * np.mean(seconds), "peak_mb": peak}
print(json.dumps(figures | {"threshold": trained.threshold, "found": found}))
