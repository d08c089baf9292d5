"""A detector as an MLflow model: `mlflow.pyfunc.load_model("runs:/<id>/model").predict(image)`."""

import json
import tempfile
import warnings
from dataclasses import asdict
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from rcov.detect.detector import Detector
from rcov.runner.tracking.runs import Run

COLUMNS = ["x1", "y1", "x2", "y2", "score"]
UNSET = 0.0  # MLflow's params cannot be None, so a height of 0 stands for no limit
_TYPES = {int: "long", float: "double", str: "string"}


class LoggedDetector:
    def __init__(self, path: str) -> None:
        self.detector = Detector.load(Path(path))

    def predict(self, image: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        given = (params or {}).items()
        options = {k: v for k, v in given if not (k.endswith("_height") and v == UNSET)}
        if self.detector.others:  # MLflow fills in the first class's defaults, and each has its own
            first = asdict(self.detector.searching())
            options = {name: value for name, value in options.items() if value != first[name]}
        found = self.detector.detect(image, **options)
        table = pd.DataFrame(found.boxes, columns=COLUMNS[:4]).assign(score=found.scores)
        return table.assign(label=found.labels) if self.detector.others else table


def _signature(detector: Detector) -> ModelSignature:
    """Without one, MLflow drops the caller's params. An image has too many forms to be in it."""
    defaults = {k: UNSET if v is None else v for k, v in asdict(detector.searching()).items()}
    whole = ("stride", "padding")
    values = {k: v if k in whole or isinstance(v, str) else float(v) for k, v in defaults.items()}
    label = [ColSpec("string", "label")] if detector.others else []
    return ModelSignature(
        outputs=Schema([*(ColSpec("double", name) for name in COLUMNS), *label]),
        params=ParamSchema([ParamSpec(k, _TYPES[type(v)], v) for k, v in values.items()]),
    )


def _requirement() -> str:
    """rcov is not on PyPI, where the name could be anyone's, so this says where it came from."""
    origin = json.loads(distribution("rcov").read_text("direct_url.json") or "{}")
    url = origin.get("url", Path(__file__).parents[3].as_uri())
    if control := origin.get("vcs_info"):
        url = f"{control['vcs']}+{url}@{control['commit_id']}"
    return f"rcov @ {url}"


def log_model(run: Run, model: Path) -> None:
    import mlflow.pyfunc

    with run.new_model("model") as logged, tempfile.TemporaryDirectory() as work:
        if not logged:
            return
        with warnings.catch_warnings(action="ignore"):  # it asks for an example of the input
            mlflow.pyfunc.save_model(
                folder := f"{work}/model",
                loader_module="rcov.runner.pyfunc",
                data_path=str(model),
                mlflow_model=Model(run_id=run.id, model_id=logged),
                signature=_signature(Detector.load(model)),
                pip_requirements=[_requirement()],
            )
        run.client.log_model_artifacts(logged, folder)
