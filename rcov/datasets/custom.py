"""A training set from the user's own labelled photos, crops and backgrounds."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint, images_in
from rcov.datasets.labels import Photo, read_labelled
from rcov.descriptors.images import image_size, read_image
from rcov.detect.job import TrainingSet
from rcov.detect.mining import Background
from rcov.detect.pyramid import resize
from rcov.detect.settings import Settings
from rcov.errors import InputError
from rcov.kernels.resample import crop
from rcov.kernels.threads import thread_map

Side = Annotated[int, Field(ge=8, le=256)]
SURROUND = 8  # pixels kept around a window, for derivatives and for jitter
LEAST_POSITIVES = 5


class Custom(Settings):
    """The user's own data: labelled photos, crops, backgrounds, or several of them."""

    images: str | None = None
    labels: str | None = None
    category: str | None = None
    positives: str | None = None
    backgrounds: str | None = None
    window: tuple[Side, Side] | None = None  # width, height
    margin: float | None = Field(None, ge=0, le=0.4)
    centred: bool = False
    mirror: bool = True


def _fitting_window(sizes: np.ndarray, margin: float) -> np.ndarray:
    """The objects' median shape, at the size of the smaller ones, and at most 64x128 in area."""
    aspect = np.median(sizes[:, 0] / sizes[:, 1]) ** 0.5
    side = np.clip(np.quantile(sizes.prod(1), 0.1) ** 0.5 / (1 - 2 * margin), 24, 90.5)
    return np.array([side * aspect, side / aspect]).clip(16, 256)


def _cut(photo: Photo, window: np.ndarray, margin: float) -> list[np.ndarray]:
    """Each object, scaled to the area of the window's object box, with what surrounds it."""
    image, size, crops = read_image(photo.path), window + 2 * SURROUND, []
    for box in photo.boxes:
        scale = np.sqrt(np.prod((box[2:] - box[:2]) / window)) / (1 - 2 * margin)
        region = np.empty(np.rint(size * scale).clip(1).astype(int)[::-1], np.uint8)
        left, top = np.rint((box[:2] + box[2:] - region.shape[::-1]) / 2).astype(int)
        crop(image, top, left, region)
        crops.append(resize(region, (size[1], size[0])))
    return crops


def read_custom(own: Custom, cell: int) -> Benchmark:
    labels = Path(own.labels) if own.labels else None
    photos = read_labelled(Path(own.images), labels, own.category, True) if own.images else []
    files = images_in(Path(own.positives), True) if own.positives else []
    scenes = images_in(Path(own.backgrounds), True) if own.backgrounds else []
    if not (photos or (files and scenes)):
        raise InputError("give --images with labels, or --positives and --backgrounds")
    sizes = [box[2:] - box[:2] for photo in photos for box in photo.boxes]
    sizes += [np.array(image_size(path)) for path in files]
    if len(sizes) < LEAST_POSITIVES:
        raise InputError(
            f"there are {len(sizes)} objects to learn from, and at "
            f"least {LEAST_POSITIVES} are needed"
        )
    margin = own.margin if own.margin is not None else 0.0 if files else 0.125
    window = np.array(
        own.window or np.rint(_fitting_window(np.array(sizes), margin) / cell) * cell, int
    )
    width, height = window.tolist()

    def read_crop(path: Path) -> np.ndarray:
        image = read_image(path)
        if not own.centred:  # the outer ring of pixels serves the derivatives
            return resize(image, (height + 2, width + 2))
        if np.less(image.shape, (height, width)).any():
            raise InputError(f"{path}: smaller than the {width}x{height} window")
        return image

    crops = [
        each
        for group in thread_map(partial(_cut, window=window, margin=margin), photos)
        for each in group
    ]
    crops += thread_map(read_crop, files)
    crops += [np.ascontiguousarray(each[:, ::-1]) for each in crops if own.mirror]
    labelled = [
        Background(partial(read_image, photo.path), photo.boxes, photo.ignored) for photo in photos
    ]
    object_box = (margin * width, margin * height, (1 - margin) * width, (1 - margin) * height)
    digest = fingerprint([*crops, *scenes, *(part for photo in photos for part in photo)])
    title = f"{Path(own.images or own.positives or '').resolve().name}, {width}x{height} window"
    train = TrainingSet((height, width), object_box, crops, labelled + backgrounds(scenes))
    return Benchmark(title, digest, train, [], [], [])
