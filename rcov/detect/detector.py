"""The detector that users load: scan, then each further step, then group."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from rcov.descriptors.images import to_planes
from rcov.detect import modelfile
from rcov.detect.cascade import Cascade
from rcov.detect.explanation import Explanation, PaperLearner, paper_learners
from rcov.detect.grouping import NOTHING, Detections, Found, grouped
from rcov.detect.pyramid import reduced
from rcov.detect.scan import Classifier, Grid, scan, score_patches
from rcov.detect.search import Box, Candidates, Quarry, accepted_windows
from rcov.detect.settings import Search
from rcov.detect.steps import Refiner, supported
from rcov.errors import InputError
from rcov.files import write_bytes

SHIPPED = Path(__file__).parent / "models"


class Step(Protocol):
    """What comes between the scan and the grouping, such as rescoring or refining boxes.

    It is a dataclass among `modelfile.KINDS`, and has its own arrays in the model file.
    """

    def __call__(self, candidates: Candidates, image: np.ndarray) -> Candidates: ...


@dataclass(frozen=True, eq=False)
class Detector:
    """A sliding-window detector. A higher score is more like the object, and above 0 is accepted.

    An image is a path, a Pillow image, or an array: grey, RGB or RGBA; 8-bit, 16-bit or float.
    """

    classifier: Classifier = field(repr=False)
    object_box: Box  # where the object lies in the window
    search: Search = field(default_factory=Search)
    description: str = ""
    border: int = 0  # how far past an image's edge its negatives reached; no search goes further
    steps: tuple[Step, ...] = ()
    name: str = "object"  # of its class
    others: tuple["Detector", ...] = ()  # for further classes, with the same window and features
    validation: dict[str, Any] = field(default_factory=dict, repr=False)  # on held-out photos

    @classmethod
    def load(cls, model: str | Path = "fast") -> "Detector":
        """Open "paper", "fast", "accurate", or the path of a model file."""
        names = sorted(path.stem for path in SHIPPED.glob("*.npz"))
        if not (path := SHIPPED / f"{model}.npz" if model in names else Path(model)).is_file():
            raise InputError(
                f"{model}: no such model file; the built-in models are {', '.join(names)}"
            )
        with modelfile.opened(path) as archive:
            first = cls._stored(archive, archive.header)
            others = enumerate(archive.header.get("others", ()))
            whole = replace(
                first, others=tuple(cls._stored(archive, h, f"class{k}.") for k, h in others)
            )
            if len({each.classifier.layout for each in whole.members}) > 1:
                raise ValueError("its classes have different windows")
            return whole

    @classmethod
    def _stored(cls, archive: modelfile.Archive, header: Any, prefix: str = "") -> "Detector":
        left, top, right, bottom = map(float, header["object_box"])
        if not (0 <= left < right <= 512 and 0 <= top < bottom <= 512):
            raise ValueError("its object box is outside the window")
        steps = enumerate(header["steps"])
        return cls(
            archive.get(header["kind"], header["classifier"], prefix),
            (left, top, right, bottom),
            Search(**header["search"]),
            str(header["description"]),
            Search(padding=header["border"]).padding or 0,
            tuple(archive.get(kind, values, f"{prefix}step{k}.") for k, (kind, values) in steps),
            name=str(header.get("name", cls.name)),
            validation=dict(header.get("validation", {})),
        )

    def _put(self, archive: modelfile.Archive, prefix: str = "") -> dict[str, Any]:
        names = ("object_box", "search", "description", "border", "name", "validation")
        kind, values = archive.put(self.classifier, prefix)
        steps = [archive.put(step, f"{prefix}step{k}.") for k, step in enumerate(self.steps)]
        own = {name: getattr(self, name) for name in names}
        return {"kind": kind, "classifier": values, "steps": steps} | own

    def to_bytes(self) -> bytes:
        archive = modelfile.Archive({"version": modelfile.VERSION}, {})
        others = [each._put(archive, f"class{k}.") for k, each in enumerate(self.others)]
        archive.header.update(self._put(archive), others=others)
        return archive.to_bytes()

    def save(self, path: str | Path) -> None:
        write_bytes(Path(path), self.to_bytes())

    @property
    def members(self) -> list["Detector"]:
        return [self, *self.others]

    @property
    def classes(self) -> list[str]:
        return [each.name for each in self.members]

    def only(self, name: str) -> "Detector":
        """The detector of one class."""
        if name not in self.classes:
            raise InputError(f"the model has no class {name!r}, but {', '.join(self.classes)}")
        return replace(self.members[self.classes.index(name)], others=())

    @property
    def window(self) -> tuple[int, int]:
        """The height and width of the window."""
        return self.classifier.layout.window

    @property
    def object_size(self) -> tuple[float, float]:
        """The width and height of the object in the window."""
        left, top, right, bottom = self.object_box
        return right - left, bottom - top

    @property
    def aspect(self) -> float:
        """The width over the height of all its boxes, or 0 if each is fitted to its object."""
        is_fitted = any(isinstance(step, Refiner) for step in self.steps)
        return 0.0 if is_fitted else float(np.divide(*self.object_size))

    def _planes(self, image: Any) -> np.ndarray:
        return to_planes(image, self.classifier.layout.colour)

    def score_windows(self, crops: Any) -> np.ndarray:
        """The score of each crop's centred window. `crops` is (n, h, w), or a list of images."""
        if isinstance(crops, np.ndarray) and crops.ndim < 3:
            raise InputError(f"crops must have shape (n, h, w), not {crops.shape}")
        patches = [self.classifier.layout.centred_patch(self._planes(crop)) for crop in crops]
        return score_patches(self.classifier, np.array(patches))

    def score_map(self, image: Any, stride: int = 8) -> np.ndarray:
        """Entry [i, j] scores the window whose top left corner is (i * stride, j * stride)."""
        planes = self._planes(image)
        grid = Grid.over(planes.shape, self.window, Search(stride=stride).stride)
        return scan(self.classifier, planes, grid).scores

    @property
    def _cascade(self) -> Cascade:
        if not isinstance(self.classifier, Cascade):
            raise InputError("only a cascade has levels and learners")
        return self.classifier

    @cached_property
    def learners(self) -> list[PaperLearner]:
        """Each subwindow, base point and function of eq. 27."""
        return paper_learners(self._cascade)

    @property
    def thresholds(self) -> np.ndarray:
        """Of each level: eq. 27's tau."""
        return self._cascade.thresholds

    @property
    def jitter(self) -> float:
        """What is added to the diagonal of each normalised covariance."""
        return self._cascade.encoding.jitter

    def explain(self, crop: Any) -> Explanation:
        """Each level's margin and each learner's contribution, for the crop's centred window."""
        patch = self.classifier.layout.centred_patch(self._planes(crop))
        return Explanation.of(
            self._cascade, patch, float(score_patches(self._cascade, patch[None])[0])
        )

    def searching(self, **options: Any) -> Search:
        """The model's own search, with every option that is not None."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("min_height", 0) > (self.search.max_height or np.inf):
            given.setdefault("max_height", None)  # the model's own would contradict it
        search = replace(self.search, **given) if given else self.search
        is_within = search.padding is not None and search.padding <= self.border
        return search if is_within else replace(search, padding=self.border)

    def detect(
        self,
        image: Any,
        stride: int | None = None,
        scale_step: float | None = None,
        min_height: float | None = None,
        threshold: float | None = None,
        **options: Any,
    ) -> Found:
        """Boxes (x1, y1, x2, y2), tight on each object, and their scores, best first.

        The options are the fields of `Search`. None means the model's own default.
        `threshold=-inf` keeps all that the cascade passes.
        """
        options.update(
            stride=stride, scale_step=scale_step, min_height=min_height, threshold=threshold
        )
        quarries, whole = [each.quarry(**options) for each in self.members], self._planes(image)
        # An image smaller than the window is passed over, unless the caller asks for small objects.
        first = min(quarry.scales[0] for quarry in quarries)
        if np.less(whole.shape[1:], np.multiply(self.window, min(first, 1))).any():
            return Found.of([self.name], [NOTHING])
        planes, ratios = reduced(whole, first)
        candidates = accepted_windows(
            [q._replace(search=q.search.shrunk(ratios[1])) for q in quarries], planes
        )
        parts = (
            m.finish(c, planes, q.search) for m, c, q in zip(self.members, candidates, quarries)
        )
        limits = whole.shape[:0:-1] * 2
        scaled = [Detections((boxes * ratios).clip(0, limits), scores) for boxes, scores in parts]
        return Found.of(self.classes, scaled)

    def quarry(self, **options: Any) -> Quarry:
        """A further step sees all that the cascade passes, and the threshold is for its scores."""
        search = self.searching(**options)
        least = 0 if self.steps or search.grouping == "support" else max(search.threshold, 0)
        return Quarry(self.classifier, self.object_box, search, least)

    def finish(self, candidates: Candidates, planes: np.ndarray, search: Search) -> Detections:
        """All that follows the scan, for its own class."""
        for step in self.steps:
            candidates = step(candidates, planes)
        if search.grouping == "support":
            candidates = supported(candidates, search.nested)
        found = Detections(candidates.boxes, candidates.scores)
        across, down = 0.1 * np.divide(self.window[::-1], self.object_size)  # Fig. 9's bandwidth
        found = grouped(found.take(found.scores > search.threshold), search, (across, down))
        boxes = found.boxes.clip(0, planes.shape[:0:-1] * 2)
        textured = [_has_contrast(planes[:, y1:y2, x1:x2]) for x1, y1, x2, y2 in boxes.astype(int)]
        return Detections(boxes, found.scores).take(np.array(textured, bool))


def _has_contrast(planes: np.ndarray) -> bool:
    """A flat area has no covariance to speak of, so whatever a model says of it is chance."""
    return planes.size > 0 and bool((planes != planes[:, :1, :1]).any())
