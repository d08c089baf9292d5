import json
import pickle
import subprocess
import sys
from dataclasses import dataclass, replace

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import train

from rcov import Detector, region_covariances, spd
from rcov.detect import modelfile, scan
from rcov.detect.grouping import Detections, greedy, mean_shift
from rcov.detect.search import Candidates
from rcov.detect.steps import supported
from rcov.errors import InputError


@pytest.mark.parametrize("stride", [8, 3, 50])
def test_a_map_equals_the_scores_of_crops_to_the_bit(detector, street, stride, monkeypatch):
    monkeypatch.setattr(scan, "BLOCK", 40)
    image = street[:170, :130]
    scores, wide = detector.score_map(image, stride), np.pad(image, 1, "edge")
    crops = np.lib.stride_tricks.sliding_window_view(wide, (130, 66))[::stride, ::stride]
    assert_array_equal(
        scores, detector.score_windows(crops.reshape(-1, 130, 66)).reshape(crops.shape[:2])
    )


def test_small_and_blank_images_give_no_boxes(detector, rng):
    eager = replace(
        detector, classifier=replace(detector.classifier, thresholds=np.full(5, -1e9, "f"))
    )
    for image in (
        rng.random((127, 200)),
        np.zeros((1, 1)),
        np.zeros((0, 0)),
        np.full((200, 200), 0.5),
    ):
        boxes, scores = eager.detect(image)
        assert (boxes.shape, scores.shape) == ((0, 4), (0,))
    assert detector.score_map(np.zeros((20, 72))).shape == (0, 2)
    assert detector.score_windows([]).shape == (0,)


@pytest.mark.parametrize("strategy", ["image", "window"])
@pytest.mark.parametrize("grouping", ["greedy", "vote", "support", "mean-shift"])
def test_boxes_are_tight_on_the_figures(detector, street, strategy, grouping):
    options = {"strategy": strategy, "grouping": grouping, "nested": 0}  # it had no decoys
    boxes, scores = detector.detect(street, threshold=0.5, **options)
    assert (np.diff(scores) <= 0).all()
    for x, y, height in ((90, 120, 110), (240, 130, 170)):
        truth = np.array([x - 0.205 * height, y - height / 2, x + 0.205 * height, y + height / 2])
        assert abs(boxes - truth).max(1).min() < 0.2 * height


def test_a_part_speaks_for_the_whole_and_a_cluster_for_its_box():
    whole, legs, other = [0, 0, 40, 100], [8, 40, 32, 100], [200, 0, 240, 100]
    boxes, ones = np.array([whole, legs, other, other], float), np.ones(4)
    found = Candidates(boxes, ones, boxes, np.array([3, 3.5, 3, 3], np.float32), ones * 12)
    for nested, winner in ((0, legs), (0.3, whole)):
        clusters = supported(found, nested)
        kept, _ = greedy(Detections(clusters.boxes, clusters.scores), 0.65)
        assert sorted(kept.round().tolist()) == [winner, other]
    plain = supported(found, 0)
    alone, twice = (plain.scores[plain.boxes[:, 0].round() == x].item() for x in (0, 200))
    assert twice > alone


def test_a_threshold_only_cuts_the_supported_boxes_short(detector, street):
    boxes, scores = detector.detect(street, grouping="support")
    middle = float(scores[:2].mean())
    assert_array_equal(detector.detect(street, grouping="support", threshold=middle)[0], boxes[:1])


def test_heights_and_thresholds_bound_the_boxes(detector, street):
    boxes, scores = detector.detect(
        street, min_height=60, max_height=80, threshold=0.1, grouping="none", padding=0
    )
    assert_allclose(
        [np.min(boxes[:, 3] - boxes[:, 1]), np.max(boxes[:, 3] - boxes[:, 1])], [60, 80], atol=1
    )
    assert scores.min() > 0.1
    assert detector.detect(street, threshold=-np.inf).scores.min() > 0


