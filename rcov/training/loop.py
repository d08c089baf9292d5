"""The one training loop: mine negatives with the classifier so far, and fit the next."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.scan import Classifier
from rcov.errors import InputError
from rcov.training.job import Progress, TrainingSet
from rcov.training.mining import NegativePool
from rcov.training.settings import Mining

OnRound = Callable[[int], None]


class Sieve(NamedTuple):
    """What a background window must pass to be drawn as a negative."""

    classifier: Classifier
    afresh: bool  # it does not continue the last one, so windows rejected before are back


class Stages(Protocol):
    """A way to train: the paper's levels, passes of a soft cascade, or of a kernel machine."""

    step_name: str
    layout: Layout
    mining: Mining
    degraded: float  # the share of the samples
    sizes: Sequence[int]  # the most rounds in each step

    def memory(self) -> int:
        """In bytes."""

    def seconds(self, pool_size: int) -> float:
        """A generous guess at the time."""

    def can_follow(self, classifier: Classifier) -> bool:
        """Whether an earlier step of these stages could have made it."""

    def sieve(self, classifier: Classifier) -> Sieve: ...

    def fit(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, on_round: OnRound
    ) -> Progress:
        """The state after one more step, or with the reason why there is none."""


class Trainer:
    """Each step is seeded by its number, so a resumed run equals an unbroken one."""

    def __init__(self, data: TrainingSet, stages: Stages, seed: int) -> None:
        self._stages, self._seed = stages, seed
        self._pool = NegativePool(
            data.backgrounds, stages.layout, stages.mining, data.object_box, stages.degraded
        )
        self.pool_size = len(self._pool)
        if not self.pool_size:
            raise InputError("no background image has room for a window")

    def _show(self, show: Callable[[float], None], done: int, rounds: int) -> None:
        show(done + rounds / self._stages.sizes[done])

    def steps(
        self, start: Progress | None = None, show: Callable[[float], None] = lambda steps: None
    ) -> Iterator[Progress]:
        """Yield the state after each level or pass, from `start` on. `show` gets the progress."""
        progress, stages, pool, applied = start or Progress(), self._stages, self._pool, 0
        while (done := len(progress.levels)) < len(stages.sizes) and not progress.ended:
            rng, began = np.random.default_rng([self._seed, done]), time.perf_counter()
            if done:
                sieve = stages.sieve(progress.classifier)
                if sieve.afresh:
                    pool.refill()
                pool.keep_accepted(sieve.classifier, applied)
                applied = 0 if sieve.afresh else done
            negatives = pool.sample(stages.mining.negatives, rng)
            mined = time.perf_counter()
            progress = stages.fit(progress, negatives, rng, partial(self._show, show, done))
            if not progress.ended:
                level = progress.levels[-1]._replace(
                    pool=len(pool),
                    mining_seconds=mined - began,
                    boosting_seconds=time.perf_counter() - mined,
                )
                progress = progress._replace(levels=(*progress.levels[:-1], level))
            yield progress
