import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from support import rcov

from rcov import Detector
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
    write_signs(project / "signs" / "train", 30, rng)
    write_signs(project / "signs" / "test", 15, rng)
    commands = re.search(r"```sh\n(.*?)```", (DOCS / "training.md").read_text(), re.DOTALL)[1]
    for command in commands.replace("\\\n", "").splitlines():
        result = rcov(*shlex.split(command)[1:])
        assert result.returncode == 0, result.stderr
    assert pd.read_csv("evaluation/summary.csv")["ap50"][0] > 0.85


def test_training_from_crops_and_backgrounds_at_any_window_size(project, synthetic):
    groups = {
        "crops": synthetic.train.positives[:40],
        "scenes": [b.read() for b in synthetic.train.backgrounds[:4]],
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
