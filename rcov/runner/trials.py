"""A trial is one method at one seed, fold and sweep point. Its record is what it leaves behind."""

import hashlib
import json
import re
import shutil
import subprocess
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from rcov.errors import InputError
from rcov.files import replacing, write_text
from rcov.runner.recipes import Recipe, flattened

RECORD = "record.json"


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@cache
def git_commit() -> str:
    """The commit of the checkout that this code runs from, or "" if it was installed."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "-C", str(root)]
    head, changes = (
        subprocess.run([*command, *words], capture_output=True, text=True).stdout.strip()
        for words in (["rev-parse", "HEAD"], ["status", "--porcelain", "rcov", "experiments"])
    )
    return head + "-dirty" * bool(changes)


@dataclass(frozen=True)
class Trial:
    recipe: Recipe  # with the method's variant, the sweep point and the seed applied
    method: str
    fingerprint: str
    title: str  # of the data
    part: str = ""  # the fold, or the features of an image-set experiment
    sweep: str = ""
    numbered: bool = False  # there are several seeds

    @property
    def name(self) -> str:
        words = (self.method, self.part, self.sweep, f"seed{self.recipe.seed}" * self.numbered)
        return re.sub(r"[^\w.=+-]+", "_", " ".join(filter(None, words)))

    @property
    def params(self) -> dict[str, Any]:
        """All that decides the result."""
        unused = {"name", "description", "methods", "quoted", "features", "lambda_sweep"}
        unused |= set() if self.method == "mkl" else {"mkl"}
        settings = flattened(self.recipe.model_dump(mode="json", exclude=unused))
        data = {"data_fingerprint": self.fingerprint} | ({"part": self.part} if self.part else {})
        return {"method": self.method} | settings | data

    @property
    def key(self) -> str:
        return digest(self.params)

    def record(self, metrics: dict[str, float], **details: Any) -> "Record":
        labels = self.name, self.method, self.part, self.sweep, self.title
        return Record(self.key, *labels, git_commit(), self.params, metrics, **details)


@dataclass(frozen=True)
class Record:
    key: str
    name: str
    method: str
    part: str
    sweep: str
    title: str
    commit: str
    params: dict[str, Any]
    metrics: dict[str, float]
    steps: list[dict[str, float]] = field(default_factory=list)  # each level, or each split
    ended: str = ""

    @property
    def label(self) -> str:
        return f"{self.method} {self.sweep}".strip()

    def save(self, folder: Path) -> None:
        write_text(folder / RECORD, json.dumps(asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Record":
        try:
            return cls(**json.loads((folder / RECORD).read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{folder / RECORD}: not a trial record: {error}") from error


def copy_file(source: Path, target: Path) -> None:
    with replacing(target) as stream, source.open("rb") as original:
        shutil.copyfileobj(original, stream)
