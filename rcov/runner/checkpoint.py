"""Training state on disk, in the model file's format."""

from pathlib import Path

from rcov.detect.modelfile import read_archive, write_archive
from rcov.detect.training import Level, Progress
from rcov.errors import InputError


def save_checkpoint(path: Path, progress: Progress) -> None:
    notes = {"levels": [level._asdict() for level in progress.levels], "ended": progress.ended}
    patches = {} if progress.negatives is None else {"negatives": progress.negatives}
    write_archive(path, progress.cascade, notes, **patches)


def load_checkpoint(path: Path) -> Progress | None:
    if not path.exists():
        return None
    try:
        cascade, header, arrays = read_archive(path)
    except InputError as error:
        raise InputError(f"{error}. Delete it to train this method again") from error
    levels = tuple(Level(**level) for level in header["levels"])
    return Progress(cascade, levels, header["ended"], arrays.get("negatives"))
