"""Slow, obvious float64 references, and random inputs."""

import numpy as np
import scipy.linalg
from scipy.ndimage import correlate1d


def random_spd(rng, n, d, spread=2.0):
    q = np.linalg.qr(rng.normal(size=(n, d, d)))[0]
    x = (q * np.exp(rng.uniform(-spread, spread, (n, 1, d)))) @ q.mT
    return (x + x.mT) / 2


def function(x, f):
    values, vectors = np.linalg.eigh(x)
    return (vectors * f(values)[..., None, :]) @ vectors.mT


def upper(x, off_diagonal=1.0):
    i, j = np.triu_indices(x.shape[-1])
    return x[..., i, j] * np.where(i == j, 1, off_diagonal)


def full(entries):
    i, j = np.triu_indices(8)
    x = np.empty((*entries.shape[:-1], 8, 8))
    x[..., i, j] = x[..., j, i] = entries
    return x


def distance(a, b):
    return np.linalg.norm(np.log(scipy.linalg.eigvalsh(a, b)))


def derivatives(image, taps):
    return (correlate1d(image.astype(float), taps, axis, mode="nearest") for axis in (1, 0))


def features(image):
    """Eq. 25."""
    ix, iy = map(abs, derivatives(image, [-1, 0, 1]))
    ixx, iyy = map(abs, derivatives(image, [-1, 2, -1]))
    y, x = np.indices(image.shape)
    return np.dstack([x, y, ix, iy, np.hypot(ix, iy), ixx, iyy, np.arctan2(ix, iy)])


def covariance(planes):
    return np.cov(planes.reshape(-1, planes.shape[-1]).T)


def normalised_covariance(patch, box, jitter):
    """Eq. 26, for a patch with a border of one pixel."""
    top, left, bottom, right = box
    planes = features(patch)[1:-1, 1:-1]
    deviations = np.sqrt(covariance(planes).diagonal() + 1e-12)
    return covariance(planes[top:bottom, left:right] / deviations) + jitter * np.eye(8)


def hog(patch, ys, xs):
    ix, iy = (each[1:-1, 1:-1] for each in derivatives(patch, [-1, 0, 1]))
    position, length = np.arctan2(iy, ix) % np.pi * 9 / np.pi, np.hypot(ix, iy)
    histograms = np.zeros((2, 2, 9))
    for y in range(ys[0], ys[2]):
        for x in range(xs[0], xs[2]):
            low, share = divmod(position[y, x], 1)
            cell = histograms[int(y >= ys[1]), int(x >= xs[1])]
            cell[int(low) % 9] += length[y, x] * (1 - share)
            cell[int(low + 1) % 9] += length[y, x] * share
    return histograms.ravel() / (np.linalg.norm(histograms) + 1e-9)


def stage_margins(cascade, patch):
    """Eq. 27 for every level of a covariance cascade."""
    outputs = []
    for row, whitener, g in zip(cascade.subwindows, cascade.whiteners, cascade.functions):
        matrix = normalised_covariance(patch, row[1:] * cascade.layout.cell, cascade.jitter)
        vector = upper(function(whitener @ matrix @ whitener.T, np.log), 2**0.5)
        outputs.append(g[0] * (g[3] + g[4:] @ vector))
    starts = np.cumsum(cascade.stage_sizes) - cascade.stage_sizes
    return np.add.reduceat(outputs, starts) - cascade.thresholds


def greedy(boxes, overlap):
    kept = []
    for i, a in enumerate(boxes):
        for b in boxes[kept]:
            shared = (np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])).clip(0).prod()
            if shared > overlap * min((a[2:] - a[:2]).prod(), (b[2:] - b[:2]).prod()):
                break
        else:
            kept.append(i)
    return kept
