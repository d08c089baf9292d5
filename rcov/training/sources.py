"""The user's photos and crops for one cascade, and their folds."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from rcov.detect.grouping import box_areas
from rcov.detect.pyramid import shrunk
from rcov.detect.settings import Search
from rcov.kernels.resample import resize
from rcov.training.job import Background, TrainingSet
from rcov.training.samples import Frame, fitted_search, object_sizes, training_set

FOLDS = 3
Item = TypeVar("Item")
Named = tuple[str, Background]


def _parted(items: Sequence[Item], fold: int, folds: int) -> tuple[list[Item], list[Item]]:
    """The rest, and the fold. Neighbours stay together, since they are often near copies."""
    start, stop = (len(items) * k // folds for k in (fold, fold + 1))
    return [*items[:start], *items[stop:]], [*items[start:stop]]


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    return [items[k] for k in np.linspace(0, len(items), min(len(items), most), False, dtype=int)]


class Sources(NamedTuple):
    frame: Frame
    mirror: bool
    labelled: Sequence[Named]  # photos with objects
    empty: Sequence[Named]
    crops: Sequence[tuple[str, Background, np.ndarray]]  # as saved, and as trained on

    def training_set(self) -> TrainingSet:
        photos = [photo for _, photo in (*self.labelled, *self.empty)]
        return training_set(photos, [crop for *_, crop in self.crops], self.frame, self.mirror)

    def search(self, given: Search, cell: int) -> Search:
        """Crops may have been resized, so with them the objects' sizes are unknown."""
        sizes = np.empty((0, 2)) if self.crops else object_sizes([p for _, p in self.labelled])
        return fitted_search(given, self.frame, cell, sizes, self.frame.object_box())

    @property
    def objects(self) -> int:
        return len(self.crops) + sum(len(photo.objects) for _, photo in self.labelled)

    @property
    def folds(self) -> int:
        """As many as can each have an object and a background."""
        return min(FOLDS, max(len(self.labelled), min(len(self.empty), len(self.crops))))

    def split(self, fold: int) -> tuple["Sources", "Sources"]:
        """Without the fold, and the fold."""
        rest, held = zip(*(_parted(each, fold, self.folds) for each in self[2:]))  # type: ignore[arg-type]
        return Sources(self.frame, self.mirror, *rest), Sources(self.frame, self.mirror, *held)

    def scenes(self, most: int, first: float, rng: np.random.Generator) -> list[Named]:
        """Photos to search from the scale `first`, so many of each kind. A crop becomes one too."""
        staged = [(name, self._staged(c, first, rng)) for name, c, _ in _spread(self.crops, most)]
        return [*_spread(self.labelled, most), *_spread(self.empty, most), *staged]

    def _staged(self, crop: Background, first: float, rng: np.random.Generator) -> Background:
        """As saved, in its own shape, but off the search's grid and no smaller than it starts."""
        least = np.sqrt(box_areas(np.array(self.frame.object_box())) / box_areas(crop.objects[0]))
        zoom = max(first * least, 1) * rng.uniform(1, 1.25)
        pads = (np.ptp(crop.objects.reshape(2, 2), 0) * rng.uniform(0.1, 0.3, (2, 2))).astype(int)

        def read() -> np.ndarray:
            """Not with repeated edge pixels, which only the jittered positives had in training."""
            wider = np.pad(crop.read(), ((0, 0), *pads.T[::-1]), "reflect")
            return resize(wider, shrunk(wider.shape, 1 / zoom))

        x1, y1, x2, y2 = box = zoom * (crop.objects[0] + np.tile(pads[0], 2))
        far = 1e6  # what lies around the object has no labels, and is ignored
        around = [[0, 0, x1, far], [x2, 0, far, far], [0, 0, far, y1], [0, y2, far, far]]
        return Background(read, box[None], np.array(around))
