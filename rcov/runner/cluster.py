"""Trials on a Dask cluster."""

from collections.abc import Callable
from pathlib import Path

from rcov.errors import InputError
from rcov.runner.progress import say
from rcov.runner.trials import Trial


def run_on_cluster(
    address: str, run_trial: Callable[[Trial, int], Path], trials: dict[int, Trial]
) -> dict[str, Path]:
    """Dask runs a lost worker's trial again elsewhere, where it finds its checkpoint."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask: install rcov with the `cluster` extra") from None
    with Client(address, timeout=15) as client:
        futures = client.map(run_trial, list(trials.values()), list(trials), pure=False)
        names, folders = dict(zip(futures, (trial.name for trial in trials.values()))), {}
        for future in as_completed(futures):
            try:
                folders[names[future]] = future.result()
            except KilledWorker:
                raise InputError(
                    f"{names[future]}: its workers keep dying; do they lack memory?"
                ) from None
            say(f"{names[future]}: finished")
    return folders
