"""Output folders, where rcov replaces only what it wrote itself, for the same job.

Each has a hidden ledger, with a line of JSON for each file: its name, its checksum and its job.
A job is `kind:digest`, or empty for a run's files, whose records say what made them.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from rcov.errors import InputError, notice
from rcov.files import write_bytes

LEDGER, EARLIER = ".rcov-outputs", "earlier"
ADOPTED = "adopted"  # the job of a file that may have been edited before it was listed


def digest(value: Any) -> str:
    """Of bytes, or of anything that JSON can hold."""
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:16]


class Outputs:
    """As a context, it tidies the ledger at the end."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._ledger = folder, folder / LEDGER
        self._jobs: dict[str, dict[str, str]] = {}  # by name, then by checksum
        self._written: dict[str, str] = {}  # the checksum of each file written just now
        self._earlier = ""
        self._read()

    def _read(self) -> None:
        for line in self._ledger.read_bytes().splitlines() if self._ledger.is_file() else []:
            with suppress(ValueError, TypeError):  # a line that a full disk cut short
                name, checksum, job = json.loads(line)
                if not Path(name).is_absolute() and ".." not in Path(name).parts:
                    self._jobs.setdefault(name, {})[checksum] = job

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._written:
            self._read()  # another process may have drawn other photos here meanwhile
            self._tidy()

    def _tidy(self) -> None:
        lines = [
            json.dumps([name, checksum, job]) + "\n"
            for name, jobs in sorted(self._jobs.items())
            for checksum, job in jobs.items()
            if self._written.get(name, checksum) == checksum and (self.folder / name).exists()
        ]
        write_bytes(self._ledger, "".join(lines).encode())

    def job_of(self, name: str) -> str | None:
        """The job that wrote this file, or None if it is not as rcov wrote it."""
        path = self.folder / name
        if name not in self._jobs or not path.is_file():
            return None
        return self._jobs[name].get(digest(path.read_bytes()))

    def current(self, kind: str = "") -> list[str]:
        """The files that are as rcov wrote them for a job of this kind, and are not set aside."""
        jobs = {n: self.job_of(n) for n in self._jobs if not n.startswith(f"{EARLIER}/")}
        return [n for n, job in jobs.items() if job is not None and job.rpartition(":")[0] == kind]

    def check(self, names: Iterable[str]) -> None:
        """Refuse a job that would replace a file of someone else's."""
        for name in names:
            path = self.folder / name
            if (path.exists() or path.is_symlink()) and self.job_of(name) is None:
                cause = "has changed since rcov wrote it" if name in self._jobs else "is not rcov's"
                raise InputError(
                    f"{path} {cause}, and this command would overwrite it: "
                    "move it away, or choose another output folder"
                )

    def write(self, name: str, content: bytes, job: str = "") -> None:
        """A file that another job wrote is set aside first."""
        self.check([name])
        if self.job_of(name) not in (None, job) and (self.folder / name).read_bytes() != content:
            self.set_aside([name])
        checksum = digest(content)
        self._enter(name, checksum, job)  # first, so that no kill leaves the file unlisted
        write_bytes(self.folder / name, content)
        self._written[name] = checksum

    def replace(self, files: Mapping[str, bytes], job: str) -> None:
        """Make these the folder's report. That of another job is set aside, all together."""
        self.check(files)
        job, old = f"report:{job}", self.current("report")
        if any(self.job_of(name) != job for name in old):
            self.set_aside(old)
        for name, content in files.items():
            self.write(name, content, job)
        self.remove(set(old) - self.written)

    @property
    def written(self) -> set[str]:
        return set(self._written)

    def adopt(self, names: Iterable[str]) -> None:
        """List files that are known to be rcov's, though they came without a ledger."""
        for name in names:
            if (self.folder / name).is_file():
                self._jobs[name] = {digest((self.folder / name).read_bytes()): ADOPTED}

    def set_aside(self, names: Iterable[str]) -> None:
        """Copy files to a new folder under earlier/."""
        for name in names:
            if not self._earlier:
                places = (f"{EARLIER}/{number}" for number in count(1))
                self._earlier = next(p for p in places if not (self.folder / p).exists())
                notice(f"what this replaces is kept in {self.folder / self._earlier}")
            if (self.folder / (copy := f"{self._earlier}/{name}")).exists():
                continue
            (self.folder / copy).parent.mkdir(parents=True, exist_ok=True)
            self._enter(copy, digest((self.folder / name).read_bytes()), "")
            shutil.copy2(self.folder / name, self.folder / copy)

    def remove(self, names: Iterable[str]) -> None:
        """Delete files of rcov's, and the folders that this leaves empty."""
        for name in names:
            if self.job_of(name) is not None:
                (self.folder / name).unlink()
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self.folder / parent).rmdir()

    def _enter(self, name: str, checksum: str, job: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self._jobs and not self._ledger.exists():  # some were adopted
            self._tidy()
        with self._ledger.open("a") as ledger:
            ledger.write("\n" + json.dumps([name, checksum, job]) + "\n")
        self._jobs.setdefault(name, {})[checksum] = job
