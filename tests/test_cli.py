import csv
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from support import rcov

from rcov import Detector, train
from rcov.datasets.labels import read_labelled
from rcov.datasets.synthetic import scene

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def photos(project, street, detector):
    detector.save("model.npz")
    for name in ("photos/a/=1.png", "photos/b/=1.png"):
        Path(name).parent.mkdir(parents=True)
        Image.fromarray(street).save(name)
    return project / "photos"


def test_a_corrupt_file_is_named_and_the_rest_are_done(photos, detector, street):
    (photos / "a" / "broken.jpg").write_text("no")
    result = rcov("detect", "photos", "--model", "model.npz", "--format", "csv", "--draw", "out")
    assert result.returncode == 1
    assert "broken.jpg" in result.stderr
    rows = list(csv.reader(result.stdout.splitlines()))[1:]
    np.testing.assert_allclose(
        np.array(rows)[:, 1:5].astype(float),
        np.tile(detector.detect(street).boxes, (2, 1)),
        atol=0.01,
    )
    assert sorted(path.as_posix() for path in Path("out").rglob("*.png")) == [
        "out/a/=1.png",
        "out/b/=1.png",
    ]


def test_globs_coco_results_and_figure_9(photos):
    result = rcov(
        "detect",
        "photos/a/*",
        "--model",
        "model.npz",
        "--format",
        "coco",
        "--grouping",
        "mean-shift",
        "--draw",
        "out",
    )
    assert result.returncode == 0
    assert set(json.loads(result.stdout)[0]) == {"image_id", "category_id", "bbox", "score"}
    assert Path("out/=1.png").exists()


def test_names_stay_text_and_photos_are_never_drawn_over(photos, monkeypatch):
    monkeypatch.chdir(photos / "a")
    words, before = ["detect", "=1.png", "--model", "../../model.npz"], Path("=1.png").read_bytes()
    assert rcov(*words, "--format", "csv").stdout.splitlines()[1].startswith("'=1.png,")
    assert "overwrite" in rcov(*words, "--draw", ".").stderr
    assert Path("=1.png").read_bytes() == before


def test_another_photo_is_never_drawn_over_and_repeating_works(photos):
    (photos / "2023").mkdir()
    Image.new("L", (300, 200)).save(other := photos / "2023" / "x.png")
    shutil.copy(photos / "a/=1.png", photos / "x.png")
    before, model = other.read_bytes(), ["--model", "model.npz"]
    for source in ("photos", "photos/x.png"):
        assert rcov("detect", source, *model, "--draw", "photos/2023").returncode == 1
    assert other.read_bytes() == before
    first, second = (rcov("detect", "photos", *model, "--draw", "photos/out") for _ in range(2))
    assert (first.returncode, second.returncode, first.stdout) == (0, 0, second.stdout)


def test_an_unwritable_drawing_loses_no_result(photos):
    Path("out").mkdir()
    Path("out/a").touch()
    result = rcov("detect", "photos", "--model", "model.npz", "--draw", "out")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "a/=1.png" in result.stdout
    assert Path("out/b/=1.png").exists()


def test_evaluating_twice_counts_no_figure_as_a_photo_and_keeps_other_results(photos):
    (photos / "a/=1.txt").write_text("0 0.273 0.48 0.137 0.44")
    words = ["evaluate", ".", "--model", "model.npz", "--model", "opencv-hog"]
    first, second, coarse = rcov(*words), rcov(*words), rcov(*words, "--stride", 32)
    assert (first.stdout, coarse.returncode) == (second.stdout, 0)
    assert pd.read_csv("evaluation/summary.csv")["photos"].tolist() == [2, 2]
    old, new = (pd.read_csv(f"evaluation/{each}curves.csv") for each in ("earlier/1/", ""))
    assert set(old.query("model == 'opencv-hog'").score) != set(
        new.query("model == 'opencv-hog'").score
    )


def write_signs(folder, count, rng):
    """Photos of a ring with a bar, labelled in YOLO's format."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for k in range(count):
        image, radius = Image.fromarray(scene(rng, (160, 200))), rng.uniform(16, 30)
        x, y = rng.uniform(radius, (200 - radius, 160 - radius))
        draw = ImageDraw.Draw(image)
        draw.circle(
            (x, y), radius, int(rng.integers(150, 255)), int(rng.integers(0, 90)), round(radius / 4)
        )
        draw.line((x - radius / 2, y, x + radius / 2, y), 30, round(radius / 4))
        image.save(folder / "images" / f"{k}.jpg")
        (folder / "labels" / f"{k}.txt").write_text(
            f"0 {x / 200} {y / 160} {radius / 100} {radius / 80}\n"
        )


def test_following_the_manual_trains_a_detector_for_another_object(project, rng):
    write_signs(project / "signs" / "train", 12, rng)
    write_signs(project / "signs" / "test", 15, rng)
    commands = re.search(r"```sh\n(.*?)```", (DOCS / "training.md").read_text(), re.DOTALL)[1]
    for command in commands.replace("\\\n", "").splitlines():
        result = rcov(*shlex.split(command)[1:])
        assert result.returncode == 0, result.stderr
    assert pd.read_csv("evaluation/summary.csv")["ap50"][0] > 0.85
    before = Path("sign-model/model.npz").read_bytes()
    assert "held-out objects" in Path("sign-model/report.md").read_text()
    paths = sorted(Path("signs/train/images").resolve().iterdir())
    same = train(paths, [p.boxes for p in read_labelled(Path("signs/train"))])
    stored = Detector.load("sign-model/model.npz")
    np.testing.assert_array_equal(same.steps[1].weights, stored.steps[1].weights)
    for path in Path("sign-model/work").glob("*/*/record.json"):
        path.unlink()  # as if it was stopped after the last cascade
    assert rcov(*shlex.split(commands.splitlines()[0])[1:]).returncode == 0
    other = rcov("train", "--images", "signs/test", "--out", "sign-model")
    assert "another job" in other.stderr
    assert Path("sign-model/model.npz").read_bytes() == before


def test_training_from_crops_and_backgrounds_at_any_window_size(project, synthetic):
    groups = {
        "crops": [crop[0] for crop in synthetic.train.positives[:40]],
        "scenes": [b.read()[0] for b in synthetic.train.backgrounds[:4]],
    }
    for folder, images in groups.items():
        Path(folder).mkdir()
        for k, image in enumerate(images):
            Image.fromarray(image).save(f"{folder}/{k}.png")
    small = ["--set", "soft.learners=[4,16]", "--set", "mining.negatives=500"]
    result = rcov(
        "train", "--positives", "crops", "--backgrounds", "scenes", "--window", "21x35", *small
    )
    assert result.returncode == 0, result.stderr
    assert "GB of memory" in result.stderr
    assert Detector.load("results/custom/model.npz").window == (35, 21)
