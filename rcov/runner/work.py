"""An output folder's `work/`: a folder for each training, which nothing later replaces."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from rcov.errors import InputError
from rcov.files import reading, remove_drafts, write_bytes, write_text
from rcov.reports.records import as_json
from rcov.runner.trials import Phase


def check_work(out: Path) -> None:
    """Refuse a folder whose `work/` is the user's."""
    work, token = out / "work", out / "work" / "id"
    if work.exists() and not (token.is_file() and token.stat().st_size == 32):
        entries = work.iterdir() if work.is_dir() else [work]
        if any(e.name != "lock" or e.stat().st_size for e in entries if e.name[0] != "."):
            raise InputError(f"{work} is not rcov's: move it away, or choose another with --out")


@contextmanager
def alone_in(out: Path) -> Iterator[str]:
    """Lock the folder. Yields a token that ties MLflow runs to the work in it."""
    (out / "work").mkdir(parents=True, exist_ok=True)
    lock, token = FileLock(out / "work" / "lock", timeout=0), out / "work" / "id"
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{out}: another run is using this folder; wait, or choose another with --out"
        ) from None
    try:
        if not token.exists():
            write_text(token, uuid4().hex)
        yield token.read_text()
    finally:
        lock.release()


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, which is kept as JSON."""
    if not path.exists():
        write_bytes(path, as_json(compute()))
    with reading(path, "a file of rcov's; delete it to do that work again"):
        return json.loads(path.read_bytes())


@contextmanager
def workplace(parent: Path, phase: Phase) -> Iterator[Path]:
    """The locked folder of this phase. If a default has changed since, it is a new one."""
    for number in count():
        folder = parent / (f"{phase.key}-{number}" if number else phase.key)
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            remove_drafts(folder)
            if phase.agrees_with(remembered(folder / "settings.json", lambda: phase.settings)):
                yield folder
                return
