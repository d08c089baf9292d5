"""Stored results as imported runs, so that a fresh clone has something to compare."""

from pathlib import Path

from mlflow import MlflowClient

from rcov.errors import InputError
from rcov.reports.records import MANIFEST, MODEL, Results, load_results, trial_files
from rcov.runner.progress import say
from rcov.runner.tracking.runs import Run, connected, finished_runs
from rcov.runner.tracking.trials import child_tags, log_report, log_trial
from rcov.runner.tracking.views import save_det_view


def import_study(client: MlflowClient, results: Results, experiment: str) -> None:
    """Log the folder's trials that the experiment lacks, marked as imported."""
    out = results.folder
    known = {run.data.tags.get("rcov.key") for run in finished_runs(client, experiment, True)}
    if not (new := [pair for pair in enumerate(results.records) if pair[1].key not in known]):
        return
    results.evidence  # noqa: B018  (a damaged file stops the import before it starts)
    say(f"importing {out}")

    def imported(name: str, tags: dict[str, str]) -> Run:
        marks = {"rcov.imported": "true", "rcov.data": results.records[0].title}
        return Run(client, experiment, f"{name} (imported)", marks | tags)

    with imported(out.name, {"rcov.id": "imported"}).active() as parent:
        log_report(parent, results)
        for number, record in new:
            tags = child_tags(parent.id, record.key, number)
            with imported(
                record.name, tags | {"mlflow.source.git.commit": record.commit}
            ).active() as run:
                model = out / trial_files(record.name)[MODEL]
                log_trial(run, record, out / "trials" / record.name, model)


def import_results(results: Path, uri: str) -> dict[str, str]:
    """Make each output folder an experiment, and return the views of those with DET curves.

    One that is damaged does not hide the rest.
    """
    views = {}
    for out in sorted(path.parent for path in results.glob(f"*/{MANIFEST}")):
        try:
            with connected(uri) as client:
                import_study(client, stored := load_results(out), out.name)
                if view := save_det_view(client, out.name, stored):
                    views[out.name] = view
        except (InputError, OSError, TypeError, ValueError, AttributeError) as error:
            say(f"{out} is not imported: {error}")
    return views
