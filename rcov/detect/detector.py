"""The detector that users load."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from rcov.descriptors.images import to_grey
from rcov.detect import modelfile
from rcov.detect.grouping import NOTHING, Detections, greedy, mean_shift, vote
from rcov.detect.scan import Classifier, Grid, scan, score_patches
from rcov.detect.search import Box, Search, accepted_windows, check_stride
from rcov.errors import InputError

SHIPPED = Path(__file__).parent / "models"


@dataclass(frozen=True, eq=False)
class Detector:
    """A sliding-window detector. A higher score is more like the object, and above 0 is accepted.

    An image is a path, a Pillow image, or an array: grey, RGB or RGBA; 8-bit, 16-bit or float.
    """

    classifier: Classifier = field(repr=False)
    object_box: Box  # where the object lies in the window
    search: Search = field(default_factory=Search)
    description: str = ""

    @classmethod
    def load(cls, model: str | Path = "fast") -> "Detector":
        """Open "paper", "fast", "accurate", or the path of a model file."""
        names = sorted(path.stem for path in SHIPPED.glob("*.npz"))
        if model in names:
            return cls(*modelfile.read(SHIPPED / f"{model}.npz"))
        if not Path(model).is_file():
            raise InputError(
                f"{model}: no such model file; the built-in models are {', '.join(names)}"
            )
        return cls(*modelfile.read(Path(model)))

    def save(self, path: str | Path) -> None:
        modelfile.write(Path(path), self.classifier, self.object_box, self.search, self.description)

    @property
    def window(self) -> tuple[int, int]:
        """The height and width of the window."""
        return self.classifier.layout.height, self.classifier.layout.width

    def score_windows(self, crops: Any) -> np.ndarray:
        """The score of each crop's centred window. `crops` is (n, h, w), or a list of images."""
        if isinstance(crops, np.ndarray) and crops.ndim < 3:
            raise InputError(f"crops must have shape (n, h, w), not {crops.shape}")
        patches = [self.classifier.layout.centred_patch(to_grey(crop)) for crop in crops]
        return score_patches(self.classifier, np.array(patches))

    def score_map(self, image: Any, stride: int = 8) -> np.ndarray:
        """Entry [i, j] scores the window whose top left corner is (i * stride, j * stride)."""
        check_stride(stride)
        grey = to_grey(image)
        return scan(
            self.classifier, grey, Grid.over(grey.shape, self.classifier.layout, stride)
        ).scores

    def searching(self, **options: Any) -> Search:
        """The model's own search, with every option that is not None."""
        return replace(self.search, **{k: v for k, v in options.items() if v is not None})

    def detect(
        self,
        image: Any,
        stride: int | None = None,
        scale_step: float | None = None,
        min_height: float | None = None,
        threshold: float | None = None,
        **options: Any,
    ) -> Detections:
        """Boxes (x1, y1, x2, y2), tight on each object, and their scores, best first.

        None means the model's own default. `threshold=-inf` keeps all that the cascade passes.
        The options are the other fields of `Search`: max_height, padding, strategy, grouping
        and overlap.
        """
        search = self.searching(
            stride=stride,
            scale_step=scale_step,
            min_height=min_height,
            threshold=threshold,
            **options,
        )
        grey = to_grey(image)
        # An image smaller than the window is passed over, unless the caller asks for small objects.
        smallest = np.multiply(self.window, min((min_height or np.inf) / self.object_size[1], 1))
        if np.less(grey.shape, smallest).any():
            return NOTHING
        found = accepted_windows(self.classifier, self.object_box, grey, search)
        if search.grouping == "mean-shift":
            across, down = 0.1 * np.divide(self.window[::-1], self.object_size)
            found = mean_shift(found, search.overlap, (across, down))
        elif search.grouping == "none":
            found = found.best_first()
        else:
            found = (greedy if search.grouping == "greedy" else vote)(found, search.overlap)
        boxes = found.boxes.clip(0, grey.shape[::-1] * 2)
        textured = [_has_contrast(grey[y1:y2, x1:x2]) for x1, y1, x2, y2 in boxes.astype(int)]
        return Detections(boxes, found.scores).take(np.array(textured, bool))

    @property
    def object_size(self) -> tuple[float, float]:
        """The width and height of the object in the window."""
        left, top, right, bottom = self.object_box
        return right - left, bottom - top


def _has_contrast(pixels: np.ndarray) -> bool:
    """A flat area has no covariance to speak of, so whatever a model says of it is chance."""
    return pixels.size > 0 and bool((pixels != pixels[0, 0]).any())
