"""`rcov.train`: several classes, fitted boxes, validation, and what stands on them."""

import csv
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from typer.testing import CliRunner

import rcov
from rcov.cli import app
from rcov.datasets.labels import read_labelled
from rcov.datasets.labels.results import read_results
from rcov.datasets.synthetic import scene
from rcov.descriptors.images import to_planes
from rcov.detect.grouping import overlaps
from rcov.detect.scan import Grid, scan_all
from rcov.detect.scoring import Curve
from rcov.errors import InputError
from rcov.kernels.neighbours import neighbourhoods
from rcov.kernels.resample import cut_out
from rcov.training.settings import Tuning
from rcov.training.validation import best_threshold
from rcov.training.variation import varied

CLASSES = {"=red": (190, 70, 70), "green": (40, 140, 60)}  # of one grey level, and one shape


def photo(rng):
    """Synthetic: three ellipses of varying shape."""
    image, boxes = Image.fromarray(scene(rng, (130, 270))).convert("RGB"), []
    names = rng.permutation([*CLASSES, rng.choice([*CLASSES])]).tolist()
    for k, name in enumerate(names):
        centre, half = (
            rng.uniform((40, 40), (50, 90)) + np.array([90 * k, 0]),
            rng.uniform(20, 33, 2),
        )
        boxes.append([*(centre - half), *(centre + half)])
        ImageDraw.Draw(image).ellipse(boxes[-1], CLASSES[name])
    return np.array(image), np.array(boxes), names


@pytest.fixture(scope="module")
def model():
    """Photo 3 lacks a label, and photo 5 has one on nothing."""
    images, boxes, labels = map(list, zip(*(photo(np.random.default_rng(k)) for k in range(10))))
    lost = labels[3].index("green")
    boxes[3], labels[3] = np.delete(boxes[3], lost, 0), np.delete(labels[3], lost)
    images[5] = np.vstack([images[5], np.dstack([scene(np.random.default_rng(0), (70, 270))] * 3)])
    boxes[5], labels[5] = np.vstack([boxes[5], [100, 140, 150, 190]]), [*labels[5], "green"]
    return rcov.train(images, boxes, labels)


@pytest.fixture
def labelled(model, tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    model.save("model.npz")
    Path("photos").mkdir()
    content = {"images": [], "annotations": [], "categories": []}
    content["categories"] = [{"id": 7 + k, "name": name} for k, name in enumerate(CLASSES)]
    for k in range(3):
        image, boxes, names = photo(rng)
        Image.fromarray(image).save(f"photos/{k}.png")
        content["images"].append({"id": 2 - k, "file_name": f"{k}.png"})
        for box, name in zip(boxes, names):
            ids = {"image_id": 2 - k, "category_id": 7 + [*CLASSES].index(name)}
            content["annotations"].append(ids | {"bbox": [*box[:2], *(box[2:] - box[:2])]})
    Path("photos/labels.json").write_text(json.dumps(content))


def command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_classes_are_told_apart_by_colour_and_boxes_fit_each_shape(model, rng):
    assert model.classes == [*CLASSES]
    strays = []
    for image, truth, names in (photo(rng) for _ in range(6)):
        found = model.detect(image)
        table = overlaps(truth, found.boxes[:3])
        assert table.max(1).min() > 0.75
        assert found.labels[table.argmax(1)].tolist() == names
        strays += found.labels[3:].tolist()
    assert "=red" not in strays  # green was taught a box on nothing
    assert len(model.detect(scene(rng, (130, 270))).labels) == 0


def test_validation_gives_figures_a_threshold_and_the_doubtful_photos(model):
    clean, spoiled = (each.validation for each in model.members)
    assert min(clean["ap50"], clean["precision"], clean["recall"]) > 0.9
    assert clean["threshold"] == model.search.threshold
    assert not {"may_lack_a_label", "may_have_a_wrong_label"} & {*clean}
    assert spoiled["may_lack_a_label"] == ["images[3]"]
    assert spoiled["may_have_a_wrong_label"] == ["images[5]"]
    assert 25 < model.search.min_height < 45 < 66 < model.search.max_height


def test_the_threshold_is_drawn_from_the_best_gap_towards_the_usual_one():
    scores, hits = np.array([0.99, 0.95, 0.75, 0.1]), np.array([1, 2, 2, 2])
    assert best_threshold(Curve(scores, hits, np.array([0, 0, 1, 2]), 2, 2)) == 0.65
    assert best_threshold(Curve(scores, 0 * hits, np.arange(1, 5), 2, 2)) == 0.45


def test_a_stored_or_pickled_model_keeps_every_class_and_step(model, tmp_path, rng):
    model.save(tmp_path / "m")
    expected = model.detect(image := photo(rng)[0], threshold=-np.inf)
    for again in (rcov.Detector.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        found = pickle.loads(pickle.dumps(again.detect(image, threshold=-np.inf)))
        assert_array_equal(found.boxes, expected.boxes)
        assert_array_equal(found.labels, expected.labels)
        assert again.only("green").validation == model.others[0].validation
    refiner = model.steps[1]
    replace(model, steps=(replace(refiner, weights=refiner.weights[1:]),)).save(tmp_path / "m")
    with pytest.raises(InputError, match="do not fit"):
        rcov.Detector.load(tmp_path / "m")


def test_a_shared_scan_scores_as_each_class_does_alone(model, rng):
    planes = to_planes(image := photo(rng)[0], True)
    grid = Grid.over(planes.shape, model.window, 4)
    together = scan_all([each.classifier for each in model.members], planes, grid).scores
    assert_array_equal(together, [model.only(name).score_map(image, 4) for name in CLASSES])


def test_classes_reach_every_output_and_others_results_score_as_the_model(labelled):
    detect = "detect photos --model model.npz"
    assert "green  photos/0.png" in command(f"{detect} --draw out")
    rows = list(csv.DictReader(command(f"{detect} --format csv").splitlines()))
    assert {row["class"] for row in rows} == {"'=red", "green"}
    detect += " --format coco --threshold 0"
    Path("by-id.json").write_text(text := command(f"{detect} --coco-ids photos/labels.json"))
    assert {each["category_id"] for each in json.loads(text)} == {7, 8}
    command("evaluate photos --model model.npz --results by-id.json")
    table = pd.read_csv("evaluation/summary.csv", index_col=["model", "class"])
    columns = ["ap50", "ap75", "ap", "objects"]
    assert_allclose(table.loc["by-id.json", columns], table.loc["model.npz", columns], atol=0.02)
    assert table.loc[("model.npz", "(mean)"), ["ap75", "precision", "recall"]].min() >= 0.9
    assert command("evaluate photos --model model.npz --category green").count("model.npz") == 1
    with pytest.raises(InputError, match="choose a class with --category"):
        command("evaluate photos --model fast")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"image_id": 9}, "image_id 9 is not"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "fractions"),
        ({"bbox": [5, 5, -4, 9]}, "negative side"),
        ({"score": None}, "not a number"),
    ],
)
def test_unusable_results_are_refused_with_the_cause(change, message, labelled):
    entry = {"image_id": 0, "category_id": 7, "bbox": [5, 5, 40, 40], "score": 1}
    Path("boxes.json").write_text(json.dumps([entry | change]))
    with pytest.raises(InputError, match=message):
        read_results(Path("boxes.json"), read_labelled(Path("photos"), several=True))


