"""A parameter that names one of several things."""

from collections.abc import Callable
from typing import Any

from rcov.descriptors.charts import CHARTS


def choose(options: dict[str, Any], name: Any, parameter: str) -> Any:
    if name not in options:
        raise ValueError(f"{parameter} must be one of {', '.join(options)}, not {name!r}")
    return options[name]


def choose_chart(chart: Any) -> Callable[..., Any]:
    """From a chart's function, or the name of a built-in one."""
    return chart if callable(chart) else choose(CHARTS, chart, "chart")
