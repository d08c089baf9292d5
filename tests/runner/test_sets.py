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
        "subspace": ["mkl", "nn", "simple-mkl", "gda", "proj-pls"],
        "covariance": ["mkl", "nn", "simple-mkl", "cdl-lda", "cdl-pls"],
    }
    assert summary["accuracy"].min() > 0.9
    assert pd.read_csv(out / "lambda.csv")["lambda"].tolist() == [0, 10, 0, 10]


def test_kernels_are_learned_across_descriptors(faces):
    assert (
        pd.read_csv(youtube(faces, "features=[rich]", "methods=[mkl]") / "summary.csv")["accuracy"][
            0
        ]
        > 0.8
    )


def test_unusable_sets_are_named(faces):
    with pytest.raises(InputError, match="has 9 sets"):
        youtube(faces, "test_sets=7")
    with pytest.raises(InputError, match="do not span 20"):
        youtube(faces, "subspace_size=20")
    Image.new("L", (5, 5)).save(faces / "cy" / "0" / "odd.png")
    with pytest.raises(InputError, match=r"odd\.png: its size is 5x5"):
        youtube(faces)
