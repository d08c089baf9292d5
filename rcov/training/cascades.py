"""Boosting a cascade: the paper's levels (section 5), or passes of a soft cascade."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from rcov.descriptors.encoding import Encoding
from rcov.descriptors.tables import Subwindow, subwindow_pool
from rcov.detect.cascade import Cascade
from rcov.detect.scan import Grid, scan, score_patches
from rcov.errors import InputError
from rcov.kernels import threads
from rcov.learn.boosting import Booster, Learner, Points
from rcov.learn.losses import LOSSES
from rcov.learn.weak import WEAK_LEARNERS
from rcov.training import screening
from rcov.training.augmentation import decoy_patches, positive_patches, softened_patches
from rcov.training.job import Level, Progress, TrainingSet
from rcov.training.loop import OnRound, Sieve
from rcov.training.settings import Soft, Training
from rcov.training.thresholds import level_threshold, soft_thresholds

CHECKED = 8  # samples of each class on which the scanner is held to the booster
FEW = 0.01  # as a share of the samples


class _Boosted:
    """What levels and soft passes share: the positives, and boosting on their tables."""

    sizes: Sequence[int]
    _most_samples: int
    _likely_rounds: int

    def __init__(
        self, data: TrainingSet, encoding: Encoding, settings: Training, seed: int
    ) -> None:
        self.layout, self.mining = encoding.layout, settings.mining
        self._crops, self._encoding, self._settings = data.positives, encoding, settings
        self._seed, self.degraded = seed, settings.augmentation.degraded
        self._copies = len(data.positives) * (1 + settings.augmentation.copies)

    def memory(self) -> int:
        """The training windows' integral tables are most of it."""
        return self._most_samples * self.layout.tables.window_bytes

    def seconds(self, pool_size: int) -> float:
        each = self._settings.boosting
        fits = self._likely_rounds * (each.finalists or each.subwindows) * self._most_samples
        return 60 + 3e-7 * (fits + 20 * pool_size * len(self.sizes) ** 0.5) / threads.COUNT

    def can_follow(self, classifier: Any) -> bool:
        kind = getattr(classifier, "soft", None), classifier.encoding
        return kind == (self._settings.soft is not None, self._encoding)

    @cached_property
    def _positives(self) -> np.ndarray:
        return positive_patches(self._crops, self.layout, self._settings.augmentation, self._seed)

    @cached_property
    def _memory(self) -> np.ndarray:
        return self.layout.tables.memory_for(self._most_samples)

    def rounds(
        self, negatives: np.ndarray, rng: np.random.Generator, first: Sequence[Learner] = ()
    ) -> Iterator[tuple[Learner, np.ndarray, np.ndarray]]:
        """Boost, and yield each learner with the scores of the positives and of the negatives."""
        settings, people = self._settings.boosting, len(self._positives)
        windows = self.layout.tables.of_patches([*self._positives, *negatives], self._memory)
        counts, pool = [people, len(negatives)], self._subwindows
        balance = people / len(negatives) if settings.balanced else 1
        priors = np.repeat([settings.positive_weight, balance], counts)

        def describe_some(chosen: np.ndarray) -> Callable[[Subwindow], Points]:
            return partial(self._encoding.points, windows.take(chosen), tolerance=np.inf)

        def sample_regions(scores: np.ndarray) -> list[Subwindow]:
            count = min(settings.subwindows, len(pool))
            regions = [Subwindow(*row) for row in rng.choice(pool, count, replace=False).tolist()]
            if (settings.finalists or count) >= count or windows.size < 1.5 * screening.SAMPLE:
                return regions
            return screening.ranked(booster, regions, scores, describe_some, rng)[
                : settings.finalists
            ]

        booster = Booster(
            loss=LOSSES[settings.loss].of(
                np.repeat([1, -1], counts), priors, settings.weight_floor
            ),
            weak_learner=WEAK_LEARNERS[settings.weak_learner],
            ridge=settings.ridge,
            shrinkage=settings.shrinkage,
            describe=partial(self._encoding.points, windows),
            mean_over=people,
        )
        for learner, scores in booster.rounds(sample_regions, first):
            yield learner, scores[:people], scores[people : windows.size]

    @cached_property
    def _subwindows(self) -> np.ndarray:
        return subwindow_pool(self.layout)

    def _verify(self, learners: Sequence[Learner], negatives: np.ndarray, scores: Any) -> None:
        """Stop unless the scanner gives some `scores` of each class as the booster did."""
        patches = [*self._positives[:CHECKED], *negatives[:CHECKED]]
        expected = np.concatenate([each[:CHECKED] for each in scores])
        floor, corner = expected.min() - 1, range(self.layout.reach, self.layout.reach + 1)
        summed = Cascade.of(self._encoding, False, [(learners, floor)])
        found = [scan(summed, patch, Grid(corner, corner)).scores.item() for patch in patches]
        gap = abs(found + floor - expected).max()
        if not (gap < 1e-3 * (1 + abs(expected).max()) and np.isfinite(np.hstack(scores)).all()):
            names = dict.fromkeys(e.name for e in (*self.layout.maps, *self._encoding.charts) if e)
            raise InputError(
                f"the scanner's scores differ from the booster's by {gap:.3g}, so training stops. "
                f"Does {' or '.join(names)} give NaN or huge values on these images?"
            )


