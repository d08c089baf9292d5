"""A saved view of the MLflow UI that overlays an output folder's DET curves."""

import json

from mlflow import MlflowClient

from rcov.reports.rates import rate_column
from rcov.reports.records import Results
from rcov.runner.tracking.runs import finished_runs

KEY = "det"
_SECTION = {"uuid": KEY, "name": "DET curves", "display": True, "columns": 1, "cardHeight": 280}
_CHART = {
    "uuid": "det-curves",
    "type": "LINE",
    "metricSectionId": KEY,
    "metricKey": "det/miss_rate",
    "selectedMetricKeys": ["det/miss_rate"],
    "yAxisKey": "metric",
    "scaleType": "log",
    "useGlobalXaxisKey": False,
    "xAxisKey": "metric",
    "selectedXAxisMetricKey": "det/fppw",
    "xAxisScaleType": "log",
    "lineSmoothness": 0,
}


def save_det_view(client: MlflowClient, experiment: str, results: Results) -> str | None:
    """Returns the view's address under the server's, if the folder has curves."""
    runs = finished_runs(client, experiment)[::-1]
    newest = {run.data.tags.get("rcov.key"): run.info for run in runs}
    shown = [
        newest[r.key] for r in results.records if r.key in newest and "test_windows" in r.metrics
    ]
    if not shown:
        return None
    middle = sorted(results.targets)[len(results.targets) // 2]
    kept = {"deleted": False, "isGenerated": False, "isReordered": True}
    view = {
        "searchFilter": f"attributes.run_id IN ({', '.join(repr(i.run_id) for i in shown[:30])})",
        "orderByKey": f"metrics.`{rate_column(middle)}`",  # any order but by date unfolds parents
        "orderByAsc": True,
        "runsHiddenMode": "SHOW_ALL",
        "compareRunSections": [_SECTION | kept],
        "compareRunCharts": [_CHART | kept],
        "isAccordionReordered": True,
    }
    number = shown[0].experiment_id
    client.set_experiment_tag(number, f"mlflow.sharedViewState.{KEY}", json.dumps(view))
    query = f"workflowType=machine_learning&compareRunsMode=CHART&viewStateShareKey={KEY}"
    return f"#/experiments/{number}/runs?{query}"
