"""Training patches from positive crops, with shifted and zoomed copies."""

from collections.abc import Sequence

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.pyramid import resize, shrunk
from rcov.detect.settings import Augmentation


def positive_patches(
    crops: Sequence[np.ndarray], layout: Layout, settings: Augmentation, seed: int
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    patches = [layout.centred_patch(crop) for crop in crops]
    for crop in [*crops] * settings.copies:
        zoomed = resize(crop, shrunk(crop.shape, settings.zoom ** rng.uniform(-1, 1)))
        centred = np.subtract(zoomed.shape, (layout.height, layout.width)) / 2
        top, left = np.rint(centred + rng.uniform(-1, 1, 2) * settings.shift).astype(int)
        patches.append(layout.patch(zoomed, top, left))
    return np.array(patches)


def decoy_patches(
    crops: Sequence[np.ndarray], layout: Layout, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Negatives that backgrounds never offer: a part of the object, or the object off centre."""
    patches = np.empty((count, layout.height + 2, layout.width + 2), np.uint8)
    window = np.array([layout.height, layout.width])
    for patch in patches:
        crop, is_part = crops[int(rng.integers(len(crops)))], rng.random() < 0.5
        zoom = rng.uniform(1.5, 2.0) if is_part else rng.uniform(0.95, 1.3)
        zoomed = resize(crop, shrunk(crop.shape, 1 / zoom))
        if is_part:
            shift = rng.uniform(-1, 1, 2) * window * (zoom - 1) / 2 * (1, 0.5)
        else:
            shift = window * (
                rng.uniform(-0.1, 0.1),
                rng.choice([-1, 1]) * rng.uniform(0.2, 0.25) * zoom,
            )
        top, left = np.rint((zoomed.shape - window) / 2 + shift).astype(int)
        patch[:] = layout.patch(zoomed, top, left)
    return patches
