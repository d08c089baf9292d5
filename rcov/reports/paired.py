"""Accuracies over splits that all methods share, with their paired differences."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from rcov.reports.records import Record


def accuracies(records: Iterable[Record]) -> dict[tuple[str, str, str], np.ndarray]:
    """Of every split and seed, by features, method and sweep point."""
    splits: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for record in records:
        splits[record.part, record.method, record.sweep] += [s["accuracy"] for s in record.steps]
    return {key: np.array(values) for key, values in splits.items()}


def _error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def summary(scores: np.ndarray, reference: np.ndarray | None, name: str) -> dict[str, Any]:
    """The mean, and under `name` its difference from the reference. Each has a standard error."""
    row = {"accuracy": scores.mean(), "standard_error": _error(scores)}
    if reference is None:
        return row
    return row | {name: (scores - reference).mean(), f"{name}_error": _error(scores - reference)}


def plus_minus(row: dict[Any, Any], name: str) -> str:
    """The accuracy or a difference of a `summary`, in percent."""
    value, sign = row.get(name, np.nan), "+" * (name != "accuracy")
    error = row.get(f"{name}_error" if sign else "standard_error", np.nan)
    return f"{100 * value:{sign}.2f} ± {100 * error:.2f}" if value == value else ""
