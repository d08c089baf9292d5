"""Section 6's two ways to find a larger object: scale the image down, or the window up."""

from collections.abc import Sequence

import numpy as np

from rcov.detect.cascade import Cascade
from rcov.detect.pyramid import shrunk
from rcov.detect.scan import score_patches
from rcov.kernels.resample import resize


def found_when_enlarged(
    cascade: Cascade, crops: Sequence[np.ndarray], zoom: float
) -> dict[str, float]:
    """For each strategy, the share of the crops that it accepts once they are enlarged."""

    def accepted(model: Cascade, shrink_back: bool) -> float:
        larger = ((resize(crop, shrunk(crop.shape, 1 / zoom)), crop.shape[1:]) for crop in crops)
        images = (resize(image, shape) if shrink_back else image for image, shape in larger)
        patches = np.array([model.layout.centred_patch(image) for image in images])
        return float(np.mean(score_patches(model, patches) > 0))

    return {"image": accepted(cascade, True), "window": accepted(cascade.scaled(zoom), False)}
