"""A parameter that names one of several things."""

from typing import Any


def choose(options: dict[str, Any], name: Any, parameter: str) -> Any:
    if name not in options:
        raise ValueError(f"{parameter} must be one of {', '.join(options)}, not {name!r}")
    return options[name]
