from pathlib import Path

import naive
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score

from rcov.datasets.matrices import read_matrices
from rcov.errors import InputError
from rcov.learn.matrix_methods import tangent_regression
from rcov.runner.recipe_files import load_recipe
from rcov.runner.study import run_study


@pytest.fixture
def arrays(rng):
    labels = np.arange(72) % 2
    x = naive.random_spd(rng, 72, 3, 0.7) * (1 + labels)[:, None, None]
    return {"X": x, "y": np.array(["left", "=right"])[labels], "groups": np.arange(72) // 18}


def saved(path, arrays):
    np.savez(path / "own.npz", **arrays)
    return path / "own.npz"


def test_estimators_are_compared_on_shared_folds_and_tracked(project, arrays):
    Path("mine.toml").write_text(
        'extends = "matrices"\nfile = "own.npz"\n'
        'methods = ["mkl", "tangent-regression", "short", "tuned-regression"]\n'
        'variants.short = { estimator = "logitboost", n_estimators = 2 }'
    )
    saved(project, arrays)
    summary = pd.read_csv(run_study(load_recipe("mine.toml")) / "summary.csv", index_col="method")
    expected = cross_val_score(tangent_regression(), **arrays, cv=LeaveOneGroupOut()).mean()
    assert summary.loc["tangent-regression", "accuracy"] == pytest.approx(expected, abs=1e-6)
    assert summary["accuracy"].min() > 0.6
    gaps = summary["accuracy"] - expected - summary["minus_baseline"]
    assert gaps.drop("tangent-regression").abs().max() < 1e-5
    client = MlflowClient(f"sqlite:///{project}/mlflow.db")
    runs = client.search_runs([client.get_experiment_by_name("mine").experiment_id])
    (short,) = (run for run in runs if run.info.run_name == "short")
    assert short.data.params["logitboost.n_estimators"] == "2"
    assert len(client.get_metric_history(short.info.run_id, "split/accuracy")) == 4
    with pytest.raises(InputError, match=r"short: .*depth"):
        run_study(load_recipe("mine.toml", ["variants.short.depth=2"]))


@pytest.mark.parametrize(("size", "within"), [(3, None), (18, None), (6, "person"), (0, "person")])
def test_each_sample_is_tested_once_and_apart_from_its_group(size, within, arrays, tmp_path):
    groups, person = np.arange(72) // max(size, 1), np.arange(72) // 36
    given = {"X": arrays["X"], "y": arrays["y"], "person": person}
    data = read_matrices(saved(tmp_path, given | ({"Group": groups} if size else {})), within)
    folds = data.folds(5, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(72))
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert len(set(person[[*train, *test]])) == (1 if within else 2)


def test_labels_may_be_a_column_or_padded_bytes(arrays, tmp_path):
    clean = read_matrices(saved(tmp_path, arrays)).fingerprint
    padded = np.where(np.arange(72) % 3, arrays["y"], np.strings.add(arrays["y"], " "))
    for y in (arrays["y"][:, None], padded.astype("S")):
        assert read_matrices(saved(tmp_path, arrays | {"y": y})).fingerprint == clean


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("X", np.transpose, r"shape \(..., d, d\)"),
        ("X", np.negative, r"X\[0\] is not positive definite"),
        ("y", lambda y: y[1:], "each of 72 samples"),
        ("y", lambda y: y.astype(object), "labels as numbers or str"),
        ("y", lambda y: np.linspace(0, 1, 72), "must hold classes"),
        ("y", lambda y: np.arange(72) < 18, "one class alone"),
        ("groups", lambda g: np.where(g > 2, np.nan, g), r"groups\[54\] is missing"),
        ("groups", np.zeros_like, "nothing to train on"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(name, change, message, arrays, tmp_path):
    with pytest.raises(InputError, match=rf"own\.npz.*{message}"):
        read_matrices(saved(tmp_path, arrays | {name: change(arrays[name])})).folds(5, 0)
