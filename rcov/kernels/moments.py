"""Means and scatter matrices of boxes in a strip of a float64 feature image."""

from typing import Any

import numpy as np

from rcov.kernels.compiler import allocating_kernel, kernel


@kernel
def _add_pixel(planes: np.ndarray, y: int, x: int, origin: np.ndarray, sums: np.ndarray) -> None:
    """Add the features, taken from `origin`, and then the upper triangle of their products."""
    d = slot = len(planes)
    for i in range(d):
        sums[i] += planes[i, y, x] - origin[i]
        for j in range(i, d):
            sums[slot] += (planes[i, y, x] - origin[i]) * (planes[j, y, x] - origin[j])
            slot += 1


@allocating_kernel
def _integrals(planes: np.ndarray, origin: np.ndarray, size: int) -> np.ndarray:
    table = np.zeros((planes.shape[1] + 1, planes.shape[2] + 1, size))
    for y in range(planes.shape[1]):
        row = np.zeros(size)
        for x in range(planes.shape[2]):
            _add_pixel(planes, y, x, origin, row)
            for k in range(size):
                table[y + 1, x + 1, k] = table[y, x + 1, k] + row[k]
    return table


@kernel
def _centre_sums(sums: np.ndarray, count: float, origin: np.ndarray, moments: Any) -> None:
    (mean, scatter), slot = moments, len(origin)
    for i in range(len(origin)):
        mean[i] = origin[i] + sums[i] / count
        for j in range(i, len(origin)):
            scatter[i, j] = scatter[j, i] = sums[slot] - sums[i] * sums[j] / count
            slot += 1


@kernel
def _keeps_digits(planes: np.ndarray, box: np.ndarray, largest: np.ndarray, moments: Any) -> bool:
    """Whether moments from integrals up to `largest` are sound. Constants are made exact."""
    (mean, scatter), d = moments, len(planes)
    for i in range(d):
        squares = largest[d + i * d - i * (i - 1) // 2]
        if scatter[i, i] < 1e-15 * squares:
            mean[i] = planes[i, box[1], box[0]]
            for j in range(d):
                scatter[i, j] = scatter[j, i] = 0
        elif scatter[i, i] < 1e-6 * squares:
            return False
    return True


@allocating_kernel
def box_moments(planes: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, mean and scatter of each box.

    Integral images serve where boxes overlap enough to pay for them. A box is summed directly if
    it has few pixels, or if a difference of large integrals would lose its digits.
    """
    d = len(planes)
    size = d + d * (d + 1) // 2
    counts = ((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])).astype(np.float64)
    tabulated = counts.sum() > 2 * planes[0].size
    centre = planes[:, planes.shape[1] // 2, planes.shape[2] // 2].copy()
    table = _integrals(planes, centre, size) if tabulated else np.empty((0, 0, 0))
    means, scatters, sums = np.empty((len(boxes), d)), np.empty((len(boxes), d, d)), np.empty(size)
    for b, (x1, y1, x2, y2) in enumerate(boxes):
        moments = means[b], scatters[b]
        if tabulated and counts[b] > 64:
            for k in range(size):
                sums[k] = table[y2, x2, k] - table[y2, x1, k] - table[y1, x2, k] + table[y1, x1, k]
            _centre_sums(sums, counts[b], centre, moments)
            if _keeps_digits(planes, boxes[b], table[y2, x2], moments):
                continue
        origin, sums[:] = planes[:, y1, x1].copy(), 0
        for y in range(y1, y2):
            for x in range(x1, x2):
                _add_pixel(planes, y, x, origin, sums)
        _centre_sums(sums, counts[b], origin, moments)
    return counts, means, scatters


@kernel
def merge(
    counts: np.ndarray,
    means: np.ndarray,
    scatters: np.ndarray,
    index: np.ndarray,
    new_counts: np.ndarray,
    new_means: np.ndarray,
    new_scatters: np.ndarray,
) -> None:
    """Add more pixels to the boxes at `index` (Chan, Golub and LeVeque's update)."""
    for k, b in enumerate(index):
        share, old, new = new_counts[k] / (counts[b] + new_counts[k]), means[b], new_means[k]
        for i in range(len(old)):
            for j in range(len(old)):
                between = (new[i] - old[i]) * (new[j] - old[j]) * (counts[b] * share)
                scatters[b, i, j] += new_scatters[k, i, j] + between
        for i in range(len(old)):
            old[i] += share * (new[i] - old[i])
        counts[b] += new_counts[k]
