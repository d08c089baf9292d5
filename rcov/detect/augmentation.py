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
