"""One cascade on the user's own crops or photos validates itself."""

from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from rcov import Detector
from rcov.datasets.synthetic import scene
from rcov.detect.scoring import Truth, figures
from rcov.runner.recipe_files import load_recipe, with_values
from rcov.runner.study import run_study
from rcov.training.checkpoint import load_checkpoint
from rcov.training.job import Background
from rcov.training.samples import Frame
from rcov.training.sources import Sources

SMALL = {"soft.learners": [4, 16], "mining.negatives": 400, "soft.kept_negatives": 800}
CROPS = {"positives": "crops", "backgrounds": "scenes"}


def photo(rng, ringed=True):
    pixels = scene(rng, (100, 120))[..., None] * rng.uniform(0.6, 1, 3)
    image, (x, y) = Image.fromarray(pixels.astype(np.uint8)), rng.integers(20, 50, 2)
    if ringed:
        ImageDraw.Draw(image).ellipse((x + 3, y + 3, x + 29, y + 29), None, (220, 30, 30), 5)
    return image, np.array([[x, y, x + 32, y + 32]])


@pytest.fixture
def folders(project, rng):
    for name in ("crops", "scenes", "photos"):
        Path(name).mkdir()
    for k in range(12):
        image, ((x, y, *_),) = photo(rng)
        image.crop((x, y, x + 32, y + 32)).save(f"crops/{k:02}.png")
        image.save(f"photos/{k:02}.png")
        Path(f"photos/{k:02}.txt").write_text(f"0 {(x + 16) / 120} {(y + 16) / 100} {32 / 120} .32")
        photo(rng, False)[0].save(f"scenes/{k:02}.png")


def trained(own, **changes):
    values = {"dataset": "custom", "custom": own} | SMALL | changes
    return Detector.load(run_study(with_values(load_recipe("custom"), values)) / "model.npz")


@pytest.mark.parametrize("own", [CROPS, {"images": "photos"}], ids=["crops", "photos"])
def test_the_stored_threshold_and_figures_hold_on_new_photos(folders, rng, own):
    model = trained(own)
    images, boxes = zip(*(photo(rng) for _ in range(20)))
    truths = [Truth(each, np.empty((0, 4))) for each in boxes]
    new = figures([*map(model.detect, images)], truths, 0)
    assert min(each[k] for each in (new, model.validation) for k in ("precision", "recall")) > 0.8
    assert model.search.threshold == model.validation["threshold"] > 0
    assert model.classifier.layout.colour
    assert (model.search.max_height is None) == (own == CROPS)
    assert "on 12 held-out objects" in Path("results/custom/report.md").read_text()


@pytest.mark.parametrize("method", ["mean-tangent", "mkl"])
def test_the_papers_methods_are_validated_too(folders, method):
    values = {"dataset": "custom", "custom": CROPS, "methods": [method]}
    model = Detector.load(run_study(with_values(load_recipe("tiny.toml"), values)) / "model.npz")
    assert model.search.threshold == model.validation["threshold"] > 0
    assert min(model.validation["precision"], model.validation["recall"]) > 0.5


def test_a_wrong_crop_and_a_background_with_the_object_are_named(folders, rng):
    photo(rng, False)[0].crop((0, 0, 32, 32)).save("crops/wrong.png")
    photo(rng)[0].save("scenes/occupied.png")
    doubts = trained(CROPS).validation
    assert Path(doubts["may_have_a_wrong_label"][0]).name == "wrong.png"
    assert Path(doubts["may_lack_a_label"][0]).name == "occupied.png"


def test_an_object_beside_a_centred_crops_own_is_no_false_box(folders):
    for path in Path("crops").iterdir():
        Image.fromarray(np.tile(np.array(Image.open(path)), (1, 3, 1))).save(path)
    figures = trained(CROPS | {"centred": True, "window": [32, 32]}).validation
    assert figures["precision"] > 0.5  # a third, if its two neighbours counted
    assert "may_lack_a_label" not in figures


def test_a_given_threshold_is_kept_and_trains_nothing_again(folders):
    trained(CROPS)
    cascades = {path: path.stat().st_mtime_ns for path in Path("results").rglob("fold-*.npz")}
    model = trained(CROPS, **{"search.threshold": 99.0})
    assert (model.search.threshold, model.validation["recall"], len(cascades)) == (99, 0, 3)
    assert cascades == {p: p.stat().st_mtime_ns for p in Path("results").rglob("fold-*.npz")}


@pytest.mark.parametrize("tiny", [0, 1])
def test_with_one_usable_background_the_model_is_still_made(folders, rng, tiny):
    for path in sorted(Path("scenes").iterdir())[1:]:
        path.unlink()
    if tiny:  # the fold that is left with this one alone cannot be trained
        Image.new("L", (9, 9)).save("scenes/tiny.png")
    model = trained(CROPS)
    assert model.validation.get("objects") == (6 if tiny else None)
    assert len(model.detect(photo(rng)[0]).boxes)


def test_each_source_is_held_out_once_and_never_trained_on_then():
    named = [(str(k), Background(np.empty)) for k in range(16)]
    sources = Sources(Frame(np.array([8, 8]), 0, 1), True, named[:2], named[2:9], named[9:])
    splits = [[[*chain(*part[2:])] for part in sources.split(k)] for k in range(sources.folds)]
    assert all(sorted(rest + held) == sorted(named) for rest, held in splits)
    assert sorted(each for _, held in splits for each in held) == sorted(named)


def test_early_rejection_is_lowered_for_held_out_objects_and_the_scores_stay(folders, rng):
    for k in range(4):  # they are all in the first fold, and like nothing in the others
        photo(rng, False)[0].crop((0, 0, 32, 32)).save(f"crops/{k:02}.png")
    stored = trained(CROPS).thresholds
    (path,) = Path("results").rglob("checkpoint.npz")
    learned = load_checkpoint(path).classifier.thresholds
    assert (stored <= learned).all()
    assert stored[-2] < learned[-2]
    assert stored[-1] == learned[-1]
