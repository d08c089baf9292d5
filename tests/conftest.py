import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import TINY, train

from rcov.datasets.synthetic import generate_synthetic, scene
from rcov.detect.detector import Detector
from rcov.training.settings import Training

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
DATA = os.environ.get("RCOV_DATA")


@pytest.fixture(scope="session", autouse=True)
def _without_data():
    """Commands must not find the data by themselves. Workers have started by now, and know it."""
    os.environ.pop("RCOV_DATA", None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    if not DATA:
        pytest.skip("RCOV_DATA is not set")
    return Path(DATA).resolve()


@pytest.fixture(scope="session")
def synthetic():
    return generate_synthetic(200)


@pytest.fixture(scope="session")
def settings():
    return Training(
        descriptor={"cell": 4},
        levels={"count": 5, "max_learners": 8},
        boosting={"subwindows": 8},
        mining={"negatives": 400, "stride": 8, "scale_step": 1.2, "mirror": False},
    )


@pytest.fixture(scope="session")
def history(synthetic, settings):
    return train(synthetic.train, settings)


@pytest.fixture(scope="session")
def detector(synthetic, history):
    return Detector(history[-1].classifier, synthetic.train.object_box, border=16)


@pytest.fixture(scope="session")
def street():
    return scene(np.random.default_rng(5), (250, 330), ((90, 120, 110), (240, 130, 170)))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making a store takes seconds, so tests copy this one."""
    from mlflow import MlflowClient

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path}").search_experiments()
    return path


@pytest.fixture
def project(tmp_path, monkeypatch, empty_store):
    """An empty working folder, with a store and tiny.toml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    shutil.copy(empty_store, tmp_path)
    (tmp_path / "tiny.toml").write_text(TINY)
    return tmp_path
