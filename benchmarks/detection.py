"""The shipped detectors, from array to boxes, beside OpenCV's `detectMultiScale`.

Frames are mosaics of INRIA's test backgrounds and people if RCOV_DATA is set, and else synthetic.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, compare
from rcov import Detector
from rcov.datasets.inria import SOURCE
from rcov.datasets.synthetic import scene
from rcov.descriptors.images import list_images, read_image
from rcov.evaluate.opencv import people_detector

FRAMES = 8


def frames(height: int, width: int, count: int) -> tuple[list[np.ndarray], str]:
    rng = np.random.default_rng(0)
    if data := os.environ.get("RCOV_DATA"):
        root = SOURCE.find(Path(data))
        tiles = [
            each
            for each in map(read_image, list_images(root / "Test/neg")[::3])
            if each.shape == (480, 640)
        ]
        people = [*map(read_image, list_images(root / "70X134H96/Test/pos")[::20])]
    else:
        tiles = [scene(rng, (480, 640)) for _ in range(FRAMES)]
        people = [scene(rng, (134, 70), ((35, 67, 96),)) for _ in range(FRAMES)]

    def tile() -> np.ndarray:
        pixels = tiles[rng.integers(len(tiles))].copy()
        for left in (100, 400):
            pixels[200:334, left : left + 70] = people[rng.integers(len(people))]
        return pixels

    grid = range(0, height, 480), range(0, width, 640)
    made = [
        np.block([[tile() for _ in grid[1]] for _ in grid[0]])[:height, :width].copy()
        for _ in range(count)
    ]
    return made, "INRIA" if data else "synthetic"


def per_frame(
    name: str, size: str, images: list[np.ndarray], ours: Callable, theirs: Callable | None
) -> Row:
    row = compare(
        name,
        size,
        lambda: [*map(ours, images)],
        "OpenCV HOG" * bool(theirs),
        theirs and (lambda: [*map(theirs, images)]),
        turns=3,
    )
    peer = row.peer_seconds and row.peer_seconds / len(images)
    return row._replace(seconds=row.seconds / len(images), peer_seconds=peer)


def run() -> Iterator[Row]:
    hog = people_detector()
    theirs = partial(hog.detectMultiScale, winStride=(8, 8), scale=1.2)
    timed = {"stride": 8, "scale_step": 1.2, "min_height": 96}
    for height, width in ((240, 320), (480, 640), (1080, 1920)):
        images, source = frames(height, width, FRAMES)
        size = f"{width}x{height} {source}"
        for name in ("fast", "accurate", "paper"):
            detect = Detector.load(name).detect
            yield per_frame(
                f"{name}, stride 8, step 1.2", size, images, partial(detect, **timed), theirs
            )
            if height == 480:
                yield per_frame(f"{name}, its own settings", size, images, detect, None)
    fast, (images, source) = Detector.load("fast"), frames(480, 640, FRAMES)
    size = f"640x480 {source}"
    for option in ({"strategy": "window"}, {"grouping": "mean-shift"}):
        yield per_frame(
            f"fast, {next(iter(option.values()))}",
            size,
            images,
            partial(fast.detect, **option),
            None,
        )
    yield per_frame(
        "fast.score_map", size, images, fast.score_map, partial(hog.detect, winStride=(8, 8))
    )
    crops = np.array([image[y : y + 134, 100:170] for image in images for y in range(0, 340, 2)])
    yield compare(
        "fast.score_windows",
        f"{len(crops)} crops",
        partial(fast.score_windows, crops),
        "OpenCV HOG",
        lambda: [*map(hog.detect, crops)],
    )
