"""Where a cascade's thresholds go, given the scores of its training samples."""

import math
from collections.abc import Sequence

import numpy as np

from rcov.detect.cascade import Cascade
from rcov.kernels.threads import spans
from rcov.learn.losses import probability
from rcov.training.augmentation import positive_patches
from rcov.training.settings import Augmentation, Levels, Soft

LOST = 0.12  # the share of held-out objects' windows, several each, that early rejection may lose


def level_threshold(
    positives: np.ndarray, negatives: np.ndarray, rule: Levels
) -> tuple[float, bool]:
    """A threshold for these scores, and whether they meet section 5's stopping rule."""
    worst_kept = np.sort(positives)[-math.ceil(rule.detection_rate * len(positives) - 1e-9)]
    last_rejected = np.sort(negatives)[math.ceil(rule.rejection_rate * len(negatives) - 1e-9) - 1]
    met = probability(worst_kept) - probability(last_rejected) > rule.margin
    return float(min(last_rejected, np.nextafter(worst_kept, np.float32(-np.inf)))), bool(met)


def soft_thresholds(traces: np.ndarray, settings: Soft) -> np.ndarray:
    """A threshold for each learner, from the positives' running sums, of shape (learners, n).

    Each gives up a share of the positives, most of it early, where rejection saves most time.
    None is above `floor`, since late sums are higher on training people than on new ones.
    That limit is reached over the first `ramp` learners, which have not yet fitted any by heart.
    """
    shares = np.arange(1, len(traces) + 1) ** -1.5
    losses = np.cumsum(shares / shares.sum()) * settings.lost_positives * traces.shape[1]
    alive, thresholds = np.ones(traces.shape[1], bool), []
    floors = settings.floor * np.minimum(np.arange(1, len(traces) + 1) / settings.ramp, 1)
    for sums, lost, floor in zip(traces, losses, floors.tolist()):
        allowed = max(int(lost - np.count_nonzero(~alive)), 0)
        thresholds.append(min(np.sort(sums[alive])[allowed] - 1e-3, floor))
        alive &= sums > thresholds[-1]
    return np.array(thresholds)


def held_out_traces(
    cascade: Cascade, crops: Sequence[np.ndarray], settings: Augmentation, seed: int
) -> np.ndarray:
    """The running sums of objects that it was not trained on, of shape (learners, windows)."""
    patches = positive_patches(crops, cascade.layout, settings, seed)
    parts = (cascade.outputs(patches[span]) for span in spans(len(patches), 512))
    return np.hstack([*parts]).cumsum(0)


def held_out_floors(traces: Sequence[np.ndarray], highest: np.ndarray) -> np.ndarray:
    """A threshold for each learner, no more than its `highest`, from `held_out_traces`.

    They follow the lowest sums so far, so together they lose about `LOST` of such objects.
    """
    rows = np.arange(len(highest))
    lowest = [np.minimum.accumulate(sums)[np.minimum(rows, len(sums) - 1)] for sums in traces]
    return (np.quantile(np.hstack(lowest), LOST, axis=1) - 0.2).clip(-3, highest).astype("f4")
