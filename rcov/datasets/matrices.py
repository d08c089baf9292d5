"""The user's own labelled matrices, from an .npz file, and folds that keep groups apart."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.multiclass import type_of_target

from rcov.datasets.benchmark import fingerprint
from rcov.errors import InputError, some
from rcov.files import read_arrays, reading
from rcov.learn.estimators import as_points
from rcov.spd.checks import Batch
from rcov.spd.routes import factor

Fold = tuple[np.ndarray, np.ndarray]  # the samples to train on, and to test on


@dataclass(frozen=True, eq=False)
class Matrices:
    path: Path
    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    blocks: np.ndarray  # no fold mixes samples of different blocks

    @property
    def fingerprint(self) -> str:
        columns = (each for each in (self.y, self.groups, self.blocks) if each is not None)
        return fingerprint([self.X, *(np.unique(each, return_inverse=True)[1] for each in columns)])

    def folds(self, count: int, seed: int) -> list[Fold]:
        """Up to `count` in each block. Every sample is tested once."""
        found = []
        for block in np.unique(self.blocks):
            own = np.flatnonzero(self.blocks == block)
            where = f"{self.path}" + (f", within {block}" if len(own) < len(self.y) else "")
            groups = None if self.groups is None else self.groups[own]
            units = len(np.unique(own if groups is None else groups))
            if units < 2:
                raise InputError(f"{where}: one group or sample alone leaves nothing to train on")
            kind = StratifiedKFold if groups is None else StratifiedGroupKFold
            try:
                splitter = kind(count, shuffle=True, random_state=seed)
                splitter = splitter if units > count else LeaveOneGroupOut()
                given = own if groups is None and units <= count else groups
                pairs = [(own[a], own[b]) for a, b in splitter.split(own, self.y[own], given)]
            except ValueError as error:
                raise InputError(f"{where}: cannot make {count} folds: {error}") from error
            if any(len(np.unique(self.y[train])) < 2 for train, _ in pairs):
                raise InputError(f"{where}: a fold would train on one class alone")
            found += [pair for pair in pairs if len(pair[1])]
        return found


def _column(arrays: dict[str, np.ndarray], name: str) -> np.ndarray:
    values, count = arrays[name], len(arrays["X"])
    if values.size != count or np.squeeze(values).ndim > 1:
        raise ValueError(
            f"{name} must have a value for each of {count} samples, not {values.shape}"
        )
    values = values.ravel()
    if values.dtype.kind in "SU":
        values = np.strings.strip(np.strings.decode(values) if values.dtype.kind == "S" else values)
    if (missing := values == "" if values.dtype.kind == "U" else values != values).any():
        raise ValueError(f"{name}[{missing.argmax()}] is missing")
    return values


def read_matrices(path: Path, within: str | None = None) -> Matrices:
    if not path.is_file():
        raise InputError(f"{path}: no such file; name an .npz of X and y with --data")
    with reading(path, "an .npz of plain arrays, with labels as numbers or str"):
        arrays = read_arrays(path)
    try:
        if missing := [name for name in ("X", "y", within) if name and name not in arrays]:
            raise ValueError(f"it has no array {missing[0]}, but has {some(list(arrays), 8)}")
        if stray := [name for name in arrays if name.lower() in ("group", "groups")]:
            arrays["groups"] = arrays.get("groups", arrays[stray[0]])  # ignoring it would leak
        X = as_points(arrays["X"], (3, 4))
        factor(Batch.of(X, "X"))
        if type_of_target(y := _column(arrays, "y")) == "continuous":
            raise ValueError("y must hold classes, and has fractions")
        groups = _column(arrays, "groups") if "groups" in arrays else None
        return Matrices(path, X, y, groups, _column(arrays, within) if within else np.zeros(len(y)))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error
