"""The local SQLite store. MLflow keeps absolute paths in it, which a move would strand."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlparse
from urllib.request import url2pathname

from sqlalchemy import make_url

_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def tracking_uri() -> str:
    local = quote(Path("mlflow.db").resolve().as_posix(), safe="/:")
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{local}"


def database_of(uri: str) -> Path | None:
    """The file of a SQLite store."""
    return Path(str(make_url(uri).database)).resolve() if uri.startswith("sqlite:///") else None


def artifact_folder(database: Path) -> Path:
    return database.parent / "mlruns"


def _new_home(location: str, database: Path) -> Path | None:
    """Where an experiment's artifacts are, if not where the store says."""
    if served := re.fullmatch(r"mlflow-artifacts:/+(\d+)", location):  # `mlflow server` made it
        return database.parent / "mlartifacts" / served[1]
    if not (location.startswith("file:") or Path(location).is_absolute()):
        return None
    old = Path(url2pathname(urlparse(location).path) if location.startswith("file:") else location)
    new = database.parent / old.parent.name / old.name
    is_local = old.parent.name in ("mlruns", "mlartifacts") and new != old
    return new if is_local and (new.exists() or not old.parent.parent.exists()) else None


def follow_moves(database: Path) -> None:
    """Point a store that was moved, copied or served at the artifacts beside it."""
    if not database.is_file():
        return
    with closing(sqlite3.connect(database, timeout=60)) as store, store:
        tables = {name for (name,) in store.execute("SELECT name FROM sqlite_master")}
        if "experiments" not in tables:
            return
        for (old,) in store.execute("SELECT artifact_location FROM experiments").fetchall():
            if new := _new_home(old or "", database):
                for table, column in (pair for pair in _COLUMNS.items() if pair[0] in tables):
                    store.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"new": new.as_uri(), "old": old},
                    )