class Levels(_Boosted):
    """Section 5: each level is boosted until it meets the rule, on what the others pass."""

    step_name = "level"

    def __init__(
        self, data: TrainingSet, encoding: Encoding, settings: Training, seed: int
    ) -> None:
        super().__init__(data, encoding, settings, seed)
        self.sizes = [settings.levels.max_learners] * settings.levels.count
        self._most_samples = self._copies + settings.mining.negatives
        self._likely_rounds = sum(min(size, 150) for size in self.sizes)

    def sieve(self, classifier: Any) -> Sieve:
        return Sieve(classifier, afresh=False)

    def fit(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, on_round: OnRound
    ) -> Progress:
        if not len(negatives):
            return past._replace(ended="no negative windows remain")
        rule, learners = self._settings.levels, []
        for learner, people, others in islice(self.rounds(negatives, rng), rule.max_learners):
            learners.append(learner)
            on_round(len(learners))
            threshold, met = level_threshold(people, others, rule)
            if met:
                break
        self._verify(learners, negatives, (people, others))
        level = Level(
            learners=len(learners),
            negatives=len(negatives),
            detection_rate=float(np.mean(people > threshold)),
            rejection_rate=float(np.mean(others <= threshold)),
            capped=not met,
        )
        if level.rejection_rate == 0:
            if not past.levels:
                raise InputError("the first level rejects nothing: the classes look the same")
            return past._replace(ended=f"level {len(past.levels) + 1} rejects nothing")
        added = Cascade.of(self._encoding, False, [(learners, threshold)])
        cascade = past.classifier.followed_by(added) if past.levels else added
        return Progress(cascade, (*past.levels, level))


class SoftPasses(_Boosted):
    """Each pass trains again, on the last one's false positives and as many older ones as fit."""

    step_name = "pass"

    def __init__(
        self, data: TrainingSet, encoding: Encoding, settings: Training, seed: int
    ) -> None:
        super().__init__(data, encoding, settings, seed)
        self._soft = soft = settings.soft or Soft()
        self.sizes = soft.learners
        self._decoys = min(int(soft.decoys * len(data.positives)), settings.mining.negatives // 2)
        self._softened = data.positives[::2] if soft.decoys else []
        negatives = max(settings.mining.negatives, soft.kept_negatives) + self._decoys
        self._most_samples = self._copies + len(self._softened) + negatives
        self._likely_rounds = sum(self.sizes)

    @cached_property
    def _positives(self) -> np.ndarray:
        rng = np.random.default_rng(self._seed)
        softened = softened_patches(self._softened, self.layout, self.degraded, rng)
        return np.array([*super()._positives, *softened])

    def sieve(self, classifier: Any) -> Sieve:
        return Sieve(classifier.ending_at(self._soft.hard), afresh=True)

    def fit(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, on_round: OnRound
    ) -> Progress:
        enough = self._soft.enough
        if enough and past.classifier and len(negatives) < FEW * self.mining.negatives:
            return past._replace(ended="hardly any background window passes")
        older = negatives[:0] if past.negatives is None else past.negatives
        room = max(self._soft.kept_negatives - len(negatives), 0)
        kept = np.concatenate([negatives, older[rng.permutation(len(older))[:room]]])
        samples, rounds = np.concatenate([kept, self._hard_decoys(past.classifier, rng)]), []
        earlier = list(past.classifier.learners()) if past.classifier else []
        first = earlier[: int(self._soft.inherited * len(earlier))]
        for each in islice(self.rounds(samples, rng, first), self.sizes[len(past.levels)]):
            rounds.append(each)
            on_round(len(rounds))
            if enough and max(np.mean(each[1] < enough), np.mean(each[2] > -enough)) < FEW:
                break
        learners, people, others = zip(*rounds)
        self._verify(learners, samples, (people[-1], others[-1]))
        thresholds = soft_thresholds(np.array(people), self._soft)
        stages = [([learner], threshold) for learner, threshold in zip(learners, thresholds)]
        passed = [float((thresholds < np.array(sums).T).all(1).mean()) for sums in (people, others)]
        level = Level(
            learners=len(learners),
            negatives=len(kept),
            detection_rate=passed[0],
            rejection_rate=1 - passed[1],
        )
        cascade = Cascade.of(self._encoding, True, stages)
        return Progress(cascade, (*past.levels, level), negatives=kept)

    def _hard_decoys(self, last: Cascade | None, rng: np.random.Generator) -> np.ndarray:
        """Of four times as many, those that the last cascade likes best."""
        patches = decoy_patches(self._crops, self.layout, 4 * self._decoys, self.degraded, rng)
        scores = score_patches(last, patches) if last else np.zeros(len(patches))
        return patches[np.argsort(-scores, kind="stable")[: self._decoys]]
