"""The options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rcov.detect.settings import Search

Out = Annotated[Path | None, Option(help="The output folder; by default results/<name>.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe key.")
]
Labels = Annotated[
    Path | None, Option(help="A label file, or a folder of them; by default the images' own.")
]
Category = Annotated[str | None, Option(help="Use only this class of the labels.")]


def with_search_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command an option for each field of `Search`, in place of its `**search`."""
    *own, _ = (signature := inspect.signature(command)).parameters.values()
    kinds: dict[str, Any] = {
        each.name: Annotated[each.type | None, Option(help=f"{each.metadata['meaning']}.")]  # type: ignore[operator]
        for each in fields(Search)
    }
    keyword = inspect.Parameter.KEYWORD_ONLY
    more = [inspect.Parameter(n, keyword, default=None, annotation=k) for n, k in kinds.items()]
    command.__signature__ = signature.replace(parameters=[*own, *more])  # type: ignore[attr-defined]
    command.__annotations__.update(kinds)
    return command
