from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rcov.cli.output import show_report


def compare(
    folders: Annotated[list[Path], Argument(help="Output folders with the same test set.")],
    out: Annotated[Path, Option(help="The output folder.")] = Path("comparison"),
) -> None:
    """Paired differences and one DET figure, across the output folders of runs."""
    from rcov.reports.comparison import write_comparison

    write_comparison(folders, out)
    show_report(out)
