"""What users stored with format version 1 must open whole in every release."""

from pathlib import Path

import numpy as np
import pytest

from rcov import Detector
from rcov.runner.checkpoint import load_checkpoint
from rcov.runner.recipes import load_recipe
from rcov.runner.trials import Trial

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["cascade", "soft", "mkl"])
def test_a_stored_model_gives_its_stored_scores(name):
    with np.load(STORED / "scores.npz") as stored:
        scores = Detector.load(STORED / f"{name}.npz").score_map(stored["image"])
        np.testing.assert_allclose(scores, stored[name], atol=5e-3)


def test_a_stored_recipe_still_finds_and_opens_its_checkpoint():
    recipe = load_recipe(str(STORED / "recipe.toml")).for_method("mean-tangent")
    key = Trial(recipe, "mean-tangent", "data", "").key
    progress = load_checkpoint(STORED / f"checkpoint-{key}.npz")
    assert len(progress.levels) == progress.cascade.stages == 4
