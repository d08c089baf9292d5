import pandas as pd
import pytest
from PIL import Image

from rcov.errors import InputError
from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study


@pytest.fixture
def faces(project, rng):
    """Each generated person varies in three directions of their own."""
    for person in ("ann", "=bo|b", "cy"):
        directions = rng.normal(size=(3, 144))
        for clip in range(9):
            (folder := project / "=faces" / person / str(clip)).mkdir(parents=True)
            for frame in range(rng.integers(6, 10)):
                pixels = 128 + 20 * rng.normal(size=3) @ directions + rng.normal(0, 8, 144)
                Image.fromarray(pixels.clip(0, 255).astype("u1").reshape(12, 12)).save(
                    folder / f"{frame}.png"
                )
    return project / "=faces"


def youtube(data, *assignments):
    return run_study(load_recipe("youtube", ["splits=2", "subspace_size=3", *assignments]), data)


def test_the_youtube_protocol_fills_both_tables(faces):
    out = youtube(faces, "lambda_sweep=[0]")
    summary = pd.read_csv(out / "summary.csv")
    assert summary.groupby("features")["method"].agg(list).to_dict() == {
        "subspace": ["mkl", "nn", "simple-mkl", "unit-simple-mkl", "gda", "proj-pls"],
        "covariance": ["mkl", "nn", "simple-mkl", "unit-simple-mkl", "cdl-lda", "cdl-pls"],
    }
    assert summary["accuracy"].min() > 0.9
    assert pd.read_csv(out / "lambda.csv")["lambda"].tolist() == [0, 10, 0, 10]


def test_kernels_are_learned_across_descriptors_and_their_weights_are_kept(faces):
    out = youtube(faces, "features=[rich+regions+rings+shape]", "methods=[mkl, simple-mkl]")
    assert pd.read_csv(out / "summary.csv")["accuracy"][0] > 0.8
    weights = pd.read_csv(out / "weights.csv")
    assert weights["descriptor"].nunique() == 12
    assert weights.groupby("method")["share"].sum().tolist() == pytest.approx([1, 1], abs=1e-4)
    assert "The structure cost helps" in (out / "report.md").read_text()


def test_unusable_sets_are_named(faces):
    with pytest.raises(InputError, match="has 9 sets"):
        youtube(faces, "test_sets=7")
    with pytest.raises(InputError, match="do not span 20"):
        youtube(faces, "subspace_size=20")
    with pytest.raises(InputError, match="need colour"):
        youtube(faces, "features=[colour]")
    with pytest.raises(InputError, match="unknown features 'hogs'"):
        youtube(faces, "features=[rich+hogs]")
    Image.new("L", (5, 5)).save(faces / "cy" / "0" / "odd.png")
    with pytest.raises(InputError, match=r"odd\.png: its size is 5x5"):
        youtube(faces)
