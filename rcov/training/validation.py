"""What held-out photos say of a detector: its quality, its threshold, and doubtful labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rcov.detect.grouping import Detections, overlaps
from rcov.detect.scoring import FALSE, Curve, Truth, figures, match
from rcov.errors import some

PLATEAU = 0.02  # thresholds within this of the best F1 count as equally good
USUAL = 0.45  # about the best threshold on most sets
SURE = 0.8  # a box of this probability is sure, however high the labelled ones score


def best_threshold(curve: Curve, usual: float = USUAL) -> float:
    """Halfway from the usual one, unless 0, to the middle of those that give nearly the best F1."""
    if not len(curve.scores) or not curve.hits[-1]:
        return usual
    good = np.flatnonzero(curve.f1 >= curve.f1.max() - PLATEAU)
    middle = (curve.scores[good[0]] + np.append(curve.scores, 0)[good[-1] + 1]) / 2
    drawn = (middle + usual) / 2 if usual else middle  # with few objects, the middle is half chance
    return round(float(drawn), 3)


def quality(
    found: Sequence[Detections],
    truths: Sequence[Truth],
    names: Sequence[str],
    threshold: float,
    sure: float = SURE,
) -> dict[str, Any]:
    doubts = _doubtful_labels(found, truths, names, threshold, sure)
    return figures(found, truths, threshold) | doubts


def _doubtful_labels(
    found: Sequence[Detections],
    truths: Sequence[Truth],
    names: Sequence[str],
    threshold: float,
    sure: float,
) -> dict[str, list[str]]:
    """Photos with a sure detection that has no label, or a label where nothing at all is found."""
    matches = [match(*pair) for pair in zip(found, truths)]
    right = np.concatenate([each.scores[own >= 0] for each, own in zip(found, matches)])
    if np.sum(right > threshold) < 0.6 * sum(len(truth.boxes) for truth in truths):
        return {}  # the detector is then the likelier culprit
    sure, missing, wrong = max(threshold, min(np.quantile(right, 0.2), sure)), {}, {}
    for name, each, truth, own in zip(names, found, truths, matches):
        table = overlaps(each.boxes, truth.boxes)
        if (
            stray := (own == FALSE) & (table.max(1, initial=0) < 0.2) & (each.scores >= sure)
        ).any():
            missing[name] = -each.scores[stray].sum()
        if unseen := np.sum(table[each.scores > threshold / 4].max(0, initial=0) < 0.3):
            wrong[name] = -unseen
    both = {"may_lack_a_label": missing, "may_have_a_wrong_label": wrong}
    return {kind: sorted(own, key=own.__getitem__) for kind, own in both.items() if own}


def numbers(validation: dict[str, Any]) -> dict[str, float]:
    """Without the lists of doubtful files."""
    return {name: value for name, value in validation.items() if not isinstance(value, list)}


def summary_lines(name: str, figures: dict[str, Any], of_crops: bool = False) -> list[str]:
    if "ap50" not in figures:
        return [f"{name}: not validated, since its objects or its backgrounds are all in one photo"]
    lines = [
        "{}: on {objects} held-out objects, AP50 {ap50:.2f} and AP75 {ap75:.2f}; precision "
        "{precision:.2f} and recall {recall:.2f} at the threshold {threshold:.2f}".format(
            name, **figures
        )
    ]
    if of_crops:
        lines.append(f"{name}: crops are searched alone, so whole photos can score far lower")
    if figures["ap50"] < 0.6:
        lines.append(f"{name}: that is poor. Add photos, label every object, or split it by pose")
    for kind in ("may_lack_a_label", "may_have_a_wrong_label"):
        if photos := figures.get(kind):
            lines.append(f"{name}: {kind.replace('_', ' ')}: {some(photos, 5)}")
    return lines
