"""OpenCV's HOG people detector, measured as ours are. OpenCV is needed only here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rcov.detect.grouping import Detections, greedy
from rcov.detect.pyramid import scales, shrunk
from rcov.detect.scan import Scan
from rcov.errors import InputError
from rcov.evaluate.det import Evidence
from rcov.kernels.resample import resize
from rcov.kernels.threads import thread_map
from rcov.training.job import Background

WINDOW = HEIGHT, WIDTH = 128, 64
ASPECT = 0.41  # of its boxes


def people_detector(window: tuple[int, int] = WINDOW) -> Any:
    if window != WINDOW:
        raise InputError("opencv-hog needs a 64x128 window")
    try:
        import cv2

        hog = cv2.HOGDescriptor()
    except (ImportError, AttributeError):
        raise InputError(
            'opencv-hog needs OpenCV 4: pip install "opencv-python-headless<5"'
        ) from None
    hog.setSVMDetector(np.asarray(cv2.HOGDescriptor.getDefaultPeopleDetector()))
    return hog


def evaluate_windows(
    positives: Sequence[np.ndarray],
    photos: Sequence[str],
    backgrounds: Sequence[Background],
    stride: int,
    scale_step: float,
) -> Evidence:
    """On the same windows of the same pyramid as `det.evaluate_windows`."""
    hog = people_detector()

    def score_crop(crop: np.ndarray) -> float:
        corner = ((crop.shape[2] - WIDTH) // 2, (crop.shape[1] - HEIGHT) // 2)
        return np.ravel(hog.detect(crop[0], -1e9, searchLocations=[corner])[1])[0]

    def scan_photo(background: Background) -> Scan:
        image, parts = background.read(), [np.empty(0)]
        for scale in scales(image.shape, WINDOW, scale_step):
            level = resize(image, shrunk(image.shape, scale))
            parts.append(np.ravel(hog.detect(level[0], -1e9, (stride, stride), (0, 0))[1]))
        return Scan(np.concatenate(parts).astype(np.float32), 0)

    people = np.array(thread_map(score_crop, positives), np.float32)
    return Evidence.gather(people, photos, thread_map(scan_photo, backgrounds))


def detect_thoroughly(
    image: np.ndarray, min_height: float = 100, stride: int = 4, scale_step: float = 1.05
) -> Detections:
    """By default its best settings for whole photos, far more accurate than `detectMultiScale`.

    The threshold is -0.7, with 24 pixels of replicated border.
    A person is the central 100 pixels of the window.
    """
    hog, border = people_detector(), 24
    import cv2

    def search(scale: float) -> Detections:
        level = np.pad(
            cv2.resize(image, shrunk(image.shape, scale)[::-1], interpolation=cv2.INTER_AREA),
            border,
            "edge",
        )
        corners, scores = hog.detect(level, -0.7, (stride, stride), (0, 0))
        boxes = np.tile(np.reshape(corners, (-1, 2)) - border, 2) + np.array([11.5, 14, 52.5, 114])
        return Detections(boxes * scale, np.ravel(scores))

    parts = thread_map(search, scales(image.shape, WINDOW, scale_step, min_height / 100, border))
    boxes, scores = greedy(Detections.joined(parts), 0.65)
    return Detections(boxes.clip(0, image.shape[::-1] * 2), scores)
