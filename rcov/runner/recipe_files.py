"""Reading recipes from TOML files, and changing their values."""

import os
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcov.errors import InputError
from rcov.runner.recipes import Recipe, flattened, merged, parse

_PACKAGE = Path(__file__).parents[1]
# A wheel has the recipes inside the package, and a checkout has them beside it.
SHIPPED = next(p for p in (_PACKAGE / "experiments", _PACKAGE.parent / "experiments") if p.is_dir())


def split_assignment(text: str) -> tuple[str, str]:
    if not (match := re.fullmatch(r"\s*([\w.-]+)\s*=\s*(.+?)\s*", text)):
        raise InputError(f"expected key=value, not {text!r}")
    return match[1], match[2]


def toml_value(text: str) -> Any:
    """A TOML value. A word needs no quotes, nor do the words of a list."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith("[") and text.endswith("]"):
            return [toml_value(part.strip()) for part in text[1:-1].split(",")]
        return text


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    return {key: toml_value(text) for key, text in map(split_assignment, assignments)}


def _nested(key: str, value: Any) -> dict[str, Any]:
    first, _, rest = key.partition(".")
    return {first: _nested(rest, value) if rest else value}


def with_values(recipe: Recipe, changes: dict[str, Any]) -> Recipe:
    """The recipe with new values at dotted keys. They also replace what a variant sets."""
    values = recipe.model_dump()
    for key, value in changes.items():
        values = merged(values, _nested(key, value))
        for name, variant in getattr(recipe, "variants", {}).items():
            if key in flattened(variant):
                values = merged(values, {"variants": {name: _nested(key, value)}})
    return parse(values, recipe.name)


def _from_here(value: Any, folder: Path) -> Any:
    """A recipe's `file.py:function` is relative to the recipe. This makes it relative to here."""
    if isinstance(value, dict):
        return {k: v if k == "description" else _from_here(v, folder) for k, v in value.items()}
    if isinstance(value, list):
        return [_from_here(each, folder) for each in value]
    if isinstance(value, str) and (found := re.fullmatch(r"(.*\.py):(\w+)", value)):
        return f"{Path(os.path.relpath(folder / found[1])).as_posix()}:{found[2]}"
    return value


def built_in_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def _read(name: str, folder: Path, seen: tuple[Path, ...] = ()) -> dict[str, Any]:
    shipped = built_in_names()
    path = SHIPPED / f"{name}.toml" if name in shipped else folder / name
    if not path.is_file():
        raise InputError(f"{name}: no such recipe file; the built-in ones are {', '.join(shipped)}")
    if path.resolve() in seen:
        raise InputError(f"{path}: extends itself")
    try:
        values = {"name": path.stem} | tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not TOML in UTF-8: {error}") from error
    values = _from_here(values, path.parent)
    if "extends" not in values:
        return values
    base = _read(str(values.pop("extends")), path.parent, (*seen, path.resolve()))
    return merged(base | {"description": ""}, values)


def load_recipe(name: str, assignments: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a file, with `key=value` assignments applied."""
    return with_values(parse(_read(name, Path()), name), assigned(assignments))
