"""What the windows around a box say of it."""

import numpy as np

from rcov.kernels.compiler import allocating_kernel

ALIKE = 0.6  # the IoU of windows on the same thing, and the share of a box that another must hold
LARGER = 1.25


@allocating_kernel
def neighbourhoods(boxes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """The leaders among boxes with positive scores, the mean box of those like each, and facts.

    A leader is like no better leader. Its facts are its score; the logarithms of the summed scores
    and of the count of those like it; the best score of a larger box that holds it; and that of a
    smaller one that it holds. Only boxes centred within two of its widths are looked at.
    """
    centres = (boxes[:, 0] + boxes[:, 2]) / 2
    across = np.argsort(centres)
    places, free = centres[across], np.ones(len(boxes), np.bool_)
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    leaders, count = np.empty(len(boxes), np.int64), 0
    means, facts = np.zeros((len(boxes), 4)), np.zeros((len(boxes), 5))
    for i in np.argsort(-scores, kind="mergesort"):
        if not free[i]:
            continue
        reach, mean, fact, mass = 2 * (boxes[i, 2] - boxes[i, 0]), means[count], facts[count], 0.0
        first, last = np.searchsorted(places, np.array([centres[i] - reach, centres[i] + reach]))
        for j in across[first:last]:
            high = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
            if high <= 0:
                continue
            shared = high * max(min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0]), 0)
            if shared > ALIKE * (areas[i] + areas[j] - shared):
                free[j], weight = False, float(scores[j]) ** 2 + 1e-30
                fact[1], fact[2], mass = fact[1] + scores[j], fact[2] + 1, mass + weight
                for edge in range(4):
                    mean[edge] += weight * boxes[j, edge]
            elif areas[j] > LARGER**2 * areas[i] and shared > ALIKE * areas[i]:
                fact[3] = max(fact[3], scores[j])
            elif areas[i] > LARGER**2 * areas[j] and shared > ALIKE * areas[j]:
                fact[4] = max(fact[4], scores[j])
        mean /= mass
        fact[0], fact[1], fact[2] = scores[i], np.log1p(fact[1]), np.log(fact[2])
        leaders[count], count = i, count + 1
    return leaders[:count], means[:count], facts[:count]
