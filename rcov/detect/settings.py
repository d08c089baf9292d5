"""The options of a search. `detect`, recipes, the command line and the manual all read this."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any, ClassVar, Literal, get_args

from rcov.errors import InputError


def _option(default: Any, meaning: str, rule: str = "", valid: Callable[..., Any] = bool) -> Any:
    return field(default=default, metadata={"meaning": meaning, "rule": rule, "valid": valid})


def _whole(low: int, high: int) -> tuple[str, Callable[[Any], bool]]:
    rule = f"a whole number from {low} to {high}"
    return rule, lambda value: isinstance(value, Integral) and low <= int(value) <= high


@dataclass(frozen=True)
class Search:
    """How a photo is searched. A model file holds the model's own defaults."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    stride: int = _option(4, "Pixels between windows", *_whole(1, 512))
    scale_step: float = _option(
        1.1, "The ratio between scales", "1.01 or more", lambda step: 1.01 <= step < math.inf
    )
    min_height: float | None = _option(
        None,
        "Of the object, in pixels. Under its height in the window, the image is enlarged",
        "positive",
        lambda height: 0 < height < math.inf,
    )
    max_height: float | None = _option(
        None, "Of the object, in pixels", "positive", lambda height: height > 0
    )
    threshold: float = _option(
        0.0,
        "The least score. 0 or -inf keeps all that the cascade passes",
        "a number",
        lambda score: not math.isnan(score),
    )
    padding: int | None = _option(
        None,
        "How far windows reach past the border, where edge pixels repeat. "
        "It stops where the model's negatives did",
        *_whole(0, 256),
    )
    strategy: Literal["image", "window"] = _option(
        "image", "Scale the image; or scale the window up to 2x, and halve the image each octave"
    )
    ranking: Literal["least", "mean"] = _option(
        "least", "Which margin over a cascade's levels is the score of an accepted window"
    )
    grouping: Literal["greedy", "vote", "support", "mean-shift", "none"] = _option(
        "greedy",
        "Greedy suppression; that with a vote among similar boxes; that with scores from "
        "neighbouring windows too; Fig. 9's modes; or none",
    )
    nested: float = _option(
        0.3,
        "With `support`, the share of a smaller box's score that goes to a box around it",
        "from 0 to 1",
        lambda share: 0 <= share <= 1,
    )
    overlap: float = _option(
        0.65,
        "A box that shares more than this part of the smaller area with a better one is dropped",
        "from 0 to 1",
        lambda share: 0 <= share <= 1,
    )

    def shrunk(self, ratio: float) -> "Search":
        """For a smaller copy of the image."""
        low, high = (each and each / ratio for each in (self.min_height, self.max_height))
        return self if ratio == 1 else replace(self, min_height=low, max_height=high)

    def __post_init__(self) -> None:
        for option in fields(self):
            value, rule = getattr(self, option.name), option.metadata["rule"]
            if value is None and option.default is None:
                continue
            if not (option.metadata["valid"](value) if rule else value in get_args(option.type)):
                rule = rule or f"one of {', '.join(get_args(option.type))}"
                raise InputError(f"{option.name} must be {rule}, not {value!r}")
        if (self.max_height or math.inf) < (self.min_height or 0):
            raise InputError(f"max_height must be min_height or more, not {self.max_height!r}")
