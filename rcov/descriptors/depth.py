"""Pixels of any depth as 8-bit ones. No file says where white is, so the values must."""

import numpy as np

from rcov.errors import InputError

SAMPLE = 2**18  # the values that are looked at
OUTLIERS = 1e-3  # the share of them that may be hot pixels
EXACT_STEPS = (1 / 255, 1, 257)  # between grey levels, after /255, no change and x257


def _step(values: np.ndarray) -> float:
    """What one grey level is worth, judged from the values above 0 in ascending order.

    If they were once 8-bit they lie on a lattice, and its step undoes the conversion. Otherwise
    the brightest becomes white. Either way, scaling the picture scales the step alike.
    """
    usual = values[: max(int(len(values) * (1 - OUTLIERS)), 1)]
    levels, counts = np.unique(usual, return_counts=True)
    peak = levels[-1]

    def misfits(steps: np.ndarray) -> np.ndarray:
        """In steps: 0.25 is chance."""
        return abs(levels / steps - np.rint(levels / steps)) @ counts / len(usual)

    for step in EXACT_STEPS:
        if 0.5 < peak / step < 255.5 and misfits(np.array(step)) < 0.03:  # float16 is this far off
            return step
    if 16 <= len(levels) < 256:  # fewer would fit many lattices
        greys = np.rint(levels / peak * np.arange(len(levels), 256)[:, None])
        steps = (greys @ levels / (greys**2).sum(1))[:, None]  # for each grey level of the peak
        errors = misfits(steps) + 1e-4 * np.arange(len(steps))  # of equals, the coarsest
        if errors.min() < 0.15:
            return steps[errors.argmin(), 0]
    return peak / 255


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Pixels as uint8. Black is 0."""
    if pixels.dtype == np.uint8:
        return np.require(pixels, requirements=("C", "W"))
    if pixels.dtype.kind not in "buif":
        raise InputError(f"pixels must be real numbers, not {pixels.dtype}")
    if pixels.dtype.kind == "b" or not pixels.size:
        return (pixels != 0) * np.uint8(255)
    low, high = float(pixels.min()), float(pixels.max())
    every = int(np.ceil((pixels.size / SAMPLE) ** 0.5))
    values = np.sort(pixels[::every, ::every], axis=None).astype(np.float64)
    darkest = values[int(len(values) * OUTLIERS)]
    if not np.isfinite([low, high]).all() or darkest < -0.25 * max(high, 0):
        raise InputError(f"pixels run from {low} to {high}: they must be finite, with black at 0")
    step = _step(values[values > 0] if values[-1] > 0 else np.array([high if high > 0 else 1.0]))
    out = np.empty(pixels.shape, np.uint8)
    for start in range(0, len(pixels), 64):
        scaled = pixels[start : start + 64].astype(np.float64) / step
        out[start : start + 64] = np.rint(scaled).clip(0, 255)
    return out
