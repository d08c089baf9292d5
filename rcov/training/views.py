"""The user's photos as training sees them: reduced, each with some varied copies."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from rcov.detect.pyramid import reduced
from rcov.kernels.threads import thread_map
from rcov.training.job import NO_BOXES, Background
from rcov.training.settings import Tuning
from rcov.training.spool import Spool
from rcov.training.variation import varied


class Labelled(NamedTuple):
    """A photo that is read when needed, with a class for each box. Ignored ones come last."""

    name: str
    read: Callable[[], np.ndarray]
    boxes: np.ndarray = NO_BOXES
    labels: np.ndarray = np.empty(0, str)
    ignored: int = 0  # how many of the boxes

    def of_class(self, name: str) -> Background:
        own, counted = (
            self.labels == name,
            np.arange(len(self.boxes)) < len(self.boxes) - self.ignored,
        )
        return Background(self.read, self.boxes[own & counted], self.boxes[own & ~counted])


class View(NamedTuple):
    photo: Labelled
    source: int  # the photo that it is, or is a copy of
    is_copy: bool
    shape: tuple[int, ...]


def views_of(
    photos: Sequence[Labelled], first: float, settings: Tuning, mirror: bool, seed: int
) -> list[View]:
    """Each photo, reduced as a search from the scale `first` would, and then the copies."""
    spool, copies = (
        Spool(),
        max(settings.views - len(photos), min(len(photos), settings.views // 2)),
    )

    def kept(key: int, source: int, make: Callable[[], tuple[np.ndarray, np.ndarray]]) -> View:
        planes, boxes = make()
        spool.get(key, lambda: planes)
        photo = photos[source]._replace(
            read=partial(spool.get, key, lambda: make()[0]), boxes=boxes
        )
        return View(photo, source, key < 0, planes.shape[1:])

    def smaller(photo: Labelled) -> tuple[np.ndarray, np.ndarray]:
        planes, ratios = reduced(photo.read(), first)
        return planes, photo.boxes / ratios

    def copy(number: int) -> View:
        turn, place = divmod(number, len(photos))
        photo, mirrored = originals[order[place]].photo, mirror and turn % 2 == 0

        def make() -> tuple[np.ndarray, np.ndarray]:
            rng = np.random.default_rng([seed, number])
            return varied(photo.read(), photo.boxes, settings, mirrored, rng)

        return kept(-1 - number, order[place], make)

    originals = thread_map(lambda k: kept(k, k, partial(smaller, photos[k])), range(len(photos)))
    order = np.random.default_rng(seed).permutation(len(photos)).tolist()
    return [*originals, *thread_map(copy, range(copies))]
