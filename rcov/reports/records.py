"""An output folder: a record of each trial, and the scores behind its curve."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from rcov.errors import InputError
from rcov.evaluate.det import Evidence
from rcov.files import reading

MANIFEST, RECORD, EVIDENCE, MODEL = "study.json", "record.json", "evidence.npz", "model.npz"


def as_json(value: Any) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()


@dataclass(frozen=True)
class Record:
    """What one method left behind, at one seed, fold and sweep point."""

    key: str
    name: str
    method: str
    part: str  # the fold, or the features of an image-set experiment
    sweep: str
    title: str  # of the data
    commit: str
    params: dict[str, Any]
    metrics: dict[str, float]
    steps: list[dict[str, float]] = field(default_factory=list)  # each level, or each split
    ended: str = ""  # why training stopped early
    work: str = ""  # a digest of all that decides its scores: code, settings and data
    notes: list[str] = field(default_factory=list)  # for the user to read

    @property
    def label(self) -> str:
        return f"{self.method} {self.sweep}".strip()

    def to_bytes(self) -> bytes:
        return as_json(asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Record":
        with reading(folder / RECORD, "a trial's record"):
            record = cls(**json.loads((folder / RECORD).read_bytes()))
            if not isinstance(record.params, dict) or not isinstance(record.metrics, dict):
                raise TypeError("its params and metrics must be tables")
            return record


class Quote(NamedTuple):
    """A figure from the paper: a miss rate at an FPPW, or the FPPW after a level."""

    label: str
    fppw: float
    miss_rate: float | None = None
    level: int | None = None


@dataclass(frozen=True)
class Results:
    folder: Path
    recipe: dict[str, Any]  # as it was run
    records: list[Record]

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """By name, for each trial that was tested on windows."""
        tested = (record.name for record in self.records if "test_windows" in record.metrics)
        return {name: Evidence.load(self.folder / "trials" / name / EVIDENCE) for name in tested}

    @property
    def name(self) -> str:
        return self.recipe["name"]

    @property
    def of_windows(self) -> bool:
        return "evaluation" in self.recipe

    @property
    def targets(self) -> tuple[float, ...]:
        """The FPPW at which miss rates are read."""
        return tuple(self.recipe["evaluation"]["fppw"])

    @property
    def quotes(self) -> list[Quote]:
        return [Quote(**each) for each in self.recipe["quoted"]]


def trial_files(name: str) -> dict[str, str]:
    """Where a trial's files go in an output folder. Its record comes last."""
    own = {file: f"trials/{name}/{file}" for file in (EVIDENCE, RECORD)}
    return {MODEL: f"models/{name}.npz"} | own


def check_not_a_run(out: Path) -> None:
    if (out / MANIFEST).exists():
        raise InputError(f"{out}: holds the results of a run; choose another folder with --out")


def load_results(folder: str | Path) -> Results:
    """Open the output folder of `rcov run`."""
    path = Path(folder) / MANIFEST
    if not path.is_file():
        raise InputError(f"{folder}: not the output folder of a run: it has no {MANIFEST}")
    with reading(path, "rcov's list of trials"):
        manifest = json.loads(path.read_bytes())
        recipe, names = manifest["recipe"], manifest["trials"]
        if not (names and all(Path(name).name == name != ".." for name in names)):
            raise ValueError("it lists no trials, or one that is not a plain name")
        if missing := {"name", "description", "dataset", "methods"} - recipe.keys():
            raise ValueError(f"its recipe has no {missing.pop()}")
    records = [Record.load(path.parent / "trials" / name) for name in names]
    if [record.name for record in records] != names:
        raise InputError(f"{path}: its trials are not those in {path.parent / 'trials'}")
    return Results(path.parent, recipe, records)
