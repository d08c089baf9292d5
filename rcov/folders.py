"""Listing the user's files."""

import os
from collections.abc import Iterator
from pathlib import Path

from rcov.errors import InputError, notice
from rcov.outputs import LEDGER, Outputs


def list_files(folder: Path, recursive: bool = True) -> list[Path]:
    """In order of name, through links, without hidden files and without what rcov wrote."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return sorted(_walk(folder, recursive))


def _walk(root: Path, recursive: bool) -> Iterator[Path]:
    seen: set[Path] = set()
    waiting: list[tuple[Path, tuple[Outputs, ...]]] = [(root, ())]
    while waiting:
        folder, ledgers = waiting.pop()
        if (real := folder.resolve()) in seen:  # a loop, or a second way to the same photos
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name, reverse=True)
        except PermissionError as error:
            notice(f"{folder} is skipped: {error.strerror}")
            continue
        if any(entry.name == LEDGER for entry in entries):
            ledgers = (*ledgers, Outputs(folder))
        for entry in (entry for entry in entries if not entry.name.startswith(".")):
            path = folder / entry.name
            if entry.is_dir():
                if recursive:  # linked folders come last, so that a photo keeps its real name
                    waiting.insert(0 if entry.is_symlink() else len(waiting), (path, ledgers))
            elif not entry.is_file():
                notice(f"{path} is skipped: it is a broken link, or not a plain file")
            elif not any(_wrote(outputs, path) for outputs in ledgers):
                yield path


def _wrote(outputs: Outputs, path: Path) -> bool:
    return outputs.job_of(path.relative_to(outputs.folder).as_posix()) is not None
