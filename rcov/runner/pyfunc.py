"""A detector as an MLflow model: `mlflow.pyfunc.load_model("runs:/<id>/model").predict(image)`."""

import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from rcov.detect.detector import Detector
from rcov.runner.tracking import Run


class _Model:
    def __init__(self, path: str) -> None:
        self.detector = Detector.load(Path(path))

    def predict(self, image: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        boxes, scores = self.detector.detect(image, **(params or {}))
        return pd.DataFrame(boxes, columns=["x1", "y1", "x2", "y2"]).assign(score=scores)


_load_pyfunc = _Model  # the name that MLflow looks for


def log_model(run: Run, model: Path) -> None:
    import mlflow.pyfunc

    # rcov itself is left out: it is not on PyPI, where the name could be anyone's.
    needs = [f"{name}=={version(name)}" for name in ("numba", "numpy", "pandas", "pillow", "scipy")]
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work) / "model"
        mlflow.pyfunc.save_model(
            str(folder), loader_module=__name__, data_path=str(model), pip_requirements=needs
        )
        run.log_file(folder)
