"""A trial is one method at one seed, fold and sweep point. An experiment plans and runs them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from rcov.errors import InputError
from rcov.outputs import digest
from rcov.reports.records import Record
from rcov.reports.text import Files

Job = TypeVar("Job")
Params = dict[str, Any]
OnStep = Callable[[int, Mapping[str, float]], None]


class Phase(NamedTuple):
    """All that decides the outcome of training, or of testing."""

    code: str  # see `provenance.code_digest`
    settings: Params  # only those that are used
    defaults: Params

    @property
    def key(self) -> str:
        """A setting at its default is left out, so that a new one orphans nothing."""
        changed = {k: v for k, v in self.settings.items() if v != self.defaults.get(k)}
        return digest([self.code, changed])

    def agrees_with(self, params: Params) -> bool:
        """Whether work that was done with `params` had these settings."""
        return all(params.get(k, self.defaults.get(k, v)) == v for k, v in self.settings.items())


@dataclass(frozen=True)
class Trial(Generic[Job]):
    job: Job  # what its experiment needs to run it, in any process
    method: str
    title: str  # of the data
    training: Phase
    testing: Phase
    other_params: Params = field(default_factory=dict)  # they change no score
    part: str = ""  # the fold, or the features of an image-set experiment
    sweep: str = ""
    seed: int | None = None  # if there are several

    @property
    def name(self) -> str:
        words = (
            self.method,
            self.part,
            self.sweep,
            "" if self.seed is None else f"seed{self.seed}",
        )
        name = re.sub(r"[^\w.=+-]+", "_", " ".join(filter(None, words)))
        return name if len(name.encode()) < 200 else f"{name[:40]}_{digest(name)}"

    @property
    def params(self) -> Params:
        used = self.training.settings | self.testing.settings | self.other_params
        return {"method": self.method} | {
            key: value for key, value in used.items() if value is not None
        }

    @property
    def fingerprint(self) -> str:
        return self.training.settings["data_fingerprint"]

    @property
    def work(self) -> str:
        return digest([[phase.code, phase.settings] for phase in (self.training, self.testing)])

    @property
    def key(self) -> str:
        return digest([self.work, self.name, self.other_params])

    def check_data(self, fingerprint: str) -> None:
        if fingerprint != self.fingerprint:
            raise InputError(f"{self.name}: the data is not what the run started with")

    def could_have_made(self, record: Record) -> bool:
        """With its settings and data, though perhaps with other code."""
        return self.training.agrees_with(record.params) and self.testing.agrees_with(record.params)


class Outcome(NamedTuple):
    metrics: dict[str, float]
    steps: list[dict[str, float]]
    files: Files
    ended: str = ""
    notes: Sequence[str] = ()


class Experiment(ABC):
    """A kind of recipe, with the folder that its data is in."""

    def __init__(self, data: Path | None) -> None:
        self._folder = data

    def __reduce__(self) -> Any:
        """Another process loads the data for itself."""
        return type(self), (self._folder,)

    @abstractmethod
    def plan(self, recipe: Any, seeds: range, sweep: str) -> Iterator[Trial[Any]]: ...

    @abstractmethod
    def check(self, trial: Trial[Any]) -> None:
        """Refuse now what would fail after other trials have run."""

    @abstractmethod
    def check_memory(self, trial: Trial[Any]) -> None:
        """Refuse what does not fit in this process."""

    @abstractmethod
    def execute(self, trial: Trial[Any], work: Path, on_step: OnStep) -> Outcome:
        """Do what `work`, the folder of its training, does not yet hold."""
