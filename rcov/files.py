"""Writing a file so that it is either whole or untouched, and naming one that is damaged."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO
from uuid import uuid4
from zipfile import ZipFile

from rcov.errors import InputError

MAX_UNPACKED = 2**32  # bytes


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A stream whose content replaces `path` once it is all on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Delete what a killed writer left. The caller must be the folder's only user."""
    for draft in folder.glob(".*.part"):
        draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Damage can make a parser raise anything, so all that the block raises becomes one line."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}" if isinstance(error, LookupError) else error
        raise InputError(f"{path}: damaged, cut short, or not {what} ({cause!s:.200})") from error


def read_arrays(path: Path) -> dict[str, Any]:
    """Of a .npz archive."""
    import numpy as np

    with ZipFile(path) as zipped:
        if sum(entry.file_size for entry in zipped.infolist()) > MAX_UNPACKED:
            raise ValueError("it unpacks to over 4 GB")
    with np.load(path) as archive:
        return dict(archive)