def test_padding_finds_a_figure_at_the_border(detector, street):
    cut = street[62:, 66:]
    assert detector.detect(cut, grouping="none").boxes[:, :2].max(1).min() < 5
    assert detector.detect(cut, grouping="none", padding=0).boxes[:, :2].min() > 12


@pytest.mark.parametrize(
    "option", [{"stride": 0}, {"scale_step": 1}, {"min_height": 0.01}, {"grouping": "x"}]
)
def test_bad_options_are_named(detector, street, option):
    with pytest.raises(InputError, match=next(iter(option))):
        detector.detect(street, **option)


def test_greedy_suppression_matches_the_naive_loop(rng):
    corners = rng.uniform(-50, 900, (400, 2))
    boxes = np.hstack([corners, corners + rng.lognormal(4, 0.6, (400, 2))])
    assert_array_equal(
        greedy(Detections(boxes, -np.arange(400.0)), 0.4).boxes, boxes[naive.greedy(boxes, 0.4)]
    )


def test_mean_shift_finds_the_centre_of_each_cluster(rng):
    true = np.array([[0, 0, 40, 100], [200, 50, 280, 250]])
    boxes = np.repeat(true, 80, 0) + np.tile(rng.normal(0, 3, (160, 2)), 2)
    modes = mean_shift(Detections(boxes, np.linspace(2, 1, 160)), 0.65, (0.16, 0.13))
    assert_allclose(modes.boxes, true, atol=1.5)


def test_boxes_can_be_ranked_by_their_mean_margin(detector, street):
    options = {"grouping": "none", "padding": 0, "max_height": 96}
    least, mean = (detector.detect(street, ranking=way, **options) for way in ("least", "mean"))
    assert sorted(least.boxes.tolist()) == sorted(mean.boxes.tolist())
    left, top = np.rint(mean.boxes[0, :2] - detector.object_box[:2]).astype(int)
    why = detector.explain(np.pad(street, 1, "edge")[top : top + 130, left : left + 66])
    assert_allclose(mean.scores[0], why.margins.mean(), atol=1e-4)


def test_no_search_goes_further_out_than_was_mined(detector, street):
    near = replace(detector, border=4)
    wanted, limit = (near.detect(street, padding=p, grouping="none") for p in (32, 4))
    assert_array_equal(wanted.boxes, limit.boxes)
    assert len(wanted.boxes) < len(detector.detect(street, padding=32, grouping="none").boxes)


@dataclass
class Widening:
    """A further step, which moves the boxes and turns the ranking round."""

    offsets: np.ndarray
    ceiling: float

    def check(self):
        assert self.offsets.shape == (4,)

    def __call__(self, candidates, image):
        boxes = candidates.boxes + self.offsets * candidates.scales[:, None]
        return candidates._replace(boxes=boxes, scores=self.ceiling - candidates.scores)


def test_a_further_step_is_applied_and_stored(detector, street, tmp_path, monkeypatch):
    monkeypatch.setitem(modelfile.KINDS, "widening", Widening)
    replace(detector, steps=(Widening(np.array([-2.0, 0, 2, 0]), 50),)).save(tmp_path / "m")
    options = {"grouping": "none", "padding": 0, "max_height": 96}
    plain = detector.detect(street, **options)
    found = Detector.load(tmp_path / "m").detect(street, threshold=20, **options)
    assert_allclose(found.scores, 50 - plain.scores[::-1])
    assert_allclose(found.boxes[0], plain.boxes[-1] + [-2, 0, 2, 0])


