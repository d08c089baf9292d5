import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rcov import Detector
from rcov.datasets.labels import Photo
from rcov.detect.grouping import Detections, Found
from rcov.detect.scan import Scan
from rcov.detect.scoring import Truth, curve, figures, ignoring_under
from rcov.evaluate import opencv
from rcov.evaluate.det import Evidence, evaluate_windows
from rcov.runner.photos import evaluate_photos


def test_miss_rates_are_read_at_real_thresholds_and_never_beyond_the_curve():
    scans = [Scan(np.arange(k, 1000, 10, dtype="f"), 300) for k in range(10)]
    evidence = Evidence.gather(np.array([5, 950, 989, 998.5, 2000]), list("aabbc"), scans)
    assert_array_equal(evidence.miss_rates([1e-1, 1e-2, 1e-3, 1e-4]), [0.2, 0.6, 0.6, np.nan])
    assert evidence.learners_per_window == 3
    assert_array_equal(evidence.false_positive_photos[:3], [9, 8, 7])


def test_intervals_resample_photos_not_crops(rng):
    scores, scans = rng.normal(2, 1, 100), [Scan(rng.normal(size=500), 0) for _ in range(40)]
    once = Evidence.gather(scores, np.arange(100), scans).resampled([0.05], 50)
    mirrored = Evidence.gather(scores.repeat(2), np.arange(100).repeat(2), scans).resampled(
        [0.05], 50
    )
    assert_allclose(once, mirrored)
    assert once.std() > 0.02


def test_level_points_are_those_of_the_shorter_cascades(synthetic, history):
    test = synthetic.test_positives, synthetic.test_photos, synthetic.test_backgrounds[:5]
    whole, short = (evaluate_windows(history[k - 1].classifier, *test, levels=k) for k in (5, 2))
    assert_array_equal(np.array(whole.level_points())[:, :2], short.level_points())
    assert_array_equal(opencv.evaluate_windows(*test, 8, 1.2).windows, whole.windows)


def test_the_caltech_rules():
    people = np.array([[0, 0, 90, 100], [200, 0, 241, 100], [400, 0, 420, 50.0]])
    photo = ignoring_under(Truth(people, np.empty((0, 4))), 60)
    boxes = np.array([[400, 0, 420, 50], [25, 0, 66, 100], [24, 0, 65, 100], [200, 0, 241, 100.0]])
    found = Detections(boxes, np.array([4.0, 3, 2, 1]))  # ignored, hit once resized, repeat, hit
    result = curve([found], [photo], 0.41)
    assert_array_equal([result.hits, result.false_positives], [[1, 1, 2], [0, 1, 1]])
    assert_allclose(result.log_average_miss_rate(), (0.5**8 * 1e-10) ** (1 / 9))


@pytest.mark.parametrize("seed", range(3))
def test_average_precision_agrees_with_pycocotools(seed):
    rng, photos, found, truth, results = np.random.default_rng(seed), [], [], [], []
    for image in range(12):
        xywh = rng.uniform(20, 120, (rng.integers(1, 6), 4))
        guesses = abs(
            xywh[rng.integers(len(xywh), size=130 if image else 0)]
            + rng.normal(0, 14, (130 if image else 0, 4))
        )
        crowd, scores = rng.random(len(xywh)) < 0.2, rng.random(len(guesses))
        boxes, detections = (np.hstack([b[:, :2], b[:, :2] + b[:, 2:]]) for b in (xywh, guesses))
        photos.append(Truth(boxes[~crowd], boxes[crowd]))
        found.append(Detections(detections, scores))
        common = {"image_id": image, "category_id": 1}
        truth += [
            common | {"bbox": list(b), "area": 1, "iscrowd": int(c)} for b, c in zip(xywh, crowd)
        ]
        results += [common | {"bbox": list(b), "score": s} for b, s in zip(guesses, scores)]
    coco = COCO()
    annotations = [each | {"id": k} for k, each in enumerate(truth, 1)]
    coco.dataset = {
        "info": {},
        "images": [{"id": k} for k in range(12)],
        "categories": [{"id": 1}],
        "annotations": annotations,
    }
    coco.createIndex()
    theirs = COCOeval(coco, coco.loadRes(results), "bbox")
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    ours = figures(found, photos)
    assert_allclose([ours["ap"], ours["ap50"], ours["ap75"]], theirs.stats[:3])


def test_detections_well_under_the_least_height_count_neither_way(tmp_path, monkeypatch):
    boxes = np.array([[300, 0, 320, 50], [400, 0, 420, 50], [0, 0, 60, 150], [200, 0, 233, 80.0]])
    found = Found.of(["object"], [Detections(boxes, np.array([4.0, 3, 2, 1]))])
    monkeypatch.setattr(Detector, "detect", lambda *_, **options: found)
    Image.new("L", (500, 200)).save(path := tmp_path / "a.png")
    photos = [Photo(path, boxes[2:3], np.empty((0, 4)), ("person",))]
    summary = evaluate_photos(["fast"], photos, tmp_path / "out", {}, ignore_under=100)
    assert summary["log_average_miss_rate"][0] < 1e-9
    assert len(pd.read_csv(tmp_path / "out/curves.csv")) == 2  # 80 pixels is not under 100 / 1.25
