"""What a recipe can say: what an experiment trains, on what, and how it is measured."""

import json
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from inspect import isclass
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import Field, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from rcov.datasets.custom import Custom
from rcov.descriptors.charts import CHARTS
from rcov.detect.settings import Search
from rcov.errors import InputError
from rcov.training.settings import (
    Count,
    Fraction,
    KernelTraining,
    ScaleStep,
    Settings,
    Training,
    Tuning,
)

Name = Annotated[str, Field(pattern=r"^\w[\w. -]*$", max_length=100)]
Model = TypeVar("Model", bound=Settings)


def _check_methods(methods: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [method for method in methods if method not in known]:
        raise ValueError(f"unknown method {unknown[0]!r}; there are {', '.join(known)}")


class Common(Settings):
    name: Name
    description: str = ""
    seed: int = Field(0, ge=0)
    methods: tuple[Name, ...] = Field(min_length=1)


class Evaluation(Settings):
    stride: Count = 8
    scale_step: ScaleStep = 1.2
    fppw: tuple[Fraction, ...] = Field((1e-3, 1e-4, 1e-5), min_length=1)
    zooms: tuple[Annotated[float, Field(gt=1, le=4)], ...] = ()


class Quoted(Settings):
    """A figure from the paper: a miss rate at an FPPW, or the FPPW after a level."""

    label: str
    fppw: Fraction
    miss_rate: Fraction | None = None
    level: Count | None = None


class WindowRecipe(Common, Training):
    dataset: Literal[
        "inria", "inria-tud", "inria-18x36", "daimler", "daimler-backgrounds", "synthetic", "custom"
    ]
    validation: bool = False
    synthetic_people: int = Field(800, ge=20, le=20_000)
    custom: Custom | None = None
    tuning: Tuning | None = None
    chart: str | None = None
    evaluation: Evaluation = Evaluation()
    search: Search = Search()
    mkl: KernelTraining = KernelTraining()
    variants: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    quoted: tuple[Quoted, ...] = ()
    claims: bool = False
    resume: str | None = None

    @property
    def known_methods(self) -> list[str]:
        return [*CHARTS, "hog", "mkl", "opencv-hog", *self.variants]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_methods(self.methods, self.known_methods)
        if self.validation and not self.dataset.startswith("inria"):
            raise ValueError("only INRIA has a validation split")
        if (self.dataset == "custom") != (self.custom is not None):
            raise ValueError('dataset = "custom" and a [custom] table go together')
        return self

    def for_method(self, method: str) -> "WindowRecipe":
        """The recipe of one method, with its variant applied."""
        values = merged(self.model_dump(), self.variants.get(method, {}))
        chart = values["chart"] or (method if method in (*CHARTS, "hog") else "mean-tangent")
        if chart == "hog":  # a histogram is a vector already
            chart, values["descriptor"]["features"] = "flattened", ["hog"]
        own: dict[str, Any] = {
            "chart": chart,
            "methods": [method],
            "variants": {method: {}},
            "quoted": [],
        }
        return validated(WindowRecipe, values | own, self.name)


class SetRecipe(Common):
    dataset: Literal["eth80", "virus", "kth-tips", "folder"]
    features: tuple[str, ...] = Field(("subspace", "covariance"), min_length=1)
    splits: int = Field(100, ge=2, le=10_000)
    train_sets: Count = 5
    test_sets: Count = 5
    image_size: int = Field(20, ge=2, le=64)
    equalise: bool = False
    unit_trace: bool = True
    validation: bool = False
    subspace_size: Count = 10
    C: float = Field(100.0, gt=0)
    lam: float = Field(10.0, ge=0)
    lambda_sweep: tuple[Annotated[float, Field(ge=0)], ...] = ()
    quoted: dict[str, dict[str, Fraction]] = Field(default_factory=dict)

    @property
    def known_methods(self) -> list[str]:
        from rcov.learn.set_methods import METHODS  # window recipes do without scikit-learn

        return list(METHODS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        from rcov.runner.set_features import descriptors_of

        _check_methods(self.methods, self.known_methods)
        for features in self.features:
            descriptors_of(features)
        return self


def _estimators() -> list[str]:
    from rcov.learn.matrix_methods import ESTIMATORS

    return list(ESTIMATORS)


class MatrixRecipe(Common):
    dataset: Literal["matrices"]
    file: str = "matrices.npz"
    within: str | None = None
    folds: int = Field(5, ge=2, le=1000)
    variants: dict[Name, dict[str, Any]] = Field(default_factory=dict)

    @property
    def known_methods(self) -> list[str]:
        return list(dict.fromkeys([*_estimators(), *self.variants]))

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_methods(self.methods, self.known_methods)
        if any(str(self.estimator(method)[0]) not in _estimators() for method in self.variants):
            raise ValueError(f"each variant needs an estimator: one of {', '.join(_estimators())}")
        return self

    def estimator(self, method: str) -> tuple[str, dict[str, Any]]:
        """Its name and its parameters."""
        parameters = dict(self.variants.get(method, {}))
        return parameters.pop("estimator", method), parameters


Recipe = WindowRecipe | SetRecipe | MatrixRecipe


def validated(model: type[Model], values: dict[str, Any], source: str) -> Model:
    try:  # as strict JSON, so that true is not taken for 1, while lists still serve as tuples
        return model.model_validate_json(json.dumps(values, default=str), strict=True)
    except ValidationError as error:
        problems = []
        for each in error.errors():
            key = ".".join(map(str, each["loc"]))
            message = each["msg"].removeprefix("Value error, ")
            unknown = each["type"] in ("extra_forbidden", "unexpected_keyword_argument")
            problems.append(f"unknown key {key}" if unknown else f"{key}: {message}".lstrip(": "))
        raise InputError(f"{source}: {'; '.join(problems)}") from None


def parse(values: dict[str, Any], source: str) -> Recipe:
    kinds: dict[str, Any] = {
        name: kind
        for kind in get_args(Recipe)
        for name in get_args(kind.model_fields["dataset"].annotation)
    }
    if str(values.get("dataset")) not in kinds:
        raise InputError(f"{source}: dataset must be one of {', '.join(kinds)}")
    return validated(kinds[values["dataset"]], values, source)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    both = deepcopy(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        both[key] = merged(base[key], value) if nested else value
    return both


@cache
def defaults_of(model: Any) -> dict[str, Any]:
    """By dotted key, for tables that are left out by default too."""
    found: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        if table := next((k for k in kinds if isclass(k) and issubclass(k, Settings)), None):
            found.update(flattened({name: defaults_of(table)}))
        elif not field.is_required():
            found[name] = to_jsonable_python(field.get_default(call_default_factory=True))
    return found
