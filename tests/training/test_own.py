"""Training on the user's own photos, and with their own formulas."""

import inspect
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from support import rcov as command

import rcov
from rcov.datasets.benchmark import backgrounds
from rcov.datasets.synthetic import generate_synthetic, scene
from rcov.descriptors import charts, feature_maps
from rcov.errors import InputError
from rcov.runner.formulas import formulas_named
from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study
from rcov.training.job import Background, TrainingSet
from rcov.training.samples import Frame, training_set
from rcov.training.settings import OWN_SEARCH, OWN_TRAINING, Training, Tuning

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_ablation"


def ring(rng):
    """A red ring that nearly fills its photo, so that its window reaches outside."""
    image, radius = Image.fromarray(scene(rng, (70, 130))).convert("RGB"), rng.uniform(28, 34)
    x = rng.uniform(radius, 130 - radius)
    ImageDraw.Draw(image).circle((x, 35), radius, None, (200, 40, 40), 7)
    return np.array(image), np.array([[x - radius, 35 - radius, x + radius, 35 + radius]])


def test_a_colour_detector_from_arrays_does_not_learn_the_border(rng):
    model = rcov.train(*zip(*(ring(rng) for _ in range(20))), features=["colour", "texture"])
    assert model.border >= model.window[0] / 8
    for image, truth in (ring(rng) for _ in range(5)):
        boxes, _ = model.detect(image, min_height=50, padding=64)
        assert abs(boxes[0] - truth).max() < 8
    assert not any(len(model.detect(scene(rng, (90, 130))).boxes) for _ in range(5))  # in grey


@pytest.mark.parametrize(("box", "overhang"), [([80, 80, 110, 110], 5), ([0, 50, 15, 110], 13)])
def test_the_border_follows_the_objects_windows(box, overhang):
    photo = Background(np.zeros((1, 200, 200), np.uint8).view, np.array([box]))
    assert training_set([photo], [], Frame(np.array([40, 40]), 0.125, 1)).overhang == overhang


def test_the_python_function_and_the_command_share_their_settings():
    recipe = load_recipe("tuned")
    assert recipe.model_dump(include=set(Training.model_fields)) == OWN_TRAINING.model_dump()
    assert recipe.search == OWN_SEARCH
    assert recipe.tuning == Tuning()


def test_colour_in_one_class_alone_is_refused():
    data = generate_synthetic(20, colour=True).train
    grey = backgrounds(each.read()[[0, 0, 0, 0]] for each in data.backgrounds)
    with pytest.raises(InputError, match="only the objects or only the backgrounds"):
        formulas_named(["colour"], "flattened").check(
            TrainingSet(data.window, (), data.positives, grey)
        )


def test_a_users_copy_of_the_built_in_formulas_gives_the_same_model(project):
    source = inspect.getsource(feature_maps) + inspect.getsource(charts).partition("CHARTS:")[0]
    Path("mine.py").write_text(source)
    mine = ["chart=mine.py:mean_tangent", "descriptor.features=[mine.py:paper]"]
    theirs, ours = (
        run_study(load_recipe("tiny.toml", ["methods=[mean-tangent]", *more]), out=Path(name))
        for name, more in (("built-in", []), ("own", mine))
    )
    name = "models/mean-tangent.npz"
    assert (ours / name).read_bytes() == (theirs / name).read_bytes()

    Path("mine.py").write_text(source.replace("(255, 255, LARGEST", "(255, 100, LARGEST"))
    with pytest.raises(InputError, match="paper leaves its stated range: feature 1"):
        run_study(load_recipe("tiny.toml", mine), out=Path("refused"))
    assert not Path("refused").exists()


def test_the_example_runs_from_a_copy_and_its_models_need_no_code(project, street):
    copy = shutil.copytree(EXAMPLE, project / "copy")
    assert len((copy / "ablation.py").read_text().splitlines()) < 40
    smaller = ["--set", "synthetic_people=200", "--set", "levels.count=5"]
    result = command("run", "copy/recipe.toml", *smaller)
    assert result.returncode == 0, result.stderr
    summary = pd.read_csv("results/own-ablation/summary.csv", index_col="method")
    assert summary.index.tolist() == ["mean-tangent", "bures-wasserstein", "opponent-colours"]
    assert summary["miss_rate_1e-2"].max() < 0.4
    shutil.rmtree(copy)
    assert command("report", "results/own-ablation").returncode == 0
    for name in summary.index:
        model = rcov.Detector.load(f"results/own-ablation/models/{name}.npz")
        assert (model.score_map(street) == model.score_map(np.dstack([street] * 3))).all()
    assert model.classifier.base_points.shape[1:] == (9, 9)
