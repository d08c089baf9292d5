"""Putting finished trials into an output folder, with nothing lost that was there."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rcov.errors import InputError, some
from rcov.outputs import Outputs
from rcov.reports.folders import FILES, outputs_of, write_report
from rcov.reports.records import (
    MANIFEST,
    MODEL,
    Record,
    Results,
    as_json,
    load_results,
    trial_files,
)
from rcov.runner.recipes import Recipe
from rcov.runner.trials import Trial
from rcov.runner.work import check_work


def stored_results(out: Path) -> Results | None:
    """None if there are none, or if the user has deleted part of them."""
    with suppress(FileNotFoundError):
        return load_results(out) if (out / MANIFEST).exists() else None
    return None


def _source(recipe: Mapping[str, Any]) -> list[Any]:
    """Where a recipe's objects come from."""
    own = recipe.get("custom") or {}
    return [recipe["dataset"], *(own.get(key) for key in ("images", "positives", "category"))]


@dataclass(frozen=True)
class Publisher:
    out: Path
    recipe: Recipe
    trials: Sequence[Trial[Any]]  # in the order of the table
    wanted: Collection[str]  # the methods that are run now; the others' rows may stay

    @property
    def _has_own_model(self) -> bool:
        return self.recipe.dataset == "custom"

    def _staying(self, stored: Results | None) -> dict[str, Record]:
        records = {record.name: record for record in (stored.records if stored else ())}
        others = (t for t in self.trials if t.method not in self.wanted and t.name in records)
        return {t.name: records[t.name] for t in others if t.could_have_made(records[t.name])}

    def check(self, is_partial: bool) -> None:
        """Refuse a run that would overwrite others' files, or another job's results."""
        check_work(self.out)
        if stored := stored_results(self.out):
            self._check_job(stored, is_partial)
        own = (trial_files(t.name).values() for t in self.trials if t.method in self.wanted)
        names = [*FILES, *(name for each in own for name in each), *[MODEL] * self._has_own_model]
        (outputs_of(stored) if stored else Outputs(self.out)).check(names)

    def _check_job(self, stored: Results, is_partial: bool) -> None:
        fingerprints = {record.params.get("data_fingerprint") for record in stored.records}
        same_data = bool(fingerprints & {trial.fingerprint for trial in self.trials})
        same_source = _source(stored.recipe) == _source(self.recipe.model_dump())
        advice = "choose another folder with --out"
        if stored.name != self.recipe.name or not (same_data or same_source):
            raise InputError(
                f"{self.out}: holds the results of another job "
                f"({stored.name} on {stored.records[0].title}); {advice}"
            )
        staying = self._staying(stored)
        lost = {r.method for r in stored.records if r.name not in staying} - set(self.wanted)
        if lost and (is_partial or not same_data):
            cause = "other settings" if same_data else "other data"
            raise InputError(
                f"{self.out}: its rows for {some(sorted(lost), 6)} were made with {cause}, "
                f"and would be lost; run every method, or {advice}"
            )

    def publish(self, finished: Mapping[str, Path]) -> Results:
        """`finished` has the folder of each trial that was run, by name."""
        stored = stored_results(self.out)
        known = self._staying(stored) | {name: Record.load(each) for name, each in finished.items()}
        records = [known[trial.name] for trial in self.trials if trial.name in known]
        with outputs_of(stored) if stored else Outputs(self.out) as outputs:
            work = {(record.name, record.work) for record in records}
            if not stored or any((each.name, each.work) not in work for each in stored.records):
                outputs.set_aside(outputs.current())
            for name, folder in finished.items():
                for file, place in trial_files(name).items():
                    if (folder / file).exists():
                        outputs.write(place, (folder / file).read_bytes())
            if self._has_own_model:
                outputs.write(MODEL, (self.out / trial_files(records[0].name)[MODEL]).read_bytes())
            recipe = self.recipe.model_dump(mode="json")
            outputs.write(
                MANIFEST, as_json({"recipe": recipe, "trials": [r.name for r in records]})
            )
            write_report(results := Results(self.out, recipe, records), outputs)
            needed = {place for record in records for place in trial_files(record.name).values()}
            outputs.remove(set(outputs.current()) - needed - outputs.written)
        return results
