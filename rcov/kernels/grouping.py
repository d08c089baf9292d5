"""Merging overlapping detections."""

import numpy as np

from rcov.kernels.compiler import allocating_kernel


@allocating_kernel
def suppress(boxes: np.ndarray, overlap: float) -> np.ndarray:
    """For boxes in descending order of score, the kept box that each belongs to.

    A box joins the first kept one with which it shares over `overlap` of the smaller of the two.
    Kept boxes are filed under the squares of a coarse grid, so time is linear in their number.
    """
    side = 2 * np.mean(boxes[:, 3] - boxes[:, 1])
    squares = ((boxes - boxes.min()) / side).astype(np.int64)
    newest = np.full((squares[:, 3].max() + 1, squares[:, 2].max() + 1), -1)
    filed = [(0, 0)][:0]  # a box, and the entry before it in the same square
    areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
    owners = np.arange(len(boxes))
    for i in range(len(boxes)):
        left, top, right, bottom = squares[i]
        for row in range(top, bottom + 1):
            for column in range(left, right + 1):
                entry = newest[row, column]
                while entry >= 0:
                    j, entry = filed[entry]
                    wide = min(boxes[i, 2], boxes[j, 2]) - max(boxes[i, 0], boxes[j, 0])
                    high = min(boxes[i, 3], boxes[j, 3]) - max(boxes[i, 1], boxes[j, 1])
                    if max(wide, 0) * max(high, 0) > overlap * min(areas[i], areas[j]):
                        owners[i] = min(owners[i], j)
        if owners[i] == i:
            for row in range(top, bottom + 1):
                for column in range(left, right + 1):
                    filed.append((i, newest[row, column]))
                    newest[row, column] = len(filed) - 1
    return owners


@allocating_kernel
def climb(
    points: np.ndarray, bandwidths: np.ndarray, weights: np.ndarray, start: int, near: np.ndarray
) -> np.ndarray:
    """Mean shift from one point over those `near` it. Each has a Gaussian of its own width."""
    mode, pull, mass = points[start].copy(), np.empty(3), np.empty(3)
    for _ in range(100):
        pull[:], mass[:] = 0, 0
        for j in near:
            distance = 0.0
            for k in range(3):
                distance += ((mode[k] - points[j, k]) / bandwidths[j, k]) ** 2
            density = weights[j] * np.exp(-distance / 2) / (bandwidths[j, 0] * bandwidths[j, 1])
            for k in range(3):
                pull[k] += density * points[j, k] / bandwidths[j, k] ** 2
                mass[k] += density / bandwidths[j, k] ** 2
        moved = 0.0
        for k in range(3):
            moved = max(moved, abs(pull[k] / mass[k] - mode[k]) / bandwidths[start, k])
            mode[k] = pull[k] / mass[k]
        if moved < 0.01:
            break
    return mode
