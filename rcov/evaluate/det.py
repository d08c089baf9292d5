"""Per-window evaluation: miss rate against false positives per window (FPPW)."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcov.detect.pyramid import scales, shrunk
from rcov.detect.scan import Classifier, Grid, Scan, scan, score_patches
from rcov.files import read_arrays, reading
from rcov.kernels.resample import resize
from rcov.kernels.threads import serial_blas, thread_map
from rcov.training.job import Background

FPPW_GRID = 10 ** (np.arange(-60, 1) / 10)  # shared by all runs, so that their curves overlay
KEPT_FALSE_POSITIVES = 25_000


@dataclass(frozen=True)
class Evidence:
    """The scores behind a curve: enough for later statistics, with no model and no data."""

    positives: np.ndarray  # the score of each person
    positive_photos: np.ndarray  # the number of the photo that each was cut from
    false_positives: np.ndarray  # the highest background scores, in descending order
    false_positive_photos: np.ndarray
    windows: np.ndarray  # in each background photo
    level_passes: np.ndarray  # background windows that pass the first 1, 2, ... levels
    learners_per_window: np.ndarray

    @classmethod
    def gather(
        cls, positives: np.ndarray, photos: Sequence[str], scans: Sequence[Scan], levels: int = 0
    ) -> "Evidence":
        """From the people's scores and one flat scan of each background photo."""
        windows = np.array([len(each.scores) for each in scans])
        scores = np.concatenate([each.scores for each in scans])
        top = np.argsort(-scores, kind="stable")[:KEPT_FALSE_POSITIVES]
        return cls(
            positives,
            np.unique(photos, return_inverse=True)[1],
            scores[top],
            np.searchsorted(np.cumsum(windows), top, side="right").astype(np.int32),
            windows,
            np.array([np.count_nonzero(scores > k) for k in range(1 - levels, 1)], np.int64),
            np.array(sum(each.evaluated for each in scans) / max(len(scores), 1)),
        )

    def to_bytes(self) -> bytes:
        np.savez_compressed(stream := io.BytesIO(), **vars(self))
        return stream.getvalue()

    @classmethod
    def load(cls, path: Path) -> "Evidence":
        with reading(path, "the scores of a trial"):
            evidence = cls(**read_arrays(path))
            evidence.miss_rates([1.0]), evidence.level_points()  # its arrays must fit together
            return evidence

    def level_points(self) -> tuple[np.ndarray, np.ndarray]:
        """The FPPW and the miss rate of the first 1, 2, ... levels."""
        cuts = np.arange(1 - len(self.level_passes), 1)
        return self.level_passes / self.windows.sum(), (self.positives <= cuts[:, None]).mean(1)

    def miss_rates(self, fppw: Sequence[float] | np.ndarray, seed: int | None = None) -> np.ndarray:
        """At the lowest threshold that stays within each FPPW; NaN where no threshold shows that.

        With a `seed`, photos are first drawn with replacement. The same seed draws the same photos
        for every method, so that differences are paired.
        """
        sizes = self.positive_photos.max() + 1, len(self.windows)
        if seed is None:
            people, scenes = (np.ones(n, int) for n in sizes)
        else:
            rng = np.random.default_rng(seed)
            people, scenes = (rng.multinomial(n, np.full(n, 1 / n)) for n in sizes)
        allowed = np.asarray(fppw) * (scenes @ self.windows) + 1e-6
        rank = np.searchsorted(np.cumsum(scenes[self.false_positive_photos]), allowed, "right")
        thresholds = np.append(self.false_positives, np.nan)[rank]
        missed = self.positives <= thresholds[:, None]
        rates = np.average(missed, axis=1, weights=people[self.positive_photos])
        return np.where((allowed >= 1) & ~np.isnan(thresholds), rates, np.nan)

    def resampled(self, fppw: Sequence[float], draws: int = 1000) -> np.ndarray:
        """Miss rates over bootstrap draws of photos: mirror images and neighbours are dependent."""
        return np.array([self.miss_rates(fppw, seed) for seed in range(draws)])


def evaluate_windows(
    classifier: Classifier,
    positives: Sequence[np.ndarray],
    photos: Sequence[str],
    backgrounds: Sequence[Background],
    stride: int = 8,
    scale_step: float = 1.2,
    levels: int = 0,
) -> Evidence:
    """Score the centred window of each positive, and every window of each background."""
    layout = classifier.layout

    def scan_photo(background: Background) -> Scan:
        image, parts = background.read(), [Scan(np.empty(0, np.float32), 0)]
        for scale in scales(image.shape, layout.window, scale_step):
            level = resize(image, shrunk(image.shape, scale))
            parts.append(scan(classifier, level, Grid.over(level.shape, layout.window, stride)))
        scores = np.concatenate([part.scores.ravel() for part in parts])
        return Scan(scores, sum(part.evaluated for part in parts))

    with serial_blas():
        people = score_patches(classifier, np.array([layout.centred_patch(c) for c in positives]))
        return Evidence.gather(people, photos, thread_map(scan_photo, backgrounds), levels)