def test_one_photo_trains_but_is_not_called_validated(rng, caplog):
    images, boxes, _ = zip(*(photo(rng) for _ in range(2)))
    both = np.vstack([boxes[0], boxes[1] + [0, 130, 0, 130]])
    model = rcov.train([np.vstack(images)[..., 1]], [both])
    assert "not validated" in caplog.text
    assert not model.classifier.layout.colour and "ap50" not in model.validation
    with pytest.raises(InputError, match="2 objects of the class b"):
        rcov.train([np.vstack(images)], [np.vstack([both, both[:1]])], [[*"aaaaabb"]])


@pytest.mark.parametrize("mirrored", [False, True])
def test_boxes_follow_a_varied_photo(mirrored, rng):
    planes = np.zeros((1, 90, 140), np.uint8)
    planes[0, 20:26, 100:106] = 255
    for _ in range(4):
        image, (box,) = varied(planes, np.array([[100, 20, 106, 26.0]]), Tuning(), mirrored, rng)
        centre = np.argwhere(image[0] > (int(image.max()) + np.median(image)) / 2).mean(0) + 0.5
        assert_allclose(centre[::-1], (box[:2] + box[2:]) / 2, atol=0.6)


def test_a_box_is_cut_out_as_pillow_does_with_edge_pixels_repeated(rng):
    image = rng.integers(0, 256, (70, 90, 3), np.uint8)
    wider = Image.fromarray(np.pad(image, ((40, 40), (40, 40), (0, 0)), "edge"))
    boxes = np.array([[10.3, 5.5, 80.1, 60], [-20, -7.2, 15, 20], [70, 50, 85.5, 62.25]])
    for box, patch in zip(boxes, cut_out(to_planes(image, True), boxes, (4, 30, 18))):
        expected = wider.resize((18, 30), Image.Resampling.BILINEAR, (box + 40).tolist())
        assert_allclose(np.moveaxis(patch[1:], 0, -1), np.array(expected, float), atol=1)


def test_neighbourhoods_agree_with_a_table_of_all_pairs(rng):
    corners, sides = rng.uniform(0, 60, (300, 2)), rng.uniform(20, 60, (300, 1))
    boxes, scores = np.hstack([corners, corners + sides]), rng.random(300).astype(np.float32)
    leaders, means, facts = neighbourhoods(boxes, scores)
    table, areas = overlaps(boxes, boxes), sides.ravel() ** 2
    shared, alike = table * (areas[:, None] + areas) / (1 + table), table > 0.6
    holds = ~alike & (areas[:, None] > 1.25**2 * areas) & (shared > 0.6 * areas)
    assert alike[leaders].any(0).all() and alike[leaders][:, leaders].sum() == len(leaders)
    sums, counts = np.log1p(alike @ scores), np.log(alike.sum(1))
    expected = [scores, sums, counts, (holds.T * scores).max(1), (holds * scores).max(1)]
    assert_allclose(facts, np.transpose(expected)[leaders], rtol=1e-5)
    weights = alike[leaders] * scores**2
    assert_allclose(means, weights @ boxes / weights.sum(1)[:, None], rtol=1e-5)


def test_a_finer_search_does_not_raise_the_scores_that_neighbours_give(model, rng):
    rescoring, image = replace(model.only("=red"), steps=model.steps[:1]), photo(rng)[0]
    usual, fine = (rescoring.detect(image, *grid).scores[0] for grid in ((4, 1.25), (2, 1.1)))
    assert abs(fine - usual) < 2


def test_colour_in_the_photos_with_objects_alone_is_not_learned(rng):
    images, boxes, _ = map(list, zip(*(photo(rng) for _ in range(9))))
    images, boxes = [*images, scene(rng, (130, 270))], [*boxes, []]
    with pytest.raises(InputError, match="only the objects or only the backgrounds"):
        rcov.train(images, boxes, features=["hues"])
    assert not rcov.train(images, boxes).classifier.layout.colour
