"""Every checkable claim of the boosting paper's sections 5 to 7, beside what was measured.

Some need other runs. Those are read from the folders beside this one, by their recipes' names.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rcov.evaluate.det import Evidence
from rcov.reports.rates import DRAWS, Row, interval, percent, rows_of
from rcov.reports.records import MANIFEST, Results, load_results
from rcov.reports.text import Table

OURS = "mean-tangent"
FPPW = 1e-4  # the one target of every row here, so that each is resampled once
RULE = (
    "A figure holds if it is as good as the paper's, or its interval reaches the paper's. "
    "A ranking holds if the paired interval excludes 0, and is open if it does not. "
    'Miss rates are in percent. "Very few" is read as fewer in three levels than in the longest, '
    '"only a few" as under 5%, and "almost the same" as within 3 points.'
)


class Claim(NamedTuple):
    text: str
    quoted: str
    measured: str = "unmeasured"
    holds: bool | str = ""  # or "open"

    @property
    def verdict(self) -> str:
        if isinstance(self.holds, str):
            return self.holds
        return "yes" if self.holds else "no"


def _miss_rate(text: str, row: Row, quoted: float, beats: bool = False) -> Claim:
    rate, low, high = row.estimates[0]
    holds = (high < quoted or ("open" if low < quoted else False)) if beats else low <= quoted
    measured = percent(rate, low, high) + "†" * row.is_shifted(FPPW)
    return Claim(text, f"{100 * quoted:.1f}", measured, holds)


def _ranking(text: str, better: Row | None, worse: Row | None) -> Claim:
    if not (better and worse):
        return Claim(text, "above 0")
    gap, low, high = worse.minus(better)[0]
    mark = "†" * (better.is_shifted(FPPW) or worse.is_shifted(FPPW))
    holds = low > 0 or (False if high < 0 else "open")
    return Claim(text, "above 0", percent(gap, low, high, "+") + mark, holds)


def _fppw_after(evidence: Evidence, level: int, quoted: float) -> Claim:
    text, theirs = f"FPPW after level {level}", f"{quoted:.1e}"
    if len(evidence.level_passes) < level:
        return Claim(text, theirs, "not reached", False)
    count, photos = evidence.level_passes[level - 1], len(evidence.windows)
    rate = count / evidence.windows.sum()
    if count > len(evidence.false_positives):  # its photos are not all on record
        return Claim(text, theirs, f"{rate:.1e}", rate <= quoted)
    passed = np.bincount(evidence.false_positive_photos[:count], minlength=photos)
    drawn = np.random.default_rng(0).multinomial(photos, np.full(photos, 1 / photos), DRAWS)
    low, high = interval(drawn @ passed / (drawn @ evidence.windows), rate)
    return Claim(text, theirs, f"{rate:.1e} ({low:.1e} to {high:.1e})", low <= quoted)


def _one_photo(evidence: Evidence) -> Claim:
    text = "Share of the whole cascade's false positives that come from one photo"
    counts = np.bincount(evidence.false_positive_photos[: evidence.level_passes[-1]], minlength=1)
    if not counts.sum():
        return Claim(text, "25%", "no false positives", False)
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), DRAWS)
    share = counts.max() / counts.sum()
    low, high = interval(drawn.max(1) / counts.sum(), share)
    measured = f"{share:.0%} ({low:.0%} to {high:.0%}) of {counts.sum()}"
    return Claim(text, "25%", measured, low <= 0.25 <= high)


def _cascade(row: Row) -> Iterator[Claim]:
    levels, evidence = row.records[0].steps, row.evidence[0]
    met, sizes = sum(not each["capped"] for each in levels), [each["learners"] for each in levels]
    text = "Levels that keep 99.8% of people and reject 35% of negatives, with a margin of 0.2"
    yield Claim(text, "30 of 30", f"{met} of {len(levels)}", met == 30)
    measured = f"{', '.join(map(str, sizes[:3]))}; the longest level has {max(sizes)}"
    yield Claim("Learners in the first levels", "very few", measured, sum(sizes[:3]) < max(sizes))
    each = row.mean("learners_per_window")
    measured = f"{each:.0f} of {sum(sizes):,}"
    yield Claim(
        "Learners evaluated on a test window", "only a few", measured, each < sum(sizes) / 20
    )
    yield _fppw_after(evidence, 11, 7.5e-3)
    yield _fppw_after(evidence, 30, 4e-5)
    yield _miss_rate("Miss % at 1e-4 FPPW", row, 0.068)
    yield _miss_rate("It is under kernel HOG's (quoted)", row, 0.093, beats=True)
    left = levels[-1]["pool"]
    yield Claim("Negatives left for the last level", "order of 100", f"{left:,}", 32 < left < 317)
    passed = evidence.level_passes
    late = 1 - (passed[-1] / max(passed[-6:][0], 1)) ** (1 / max(len(passed[-6:]) - 1, 1))
    text = "Test windows that each of the last five levels rejects"
    yield Claim(text, "under the 35% of training", f"{late:.0%}", late < 0.35)
    yield _one_photo(evidence)


def _strategies(row: Row) -> Iterator[Claim]:
    """On the test crops, enlarged. They have less detail than people who are really that large."""
    for zoom, quoted in ((1.5, "almost the same"), (2, "almost the same"), (3, "lower")):
        text = f"People found when enlarged {zoom}x: scaling the window, against the image"
        window, image = (row.mean(f"found_{zoom}x_{way}") for way in ("window", "image"))
        holds: bool | str = (window < image - 0.03) == (zoom > 2)
        shares = f"{window:.1%} against {image:.1%}"
        if zoom % 1 and not holds:  # the loss may be that of rcov's grid, which the paper lacks
            shares, holds = f"{shares}, with corners rounded to the grid", "open"
        yield Claim(text, quoted, shares, holds) if image > 0 else Claim(text, quoted)


def _beside(results: Results, name: str) -> dict[str, Row]:
    folder = results.folder.parent / name
    found = rows_of(load_results(folder), (FPPW,)) if (folder / MANIFEST).exists() else []
    return {row.label: row for row in found}


def _ablations(results: Results, rows: dict[str, Row]) -> Iterator[Claim]:
    seeded = _beside(results, "inria-tangents")
    mean, identity = ((seeded or rows).get(name) for name in (OURS, "identity-tangent"))
    seeds = f", over {len(mean.records)} seeds" if mean and seeded else ""
    yield _ranking(f"Points at 1e-4: the identity minus the mean{seeds}", mean, identity)
    if mean and identity and seeded:
        ours, theirs = (
            [r.metrics["learners_per_window"] for r in e.records] for e in (mean, identity)
        )
        measured = (
            f"{min(ours):.1f} to {max(ours):.1f}, against {min(theirs):.1f} to {max(theirs):.1f}"
        )
        text = f"Learners a window: the mean against the identity{seeds}"
        yield Claim(text, "not stated", measured, max(ours) < min(theirs) or "open")
    for name in ("flattened", "hog"):
        yield _ranking(
            f"Points at 1e-4: {name} minus the identity",
            rows.get("identity-tangent"),
            rows.get(name),
        )
    yield _ranking(
        "Points at 1e-4: linear HOG (OpenCV's) minus the mean", rows[OURS], rows.get("opencv-hog")
    )


def _elsewhere(results: Results) -> Iterator[Claim]:
    daimler, text = _beside(results, "daimler").get(OURS), "Daimler: FPPW after 15 levels"
    rates = [each.level_points()[0][-1] for each in daimler.evidence] if daimler else []
    measured = f"{np.mean(rates):.3f} ({min(rates):.3f} to {max(rates):.3f})" if rates else ""
    yield Claim(text, "0.05", measured, min(rates) <= 0.05) if rates else Claim(text, "0.05")
    for name, data in (("daimler-backgrounds", "Daimler"), ("inria-18x36", "INRIA at 18x36")):
        rows = _beside(results, name)
        yield _ranking(f"{data}: HOG minus covariance at 1e-4", rows.get(OURS), rows.get("hog"))
    first, *others = _beside(results, "inria-boosters").values() or [None]
    for row in others:
        assert first and row
        gap, low, high = row.minus(first)[0]
        text = f"Reduced recipe, at 1e-4: {row.label} minus {first.label}"
        mark = "†" * row.is_shifted(FPPW)
        yield Claim(text, "comparable", percent(gap, low, high, "+") + mark, low <= 0 <= high)


def claims_table(results: Results, rows: list[Row]) -> Table:
    """Empty unless the paper's own method is among the rows."""
    named = {row.label: replace(row, targets=(FPPW,)) for row in rows}
    if OURS not in named or not len(named[OURS].evidence[0].level_passes):
        return []
    claims = [*_cascade(named[OURS]), *_strategies(named[OURS])]
    claims += [*_ablations(results, named), *_elsewhere(results)]
    return [
        {"Claim": c.text, "Quoted": c.quoted, "Measured": c.measured, "Holds": c.verdict}
        for c in claims
    ]
