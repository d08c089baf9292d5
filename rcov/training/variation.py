"""Copies of whole photos, turned and relit. Objects and backgrounds are then changed alike."""

import numpy as np
from PIL import Image

from rcov.descriptors.images import to_planes
from rcov.detect.steps import as_shapes
from rcov.kernels.resample import crop
from rcov.training.degradation import noise
from rcov.training.settings import Tuning


def relit(planes: np.ndarray, settings: Tuning, rng: np.random.Generator) -> np.ndarray:
    """With another contrast, gamma and white balance, and some noise."""
    channels = planes[1:] if len(planes) > 1 else planes
    contrast, gamma = settings.lighting ** rng.uniform((-1.5, -0.7), (0.3, 0.7))
    tints = settings.lighting ** rng.uniform(-0.1, 0.1, (len(channels), 1))
    levels = (np.arange(256) / 255) ** gamma * contrast + rng.uniform(0, 0.6) * (1 - contrast)
    tables = (255 * levels * tints + 0.5).astype(np.float32)
    grain = noise(planes.shape[1:], rng) * np.float32(rng.uniform(0, settings.noise))
    lit = [(table.take(plane) + grain).clip(0, 255) for table, plane in zip(tables, channels)]
    return to_planes(np.stack(lit, -1, dtype=np.uint8, casting="unsafe"), len(planes) > 1)


def _turned(planes: np.ndarray, angle: float) -> np.ndarray:
    """About the centre. Edge pixels repeat into the corners."""
    _, height, width = planes.shape
    room = int(abs(np.sin(angle)) * max(height, width) / 2) + 2
    crop(
        planes,
        -room,
        -room,
        wider := np.empty((len(planes), height + 2 * room, width + 2 * room), "u1"),
    )
    turned = (
        Image.fromarray(p).rotate(np.degrees(angle), Image.Resampling.BILINEAR) for p in wider
    )
    return np.array([np.asarray(each)[room:-room, room:-room] for each in turned])


def varied(
    planes: np.ndarray,
    boxes: np.ndarray,
    settings: Tuning,
    mirrored: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The new planes and boxes. A box keeps its size, as a disc's would."""
    angle = np.radians(rng.uniform(-1, 1) * settings.rotation)
    middle, (cos, sin) = np.divide(planes.shape[:0:-1], 2), (np.cos(angle), np.sin(angle))
    turn = np.array([[cos, -sin], [sin, cos]]) * [-1 if mirrored else 1, 1]
    centres, sizes = as_shapes(boxes)
    centres = (centres - middle) @ turn + middle
    planes = _turned(planes, angle)[..., :: -1 if mirrored else 1]
    return relit(planes, settings, rng), np.hstack([centres - sizes / 2, centres + sizes / 2])
