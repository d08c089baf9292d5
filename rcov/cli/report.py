import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rcov.cli.output import show_report


def report(
    source: Annotated[str, Argument(help="An output folder, or the id of an MLflow run.")],
    out: Annotated[
        Path | None, Option(help="Where to put a run's files; by default results/<id>.")
    ] = None,
) -> None:
    """Rebuild tables and figures without training."""
    from rcov.reports.folders import rebuild_report

    folder = Path(source)
    if not folder.exists() and re.fullmatch("[0-9a-f]{32}", source):
        from rcov.runner.tracking.trials import download_study

        download_study(source, folder := out or Path("results") / source)
    rebuild_report(folder)
    show_report(folder)
