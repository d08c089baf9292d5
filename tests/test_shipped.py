from dataclasses import replace
from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest

from rcov import Detector
from rcov.datasets.inria import SOURCE
from rcov.datasets.labels import read_labelled
from rcov.descriptors.images import list_images, to_planes
from rcov.detect.scoring import match
from rcov.runner.recipe_files import load_recipe

MODELS = ["paper", "fast", "accurate"]


@pytest.mark.parametrize("name", MODELS)
def test_noise_and_ramps_hold_no_people(name, rng):
    detector = Detector.load(name)
    for image in (rng.random((200, 200)), np.indices((200, 200))[0] / 200):
        assert len(detector.detect(image).boxes) == 0


@pytest.mark.parametrize("name", MODELS)
def test_drawn_people_outscore_backgrounds_and_scores_are_equation_27(name, synthetic):
    detector = Detector.load(name)
    crops = [crop[0] for crop in synthetic.test_positives]
    people = detector.score_windows(crops)
    others = detector.score_map(synthetic.test_backgrounds[0].read()[0])
    assert np.mean(people > np.quantile(others, 0.95)) > 0.5
    for k in np.argsort(people)[[-1, 100]]:
        patch = detector.classifier.layout.centred_patch(to_planes(crops[k], True))
        assert abs(naive.cascade_score(detector.classifier, patch) - people[k]) < 0.05
    assert people.max() > 0


@pytest.mark.parametrize("name", MODELS)
def test_photos_without_people_get_few_boxes(name, data):
    photos = list_images(SOURCE.find(data) / "Test/neg")[::15]
    assert sum(len(Detector.load(name).detect(photo).boxes) for photo in photos) < 0.3 * len(photos)


@pytest.mark.parametrize("name", MODELS)
def test_a_shipped_model_searches_as_its_recipe_says(name):
    model = Detector.load(name)
    assert model.search == replace(load_recipe(name).search, padding=model.border)


def test_papers_threshold_is_read_from_its_curve():
    curves = pd.read_csv(Path(__file__).parents[1] / "results/fudan/own-settings/curves.csv")
    kept = curves.query(f"model == 'paper' and score > {Detector.load('paper').search.threshold}")
    assert 0.08 < kept["fppi"].max() <= 0.1


def test_depth_changes_no_box(data):
    photo = to_planes(data / "samples/inria-annotated/pos/crop001001.png")[0]
    expected, hot = Detector.load().detect(photo).boxes, photo / 255
    hot[0, 0] = 1.3
    for image in (hot, *(np.rint(photo / 255 * white).astype("u2") for white in (5200, 16383))):
        np.testing.assert_allclose(Detector.load().detect(image).boxes, expected, atol=0.5)
    assert len(expected) == 3


@pytest.mark.parametrize(("name", "least"), [("paper", 0.85), ("fast", 0.9), ("accurate", 0.9)])
def test_real_people_are_accepted(name, least, data):
    crops = list_images(SOURCE.find(data) / "70X134H96/Test/pos")[::5]
    assert (Detector.load(name).score_windows(crops) > 0).mean() > least


@pytest.mark.parametrize("name", MODELS)
def test_people_are_found_in_a_whole_photo(name, data):
    if not (samples := data / "samples" / "inria-annotated").exists():
        pytest.skip("no annotated samples")
    photo = read_labelled(samples)[0]
    assert (match(Detector.load(name).detect(photo.path, min_height=200), photo, 0.41) >= 0).any()
