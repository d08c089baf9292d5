"""Training patches from positive crops, with shifted and zoomed copies."""

from collections.abc import Sequence

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.pyramid import shrunk
from rcov.kernels.resample import resize
from rcov.training.degradation import maybe_degraded
from rcov.training.settings import Augmentation


def positive_patches(
    crops: Sequence[np.ndarray], layout: Layout, settings: Augmentation, seed: int
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    patches = [layout.centred_patch(maybe_degraded(c, settings.degraded, rng)) for c in crops]
    for crop in [*crops] * settings.copies:
        zoomed = resize(crop, shrunk(crop.shape, settings.zoom ** rng.uniform(-1, 1)))
        centred = np.subtract(zoomed.shape[1:], layout.window) / 2
        top, left = np.rint(centred + rng.uniform(-1, 1, 2) * settings.shift).astype(int)
        patches.append(layout.patch(maybe_degraded(zoomed, settings.degraded, rng), top, left))
    return np.array(patches)


def decoy_patches(
    crops: Sequence[np.ndarray],
    layout: Layout,
    count: int,
    degraded: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Negatives that backgrounds never offer: the object too large, too small, or off centre."""
    patches = np.empty((count, *layout.patch_shape), np.uint8)
    window = np.array(layout.window)
    for patch in patches:
        crop, kind = crops[int(rng.integers(len(crops)))], int(rng.integers(3))
        zoom = rng.uniform(*((1.45, 2.0), (0.55, 0.72), (0.75, 1.3))[kind])
        shift = rng.uniform(-1, 1, 2) * abs(zoom - 1) / 2 * (1, 0.6)  # in windows
        if kind == 2:
            shift[1] = rng.choice([-1, 1]) * rng.uniform(0.2, 0.27)
        zoomed = maybe_degraded(resize(crop, shrunk(crop.shape, 1 / zoom)), degraded, rng)
        corner = np.rint((zoomed.shape[1:] - window) / 2 + shift * window).astype(int)
        room = int(max(*-corner, *(corner + window - zoomed.shape[1:]), 0))
        wider = np.pad(zoomed, ((0, 0), (room, room), (room, room)), "reflect")
        patch[:] = layout.patch(wider, *(corner + room))
    return patches


def softened_patches(
    crops: Sequence[np.ndarray], layout: Layout, degraded: float, rng: np.random.Generator
) -> np.ndarray:
    """Positives as blurred as the enlarged decoys, which could otherwise be told by blur alone."""
    reduced = (resize(crop, shrunk(crop.shape, rng.uniform(1.2, 1.8))) for crop in crops)
    blurred = (resize(small, crop.shape[1:]) for small, crop in zip(reduced, crops))
    return np.array([layout.centred_patch(maybe_degraded(each, degraded, rng)) for each in blurred])
