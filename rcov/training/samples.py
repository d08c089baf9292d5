"""A training set from labelled photos and from crops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rcov.errors import InputError
from rcov.kernels.resample import crop, resize
from rcov.kernels.threads import thread_map
from rcov.training.job import Background, TrainingSet

SURROUND = 7  # pixels kept around a patch, for jitter
LEAST_POSITIVES = 5
MARGIN = 0.125  # the share of the window on each side of a labelled object


class Frame(NamedTuple):
    """How objects are cut out."""

    window: np.ndarray  # width, height
    margin: float
    reach: int  # of the feature maps

    @classmethod
    def fitting(cls, sizes: np.ndarray, margin: float, cell: int, reach: int) -> "Frame":
        """The objects' median shape, at the size of the smaller ones; at most 64x128 in area."""
        aspect = np.median(sizes[:, 0] / sizes[:, 1]) ** 0.5
        side = np.clip(np.quantile(sizes.prod(1), 0.1) ** 0.5 / (1 - 2 * margin), 24, 90.5)
        window = np.array([side * aspect, side / aspect]).clip(16, 256)
        return cls(np.rint(window / cell).astype(int) * cell, margin, reach)

    def cut(self, image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, float]:
        """An object with its surroundings, and how far its window reaches past the photo.

        It is scaled to the area of the window's object box.
        """
        scale = np.sqrt(np.prod((box[2:] - box[:2]) / self.window)) / (1 - 2 * self.margin)
        size, centre = self.window + 2 * (SURROUND + self.reach), (box[:2] + box[2:]) / 2
        extent = np.rint(size * scale).clip(1).astype(int)
        region = np.empty((len(image), *extent[::-1]), np.uint8)
        left, top = np.rint(centre - extent / 2).astype(int)
        crop(image, top, left, region)
        room = np.minimum(centre, image.shape[:0:-1] - centre) / scale
        return resize(region, (int(size[1]), int(size[0]))), float(max(self.window / 2 - room))


def object_sizes(
    photos: Sequence[Background], others: Sequence[tuple[int, int]] = ()
) -> np.ndarray:
    """The width and height of each object, if there are enough."""
    sizes = np.array([*(box[2:] - box[:2] for p in photos for box in p.objects), *others])
    if len(sizes) < LEAST_POSITIVES:
        raise InputError(
            f"there are {len(sizes)} objects to learn from; at least {LEAST_POSITIVES} are needed"
        )
    return sizes


def training_set(
    photos: Sequence[Background], crops: Sequence[np.ndarray], frame: Frame, mirror: bool = True
) -> TrainingSet:
    """Windows may reach as far outside as nearly all objects' do, and at least by the margin."""

    def cut(photo: Background) -> list[tuple[np.ndarray, float]]:
        image = photo.read() if len(photo.objects) else np.empty(0)
        return [frame.cut(image, box) for box in photo.objects]

    objects = [each for group in thread_map(cut, photos) for each in group]
    positives = [*(image for image, _ in objects), *crops]
    positives += [np.ascontiguousarray(each[..., ::-1]) for each in positives if mirror]
    usual = np.quantile([0, *(overhang for _, overhang in objects)], 0.98, method="higher")
    low, high = frame.margin * frame.window, (1 - frame.margin) * frame.window
    return TrainingSet(
        window=(int(frame.window[1]), int(frame.window[0])),
        object_box=(float(low[0]), float(low[1]), float(high[0]), float(high[1])),
        positives=positives,
        backgrounds=photos,
        overhang=int(np.ceil(max(usual, *low))),
    )
