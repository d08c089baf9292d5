"""What a recipe can set about training. The defaults are the paper's, where it gives one."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from rcov.detect.settings import Search

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
ScaleStep = Annotated[float, Field(ge=1.01)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Descriptor(Settings):
    cell: Literal[1, 2, 4, 8] = 2
    features: tuple[str, ...] = Field(("paper",), min_length=1, max_length=8)
    colour_features: tuple[str, ...] = ()  # added if the user's own images are in colour
    means: bool = False
    jitter: float = Field(2e-3, ge=2e-5)

    def maps(self, in_colour: bool) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.features + self.colour_features * in_colour))


class Boosting(Settings):
    loss: Literal["logit", "gentle", "ada"] = "logit"
    weak_learner: Literal["linear", "stump", "lda", "svm"] = "linear"
    subwindows: Count = 200
    finalists: Count | None = None
    ridge: float = Field(0.1, ge=1e-5)
    shrinkage: float = Field(1.0, gt=0, le=1)
    weight_floor: float = Field(0.05, ge=1e-12, le=0.25)
    balanced: bool = True
    positive_weight: float = Field(1.0, ge=0.01, le=100)


class Mining(Settings):
    negatives: Count = 10_000
    stride: Count = 4
    first_scale: float = Field(1.0, ge=0.25)
    scale_step: ScaleStep = 1.1
    mirror: bool = True
    border: int | None = Field(None, ge=0, le=256)  # None is as far as the objects' windows reach
    max_overlap: float = Field(0.25, ge=0, lt=1)


class Levels(Settings):
    count: Count = 30
    detection_rate: float = Field(0.998, gt=0, le=1)
    rejection_rate: Fraction = 0.35
    margin: float = Field(0.2, ge=0, lt=1)
    max_learners: Count = 100


class Soft(Settings):
    learners: tuple[Count, ...] = Field((32, 128, 256), min_length=1)
    kept_negatives: Count = 15_000
    floor: float = -2.0
    ramp: Count = 1
    inherited: float = Field(0.0, ge=0, le=1)
    hard: float = -0.5
    decoys: float = Field(0.0, ge=0, le=10)
    lost_positives: float = Field(0.01, ge=0, lt=1)
    enough: Positive | None = None


class Augmentation(Settings):
    copies: int = Field(0, ge=0, le=100)
    shift: float = Field(2.0, ge=0)
    zoom: float = Field(1.05, ge=1, le=2)
    degraded: float = Field(0.0, ge=0, le=1)


class Tuning(Settings):
    """Training on the user's photos that checks and tunes itself."""

    folds: int = Field(3, ge=2, le=20)
    views: Count = 40
    rotation: float = Field(10.0, ge=0, le=180)
    lighting: float = Field(1.6, ge=1, le=4)
    noise: float = Field(6.0, ge=0, le=64)
    positives: Count = 1000
    window: float = Field(40.0, ge=24, le=128)


class KernelTraining(Settings):
    subwindows: int = Field(48, ge=4, le=400, multiple_of=4)
    samples: int = Field(12_000, ge=32)
    mining_passes: int = Field(1, ge=0, le=20)
    stride: Count = 8
    widths: tuple[Positive, ...] = Field((0.25, 0.5, 1.0), min_length=1)
    C: Positive = 10.0
    lam: float = Field(10.0, ge=0)
    jitter: float = Field(2e-3, ge=2e-5)


class Training(Settings):
    descriptor: Descriptor = Descriptor()
    boosting: Boosting = Boosting()
    mining: Mining = Mining()
    levels: Levels = Levels()
    augmentation: Augmentation = Augmentation()
    soft: Soft | None = None

    def at_border(self, border: int) -> Self:
        """With `mining.border`, unless that is set."""
        known = border if self.mining.border is None else self.mining.border
        return self.model_copy(update={"mining": self.mining.model_copy(update={"border": known})})


# What `rcov.train` uses. The `tuned` recipe says the same.
OWN_TRAINING = Training(
    descriptor=Descriptor(
        cell=4, features=("texture", "oriented"), colour_features=("hues",), means=True
    ),
    boosting=Boosting(subwindows=12, shrinkage=0.5, weight_floor=1e-3),
    soft=Soft(lost_positives=0.002, learners=(4, 12, 48), kept_negatives=2000, enough=3),
    mining=Mining(negatives=1200, scale_step=1.25, mirror=False, max_overlap=0.3),
    augmentation=Augmentation(copies=3, zoom=1.07),
)
OWN_SEARCH = Search(scale_step=1.25, grouping="vote", overlap=0.8)
