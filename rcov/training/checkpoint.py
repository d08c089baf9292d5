"""Training state on disk, in the model file's format."""

from pathlib import Path

from rcov.detect import modelfile
from rcov.errors import InputError
from rcov.files import write_bytes
from rcov.training.job import Level, Progress


def save_checkpoint(path: Path, progress: Progress) -> None:
    levels = [level._asdict() for level in progress.levels]
    archive = modelfile.Archive.of(progress.classifier, levels=levels, ended=progress.ended)
    if progress.negatives is not None:
        archive.arrays["negatives"] = progress.negatives
    write_bytes(path, archive.to_bytes())


def load_checkpoint(path: Path) -> Progress | None:
    if not path.exists():
        return None
    try:
        with modelfile.opened(path) as archive:
            classifier, negatives = archive.classifier(), archive.arrays.get("negatives")
            if negatives is not None and negatives.shape[1:] != classifier.layout.patch_shape:
                raise ValueError("its negatives do not fit its window")
            levels = tuple(Level(**level) for level in archive.header["levels"])
            return Progress(classifier, levels, archive.header["ended"], negatives)
    except InputError as error:
        raise InputError(f"{error}. Delete it to train this method again") from error
