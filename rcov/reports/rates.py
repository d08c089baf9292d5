"""Miss rates with their intervals, and paired differences between methods."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rcov.evaluate.det import FPPW_GRID, Evidence
from rcov.reports.det_figure import Curve
from rcov.reports.records import Record, Results

DRAWS = 1000


def rate_name(fppw: float) -> str:
    return np.format_float_scientific(fppw, trim="-", exp_digits=1)


def rate_column(fppw: float) -> str:
    return f"miss_rate_{rate_name(fppw)}"


def interval(draws: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # a rate that is never reached is all NaN
        return np.where(np.isnan(estimate), np.nan, np.nanpercentile(draws, (2.5, 97.5), axis=0))


def percent(value: float, low: float, high: float, sign: str = "") -> str:
    if np.isnan(value):
        return "not reached"
    return f"{100 * value:{sign}.1f} ({100 * low:{sign}.1f} to {100 * high:{sign}.1f})"


@dataclass(frozen=True)
class Row:
    """One method at one sweep point, over its seeds and folds."""

    label: str
    records: list[Record]
    evidence: list[Evidence]
    targets: tuple[float, ...]

    @cached_property
    def rates(self) -> np.ndarray:
        """The mean miss rate at each target."""
        return np.mean([each.miss_rates(self.targets) for each in self.evidence], 0)

    @cached_property
    def draws(self) -> np.ndarray:
        """(DRAWS, targets): the mean rate with photos and trials resampled, alike in every row."""
        count = len(self.evidence)
        rates = np.array([each.resampled(self.targets, DRAWS) for each in self.evidence])
        chosen = np.random.default_rng(0).integers(count, size=(count, DRAWS))
        return rates[chosen, np.arange(DRAWS)].mean(0)

    @property
    def estimates(self) -> np.ndarray:
        """For each target: the rate, and the two ends of its interval."""
        if not self.evidence:
            return np.empty((0, 3))
        return np.vstack([self.rates, interval(self.draws, self.rates)]).T

    def minus(self, other: "Row") -> np.ndarray:
        """The same for the paired difference."""
        gaps = self.rates - other.rates
        return np.vstack([gaps, interval(self.draws - other.draws, gaps)]).T

    def is_shifted(self, fppw: float) -> bool:
        """Whether the whole cascade passes more than this, so that its thresholds must move."""
        return any(len(e.level_passes) and e.level_points()[0][-1] > fppw for e in self.evidence)

    def mean(self, metric: str) -> float:
        return float(np.mean([record.metrics.get(metric, np.nan) for record in self.records]))

    def curve(self) -> Curve:
        rates = np.array([each.miss_rates(FPPW_GRID) for each in self.evidence])
        return Curve(
            label=self.label,
            is_ours=self.records[0].method != "opencv-hog",
            mean=rates.mean(0),
            low=rates.min(0),
            high=rates.max(0),
            levels=self.evidence[0].level_points() if len(self.evidence) == 1 else None,
        )

    def summary(self) -> dict[str, Any]:
        first = self.records[0]
        row: dict[str, Any] = {"method": first.method}
        row |= {"sweep": first.sweep} if first.sweep else {}
        for column, estimate in zip(map(rate_column, self.targets), self.estimates):
            row |= dict(zip((column, f"{column}_low", f"{column}_high"), estimate))
        names = dict.fromkeys(name for record in self.records for name in record.metrics)
        row |= {name: self.mean(name) for name in names if not name.startswith("miss_rate")}
        return row | {"trials": len(self.records), "data": first.title}


def rows_of(results: Results, targets: tuple[float, ...] = ()) -> list[Row]:
    rows = []
    for label in dict.fromkeys(record.label for record in results.records):
        own = [record for record in results.records if record.label == label]
        evidence = [results.evidence[r.name] for r in own if r.name in results.evidence]
        rows.append(Row(label, own, evidence, targets or results.targets))
    return rows


def differences(rows: list[Row]) -> pd.DataFrame:
    """Each row's miss rate minus that of each earlier row."""
    found = [
        (row.label, base.label, fppw, *gap)
        for index, base in enumerate(rows)
        for row in rows[index + 1 :]
        for fppw, gap in zip(row.targets, row.minus(base))
    ]
    return pd.DataFrame(found, columns=["method", "minus", "fppw", "difference", "low", "high"])
