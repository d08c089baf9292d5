import numpy as np
import pytest

from rcov import Detector
from rcov.datasets.inria import SOURCE
from rcov.datasets.labels import read_labelled
from rcov.descriptors.images import list_images
from rcov.evaluate.photos import match

MODELS = ["paper", "fast", "accurate"]


@pytest.mark.parametrize("name", MODELS)
def test_noise_and_ramps_hold_no_people(name, rng):
    detector = Detector.load(name)
    for image in (rng.random((200, 200)), np.indices((200, 200))[0] / 200):
        assert len(detector.detect(image).boxes) == 0


@pytest.mark.parametrize("name", MODELS)
def test_real_people_are_accepted(name, data):
    crops = list_images(SOURCE.find(data) / "70X134H96/Test/pos")[::5]
    assert (Detector.load(name).score_windows(crops) > 0).mean() > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_people_are_found_in_a_whole_photo(name, data):
    if not (samples := data / "samples" / "inria-annotated").exists():
        pytest.skip("no annotated samples")
    photo = read_labelled(samples)[0]
    assert (match(Detector.load(name).detect(photo.path, min_height=200), photo, 0.41) >= 0).any()
