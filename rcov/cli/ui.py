from pathlib import Path
from typing import Annotated

from typer import Option

Results = Annotated[Path, Option(help="Show the results stored here as imported runs.")]


def ui(
    port: Annotated[int, Option(min=1, max=65535)] = 5000, results: Results = Path("results")
) -> None:
    """Open the MLflow UI, on this machine only."""
    from rcov.runner.tracking.ui import serve

    serve(port, results)
