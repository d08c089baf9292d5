"""A training set from labelled photos and from crops."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rcov.detect.search import Box
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.kernels.resample import cut_out
from rcov.kernels.threads import thread_map
from rcov.training.job import Background, TrainingSet

SURROUND = 7  # pixels kept around a patch, for jitter
LEAST_POSITIVES = 5
MARGIN = 0.125  # the share of the window on each side of a labelled object
SMALLEST, LARGEST = 0.75, 2.0  # a search's sizes, over those of the labelled objects


class Frame(NamedTuple):
    """How objects are cut out."""

    window: np.ndarray  # width, height
    margin: float
    reach: int  # of the feature maps

    @classmethod
    def fitting(
        cls, sizes: np.ndarray, margin: float, cell: int, reach: int, most: float = 90.5
    ) -> "Frame":
        """The objects' median shape, at the size of the smaller ones; at most `most` squared."""
        aspect = np.median(sizes[:, 0] / sizes[:, 1]) ** 0.5
        side = np.clip(np.quantile(sizes.prod(1), 0.1) ** 0.5 / (1 - 2 * margin), 24, most)
        window = np.array([side * aspect, side / aspect]).clip(16, 256)
        return cls(np.rint(window / cell).astype(int) * cell, margin, reach)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.window[1]), int(self.window[0])

    def object_box(self, sizes: np.ndarray | None = None) -> Box:
        """What the margin leaves, or a box of that area with the median shape of these objects."""
        inner = self.window * (1 - 2 * self.margin)
        if sizes is not None:
            stretch = np.sqrt(np.median(sizes[:, 0] / sizes[:, 1]) * inner[1] / inner[0])
            inner = np.minimum(inner * [stretch, 1 / stretch], self.window)
        left, top = ((self.window - inner) / 2).tolist()
        return left, top, self.shape[1] - left, self.shape[0] - top

    def _scale(self, box: np.ndarray) -> float:
        """An object is scaled to the area of the window's object box."""
        return np.sqrt(np.prod((box[2:] - box[:2]) / self.window)) / (1 - 2 * self.margin)

    def cut(self, image: np.ndarray, box: np.ndarray) -> np.ndarray:
        """An object with its surroundings."""
        size, centre = self.window + 2 * (SURROUND + self.reach), (box[:2] + box[2:]) / 2
        corners = centre + np.outer([-0.5, 0.5], size * self._scale(box))
        return cut_out(image, corners.reshape(1, 4), (len(image), int(size[1]), int(size[0])))[0]

    def overhang(self, shape: tuple[int, ...], box: np.ndarray) -> float:
        """How far an object's window reaches past its photo."""
        centre = (box[:2] + box[2:]) / 2
        return float(
            max(self.window / 2 - np.minimum(centre, shape[:0:-1] - centre) / self._scale(box))
        )

    def border(self, overhangs: Sequence[float]) -> int:
        """Windows reach as far outside as nearly all objects' do, and at least by the margin."""
        usual = np.quantile([0, *overhangs], 0.98, method="higher")
        return int(np.ceil(max(usual, *(self.margin * self.window))))


def fitted_search(given: Search, frame: Frame, cell: int, sizes: np.ndarray, box: Box) -> Search:
    """With a stride of about a tenth of the window, and the sizes of these objects, if any."""
    stride = max(given.stride, cell * round(frame.window.min() / 10 / cell), cell)
    if not len(sizes):
        return replace(given, stride=stride)
    width, height = box[2] - box[0], box[3] - box[1]
    scales = np.sqrt(sizes.prod(1) / (width * height))
    least = max(*np.quantile(scales, [0.02, 0.25]) * [SMALLEST, 0.45], 0.6)
    low = given.min_height or round(float(least * height), 1)
    high = given.max_height or round(float(max(scales.max() * height, low) * LARGEST), 1)
    return replace(given, stride=stride, min_height=min(low, high), max_height=high)


def object_sizes(
    photos: Sequence[Background], others: Sequence[tuple[int, int]] = (), name: str = "object"
) -> np.ndarray:
    """The width and height of each object, if there are enough."""
    sizes = np.array([*(box[2:] - box[:2] for p in photos for box in p.objects), *others])
    if len(sizes) < LEAST_POSITIVES:
        kind = "objects" if name == "object" else f"objects of the class {name}"
        raise InputError(
            f"there are {len(sizes)} {kind} to learn from; at least {LEAST_POSITIVES} are needed"
        )
    return sizes


def training_set(
    photos: Sequence[Background], crops: Sequence[np.ndarray], frame: Frame, mirror: bool = True
) -> TrainingSet:
    def cut(photo: Background) -> list[tuple[np.ndarray, float]]:
        image = photo.read() if len(photo.objects) else np.empty(0)
        return [(frame.cut(image, box), frame.overhang(image.shape, box)) for box in photo.objects]

    objects = [each for group in thread_map(cut, photos) for each in group]
    positives = [*(image for image, _ in objects), *crops]
    positives += [np.ascontiguousarray(each[..., ::-1]) for each in positives if mirror]
    border = frame.border([overhang for _, overhang in objects])
    return TrainingSet(frame.shape, frame.object_box(), positives, photos, border)
