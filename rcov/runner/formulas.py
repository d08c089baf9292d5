"""The feature maps and charts that a recipe names: built-in ones, or `file.py:function`."""

import runpy
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from rcov.descriptors.charts import CHARTS
from rcov.descriptors.feature_maps import FEATURE_MAPS
from rcov.descriptors.features import as_feature_map
from rcov.errors import InputError
from rcov.training.setup import Formulas


@lru_cache(16)
def _definitions(path: Path, source: bytes) -> dict[str, Any]:
    """The file is run once for each content, and may import its neighbours."""
    sys.path.insert(0, str(path.parent))
    try:
        return runpy.run_path(str(path))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: {type(error).__name__}: {error}") from error
    finally:
        with suppress(ValueError):
            sys.path.remove(str(path.parent))


def _named(reference: str, built_in: Mapping[str, Any], what: str) -> Any:
    file, _, name = reference.rpartition(":")
    if reference in built_in:
        return built_in[reference]
    if not file.endswith(".py"):
        known = ", ".join(built_in)
        raise InputError(f"unknown {what} {reference!r}; there are {known}, and file.py:function")
    if not (path := Path(file).resolve()).is_file():
        raise InputError(f"{file}: no such file, for the {what} {name}")
    if name not in (definitions := _definitions(path, path.read_bytes())):
        raise InputError(f"{file}: it does not define the {what} {name}")
    return definitions[name]


def formulas_named(features: Sequence[str], chart: str) -> Formulas:
    maps = [as_feature_map(_named(each, FEATURE_MAPS, "feature map")) for each in features]
    return Formulas.of(maps, _named(chart, CHARTS, "chart"))
