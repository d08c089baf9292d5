"""What users stored with format version 1 must open whole in every release."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rcov import Detector
from rcov.reports.folders import rebuild_report
from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study
from rcov.training.checkpoint import load_checkpoint

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["cascade", "soft", "mkl"])
def test_a_stored_model_gives_its_stored_scores(name):
    with np.load(STORED / "scores.npz") as stored:
        scores = Detector.load(STORED / f"{name}.npz").score_map(stored["image"])
        np.testing.assert_allclose(scores, stored[name], atol=5e-3)


@pytest.mark.parametrize("name", ["cascade", "soft", "mkl"])
def test_a_migrated_model_can_be_stored_again(name, tmp_path, street):
    (old := Detector.load(STORED / f"{name}.npz")).save(tmp_path / "new.npz")
    new = Detector.load(tmp_path / "new.npz")
    assert new.searching().padding == old.search.padding == 16
    np.testing.assert_array_equal(new.score_map(street), old.score_map(street))


@pytest.mark.parametrize(
    ("name", "more"), [("levels", "levels.count=6"), ("soft", "soft.learners=[4,6]")]
)
def test_a_stored_recipe_carries_on_from_its_checkpoint(name, more, project, capsys):
    stored = load_checkpoint(path := STORED / f"checkpoint-{name}.npz")
    recipe = load_recipe(str(STORED / "recipe.toml"), [more, f"resume='{path}'"])
    model = Detector.load(run_study(recipe, only=["mean-tangent"]) / "models/mean-tangent.npz")
    assert f"resuming after {'pass 1' if name == 'soft' else 'level 4'}" in capsys.readouterr().err
    assert model.classifier.stages == 6
    if name == "levels":
        np.testing.assert_array_equal(model.classifier.thresholds[:4], stored.classifier.thresholds)


def test_a_stored_output_folder_is_reported_joined_and_kept(project):
    out = shutil.copytree(STORED / "results", Path("results/recipe"))
    before = pd.read_csv(out / "summary.csv")
    rebuild_report(out)
    pd.testing.assert_frame_equal(pd.read_csv(out / "summary.csv"), before)
    run_study(load_recipe(str(STORED / "recipe.toml"), ["mining.border=0"]), only=["hog"])
    pd.testing.assert_series_equal(pd.read_csv(out / "summary.csv").iloc[0], before.iloc[0])
    assert any(out.glob("earlier/*/trials/hog/evidence.npz"))