@pytest.mark.parametrize(
    "nodes",
    [
        [["__import__", [], []]],
        [["add", [0, 0], []]],
        [["pixel", [], [0, 900, 0]]],
        [["pixel", [], [7, 0, 0]]],
        [["pixel", [], [0, 0.5, 0]]],
        [["pixel", [], [0, 0, 0]], *[["sqrt", [k], []] for k in range(50_000)]],
        [["X", [], []], *[["logm", [k], []] for k in range(50)]],
        [["X", [], []], ["powm", [0], [1e9]]],
        [["X", [], []], ["constant", [], [3, 3, 1]], ["matmul", [0, 1], []]],
        "text",
    ],
)
@pytest.mark.parametrize("part", ["map", "chart"])
def test_a_malformed_or_huge_formula_is_refused(detector, part, nodes, tmp_path):
    detector.save(path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    header = json.loads(arrays.pop("header").tobytes())
    encoding = header["classifier"]["encoding"]
    graph = (encoding["layout"]["maps"] if part == "map" else encoding["charts"])[0]["graph"]
    graph.update(nodes=nodes, outputs=[len(nodes) - 1] * len(graph["outputs"]))
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.raises(InputError, match="not an rcov model"):
        Detector.load(path)


def test_a_used_detector_works_in_another_process(detector, street):
    expected = detector.score_map(street)
    code = "import pickle, sys; m, x = pickle.load(sys.stdin.buffer); print(m.score_map(x).sum())"
    given = pickle.dumps((detector, street))
    printed = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True).stdout
    assert_allclose(float(printed), expected.sum())


def test_a_saved_model_scores_the_same(detector, street, tmp_path):
    detector.save(tmp_path / "model")
    assert_array_equal(
        Detector.load(tmp_path / "model").score_map(street), detector.score_map(street)
    )
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_damaged_and_newer_files_get_a_clear_error(detector, tmp_path):
    detector.save(path := tmp_path / "model.npz")
    whole, arrays = path.read_bytes(), dict(np.load(path))
    for content in (whole[: len(whole) // 2], b"", b"hello", whole[:300] + b"xx" + whole[302:]):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Detector.load(path)
    np.savez(path, **arrays | {"subwindows": arrays["subwindows"] + 999})
    with pytest.raises(InputError, match="outside the window"):
        Detector.load(path)
    np.savez(path, header=np.frombuffer(json.dumps({"version": 99}).encode(), np.uint8))
    with pytest.raises(InputError, match="newer"):
        Detector.load(path)


@pytest.mark.parametrize("name", ["paper", "fast"])
def test_an_explanation_adds_up_to_the_score(name, synthetic):
    model, verdicts = Detector.load(name), set()
    crops = [crop[0] for crop in synthetic.test_positives]
    scores = model.score_windows(crops)
    for k in (scores.argmax(), scores.argmin()):
        why = model.explain(crops[k])
        margin = why.margins[-1] if model.classifier.soft else why.margins.min()
        if (level := why.rejected_at) is not None:
            margin = level + 1 - len(why.margins) + why.margins[level] / (1 - why.margins[level])
        assert_allclose([why.score, margin], scores[k], atol=1e-3)
        assert len(why.subwindows) == len(why.contributions) == len(model.learners)
        verdicts.add(why.rejected_at is None)
    assert verdicts == {True, False}
    assert len(why.draw().axes[2].patches) == len(why.margins)


@pytest.mark.parametrize("chart", ["mean-tangent", "identity-tangent"])
def test_equation_27_in_the_papers_coordinates_gives_the_margins(chart, synthetic, settings):
    model = Detector(train(synthetic.train, settings, chart)[-1].classifier, (0, 0, 64, 128))
    window = np.array([16, 16, 80, 144])
    for (crop,) in synthetic.test_positives[:8]:
        sums = np.zeros(len(model.thresholds))
        for g in model.learners:
            matrix = region_covariances(crop, g.subwindow + 16, g.features, window=window)
            vector = spd.tangent_vectors(matrix + model.jitter * np.eye(8), g.base_point)
            sums[g.level] += g.coefficients @ vector + g.intercept
        assert_allclose(sums - model.thresholds, model.explain(crop).margins, atol=0.05)
