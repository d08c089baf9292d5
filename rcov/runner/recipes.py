"""Recipes: TOML files that say what an experiment trains, on what, and how it is measured."""

import json
import re
import tomllib
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, ValidationError, model_validator

from rcov.datasets.custom import Custom
from rcov.detect.settings import Count, Fraction, KernelTraining, ScaleStep, Settings, Training
from rcov.errors import InputError
from rcov.learn.charts import CHARTS

_PACKAGE = Path(__file__).parents[1]
# A wheel has the recipes inside the package, and a checkout has them beside it.
SHIPPED = next(p for p in (_PACKAGE / "experiments", _PACKAGE.parent / "experiments") if p.is_dir())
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


class Quoted(Settings):
    """A figure from the paper: a miss rate at an FPPW, or the FPPW after a level."""

    label: str
    fppw: Fraction
    miss_rate: Fraction | None = None
    level: Count | None = None


class SearchDefaults(Settings):
    stride: int = Field(4, ge=1, le=512)
    scale_step: ScaleStep = 1.1
    padding: int = Field(16, ge=0, le=256)
    threshold: float = 0.0
    grouping: Literal["greedy", "vote", "mean-shift"] = "greedy"
    overlap: float = Field(0.65, ge=0, le=1)


class WindowRecipe(Common, Training):
    dataset: Literal[
        "inria", "inria-18x36", "daimler", "daimler-backgrounds", "synthetic", "custom"
    ]
    validation: bool = False
    synthetic_people: int = Field(800, ge=20, le=20_000)
    custom: Custom | None = None
    chart: str | None = None
    evaluation: Evaluation = Evaluation()
    search: SearchDefaults = SearchDefaults()
    mkl: KernelTraining = KernelTraining()
    variants: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    quoted: tuple[Quoted, ...] = ()

    @property
    def known_methods(self) -> list[str]:
        return [*CHARTS, "mkl", "opencv-hog", *self.variants]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_methods(self.methods, self.known_methods)
        _check_methods([self.chart] if self.chart else [], list(CHARTS))
        if self.validation and not self.dataset.startswith("inria"):
            raise ValueError("only INRIA has a validation split")
        if (self.dataset == "custom") != (self.custom is not None):
            raise ValueError('dataset = "custom" and a [custom] table go together')
        return self

    def for_method(self, method: str) -> "WindowRecipe":
        """The recipe of one method, with its variant applied."""
        values = _merged(self.model_dump(), self.variants.get(method, {}))
        chart = values["chart"] or (method if method in CHARTS else "mean-tangent")
        del values["variants"], values["quoted"]
        methods = [method if method in ("mkl", "opencv-hog") else chart]
        return validated(WindowRecipe, values | {"chart": chart, "methods": methods}, self.name)


class SetRecipe(Common):
    dataset: Literal["eth80", "folder"]
    features: tuple[Literal["subspace", "covariance", "hog", "rich"], ...] = Field(
        ("subspace", "covariance"), min_length=1
    )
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
        return ["mkl", "nn", "simple-mkl", "gda", "proj-pls", "cdl-lda", "cdl-pls"]

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_methods(self.methods, self.known_methods)
        return self


Recipe = WindowRecipe | SetRecipe


def validated(model: type[Model], values: dict[str, Any], source: str) -> Model:
    try:  # as strict JSON, so that true is not taken for 1, while lists still serve as tuples
        return model.model_validate_json(json.dumps(values, default=str), strict=True)
    except ValidationError as error:
        problems = []
        for each in error.errors():
            key = ".".join(map(str, each["loc"]))
            message = each["msg"].removeprefix("Value error, ")
            unknown = each["type"] == "extra_forbidden"
            problems.append(f"unknown key {key}" if unknown else f"{key}: {message}".lstrip(": "))
        raise InputError(f"{source}: {'; '.join(problems)}") from None


def parse(values: dict[str, Any], source: str) -> Recipe:
    if values.get("dataset") in ("eth80", "folder"):
        return validated(SetRecipe, values, source)
    return validated(WindowRecipe, values, source)


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = deepcopy(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if nested else value
    return merged


def split_assignment(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"\s*([\w.-]+)\s*=\s*(.+?)\s*", text)):
        raise InputError(f"expected key=value, not {text!r}")
    return match[1], match[2]


def toml_value(text: str) -> Any:
    """A TOML value. A word needs no quotes, nor do the words of a list."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith("[") and text.endswith("]"):
            return [toml_value(part.strip()) for part in text[1:-1].split(",")]
        return text


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    return {key: toml_value(text) for key, text in map(split_assignment, assignments)}


def _nested(key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    return {first: _nested(rest, value) if rest else value}


def with_values(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    """The recipe with new values at dotted keys. They also replace what a variant sets."""
    values = recipe.model_dump()
    for key, value in changes.items():
        values = _merged(values, _nested(key, value))
        for name, variant in getattr(recipe, "variants", {}).items():
            if key in flattened(variant):
                values = _merged(values, {"variants": {name: _nested(key, value)}})
    return parse(values, recipe.name)


def _read(name: str, folder: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    shipped = sorted(path.stem for path in SHIPPED.glob("*.toml"))
    path = SHIPPED / f"{name}.toml" if name in shipped else folder / name
    if not path.is_file():
        raise InputError(f"{name}: no such recipe file; the built-in ones are {', '.join(shipped)}")
    if path.resolve() in seen:
        raise InputError(f"{path}: extends itself")
    try:
        values = {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}") from error
    if "extends" not in values:
        return values
    base = _read(str(values.pop("extends")), path.parent, (*seen, path.resolve()))
    return _merged(base | {"description": ""}, values)


def load_recipe(name: str, assignments: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a file, with `key=value` assignments applied."""
    return with_values(parse(_read(name, Path()), name), assigned(assignments))
