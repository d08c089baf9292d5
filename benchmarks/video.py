"""python -m benchmarks.video CLIP NETWORK tries people detectors on small people in a video.

CLIP is vtest.avi, from OpenCV's samples: a view of PETS 2009 (Ferryman and Shahrokni). NETWORK is
as for `make evaluate-fudan`. It writes results/video.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import typer
from scipy.stats import siegelslopes

from benchmarks.network import Network
from benchmarks.people import Photos, people_finders
from benchmarks.timing import machine
from rcov.descriptors.images import to_planes
from rcov.detect.detector import Detector
from rcov.detect.scoring import Truth
from rcov.files import write_bytes, write_text
from rcov.reports.text import csv_file, markdown_table

OUT = Path("results/video")
EVERY = 10  # frames
LEAST, FIRST = 60, 55  # heights: of a person who counts, and where a search starts
ABOUT = (
    "Log-average miss rates in percent, on {} people in {} frames. Their median height is {:.0f} "
    "pixels. The labels are model-labelled, by background subtraction: a moving shape with a "
    "person's proportions and height counts, and any other is ignored. So they are rough, and "
    "leave out groups."
)


def read_frames(clip: Path) -> np.ndarray:
    video = cv2.VideoCapture(str(clip))
    count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    decoded = (video.read()[1] for _ in range(count))
    return np.array([frame[..., ::-1] for k, frame in enumerate(decoded) if k % EVERY == 0])


def moving_people(frame: np.ndarray, background: np.ndarray) -> Truth:
    moving = (abs(frame - background).max(-1) > 45).astype(np.uint8)
    for operation, shape in ((cv2.MORPH_OPEN, (3, 3)), (cv2.MORPH_CLOSE, (13, 3))):
        moving = cv2.morphologyEx(moving, operation, np.ones(shape, np.uint8))
    x, y, width, height, _ = cv2.connectedComponentsWithStats(moving)[2][1:].T
    boxes = np.column_stack([x, y, x + width, y + height]).astype(float)
    is_inside = ((boxes > 0) & (boxes < frame.shape[1::-1] * 2)).all(1)
    is_person = is_inside & (height >= LEAST) & (0.22 * height < width) & (width < 0.55 * height)
    others = boxes[~is_person & (width * height > 200)]
    return Truth(boxes[is_person], others + np.array([-6, -6, 6, 6]))


def in_perspective(truths: list[Truth]) -> list[Truth]:
    """A shape that is too tall or too short for where it stands is two people, or part of one."""
    _, tops, _, feet = np.vstack([truth.boxes for truth in truths]).T
    line = siegelslopes(feet - tops, feet)

    def checked(boxes: np.ndarray, ignored: np.ndarray) -> Truth:
        usual = line.intercept + line.slope * boxes[:, 3]
        is_odd = abs((boxes[:, 3] - boxes[:, 1]) / usual - 1) > 0.18
        return Truth(boxes[~is_odd], np.vstack([ignored, boxes[is_odd]]))

    return [checked(*truth) for truth in truths]


def main(clip: Path, network: Path) -> None:
    frames = read_frames(clip)
    background = np.median(frames, 0)
    truths = in_perspective([moving_people(frame, background) for frame in frames])
    photos = Photos("Video", [to_planes(frame, True) for frame in frames], truths, LEAST, FIRST)
    finders = people_finders({name: Detector.load(name) for name in ("fast", "accurate")}, network)
    whole = Network(network, frames.shape[2:0:-1])
    finders["network at the frame's size"] = lambda image, first: whole(image)
    rows = [{"Detector": name, "Missed": photos.missed_by(find)} for name, find in finders.items()]
    table, boxes = pd.DataFrame(rows).round(1), np.vstack([truth.boxes for truth in truths])
    about = ABOUT.format(len(boxes), len(frames), np.median(boxes[:, 3] - boxes[:, 1]))
    parts = ["# Small people in video", about, markdown_table(table.astype(str).to_dict("records"))]
    write_bytes(OUT / "missed.csv", csv_file(table))
    write_text(OUT / "report.md", "\n\n".join([*parts, machine()]) + "\n")


if __name__ == "__main__":
    typer.run(main)
