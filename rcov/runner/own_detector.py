"""`rcov train`: a recipe applied to the user's own data."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rcov.errors import InputError
from rcov.runner.recipes import WindowRecipe, assigned, load_recipe, with_values
from rcov.runner.study import run_study
from rcov.runner.trials import copy_file
from rcov.runner.window_report import MODEL


def train_own(name: str, own: dict[str, Any], assignments: Sequence[str], out: Path | None) -> Path:
    """Train the recipe's first method, and return the path of the model."""
    base = load_recipe(name)
    if not isinstance(base, WindowRecipe) or base.methods[0] == "opencv-hog":
        raise InputError(f"{name}: this recipe does not train a detector")
    changes: dict[str, Any] = {
        "dataset": "custom",
        "custom": own,
        "methods": base.methods[:1],
        "quoted": [],
    }
    changes["descriptor.cell"] = math.gcd(base.descriptor.cell, *own.get("window", ()))
    recipe = with_values(base, changes | assigned(assignments))
    folder = run_study(recipe, out=out)
    copy_file(folder / "models" / f"{recipe.methods[0]}.npz", folder / MODEL)
    return folder / MODEL
