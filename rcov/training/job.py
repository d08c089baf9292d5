"""What there is to train on, and the state of a training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

NO_BOXES = np.empty((0, 4))


class Background(NamedTuple):
    """A photo that is read when needed. No negative is taken near its `objects` or `ignored`."""

    read: Callable[[], np.ndarray]
    objects: np.ndarray = NO_BOXES
    ignored: np.ndarray = NO_BOXES


@dataclass(frozen=True)
class TrainingSet:
    """Crops with an object centred in each, and photos to mine. Images are planes."""

    window: tuple[int, int]  # height, width
    object_box: tuple[float, float, float, float]  # x1, y1, x2, y2 inside the window
    positives: Sequence[np.ndarray]
    backgrounds: Sequence[Background]
    overhang: int = 0  # how far an object's window reaches past its photo, in the window's pixels


class Level(NamedTuple):
    """How one level, or one pass, did on its own training samples."""

    learners: int
    negatives: int
    pool: int = 0  # background windows that reached it
    detection_rate: float = 0.0
    rejection_rate: float = 0.0
    capped: bool = False
    mining_seconds: float = 0.0
    boosting_seconds: float = 0.0
    support_vectors: int = 0

    @property
    def seconds(self) -> float:
        return self.mining_seconds + self.boosting_seconds

    def figures(self) -> dict[str, float]:
        if self.support_vectors:
            return {
                "support_vectors": self.support_vectors,
                "pool": self.pool,
                "seconds": self.seconds,
            }
        return {name: value for name, value in self._asdict().items() if name != "support_vectors"}

    def __str__(self) -> str:
        size = f"{self.learners} learners" + " (the cap)" * self.capped
        size = f"{self.support_vectors} support vectors" if self.support_vectors else size
        return f"{size}, {self.pool:,} background windows left, {self.seconds:.0f} s"


class Progress(NamedTuple):
    """All that is needed to carry on training."""

    classifier: Any = None
    levels: tuple[Level, ...] = ()
    ended: str = ""  # why training stopped early
    negatives: np.ndarray | None = None  # the patches that the next pass may keep
