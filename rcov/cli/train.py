import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from rcov.cli.options import Assignments, Category, Labels, Out
from rcov.errors import InputError


def train(
    images: Annotated[Path | None, Option(help="A folder of labelled photos.")] = None,
    labels: Labels = None,
    category: Category = None,
    positives: Annotated[Path | None, Option(help="A folder of crops of the object.")] = None,
    backgrounds: Annotated[
        Path | None, Option(help="A folder of photos without the object.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="WxH", help="By default it fits the objects.")
    ] = None,
    recipe: Annotated[
        str | None, Option(help="How to train; by default tuned, or custom with --positives.")
    ] = None,
    out: Out = None,
    assignments: Assignments = None,
) -> None:
    """Train a detector for your own object. The same command resumes it."""
    from rcov.reports.records import MODEL
    from rcov.runner.recipe_files import assigned, built_in_names, load_recipe, with_values
    from rcov.runner.recipes import WindowRecipe

    paths = {"images": images, "labels": labels, "positives": positives, "backgrounds": backgrounds}
    own: dict[str, Any] = {name: str(path.resolve()) for name, path in paths.items() if path}
    own |= ({"window": _window(window)} if window else {}) | (
        {"category": category} if category else {}
    )
    base = load_recipe(recipe := recipe or ("custom" if positives else "tuned"))
    if not isinstance(base, WindowRecipe) or base.methods[0] == "opencv-hog":
        raise InputError(f"{recipe}: this recipe does not train a detector")
    changes: dict[str, Any] = {
        "dataset": "custom",
        "custom": own,
        "methods": base.methods[:1],
        "quoted": [],
        "claims": False,
    }
    changes["descriptor.cell"] = math.gcd(base.descriptor.cell, *own.get("window", ()))
    if recipe in built_in_names():  # their borders and thresholds suit INRIA's people
        changes |= {"mining.border": None, "search.padding": None, "search.threshold": 0}
    chosen = with_values(base, changes | assigned(assignments or ()))
    from rcov.runner.study import run_study

    typer.echo(f"Wrote {run_study(chosen, out=out) / MODEL}")


def _window(text: str) -> list[int]:
    if not (size := re.fullmatch(r"\s*(\d+)\s*[xX,]\s*(\d+)\s*", text)):
        raise InputError(f"--window is the width and the height, such as 64x128, not {text!r}")
    return [int(size[1]), int(size[2])]
