from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rcov.cli.options import Assignments, Out
from rcov.cli.output import show_report


def run(
    recipe: Annotated[
        str, Argument(help="A built-in name, such as demo or inria, or a TOML file.")
    ],
    data: Annotated[
        Path | None, Option(envvar="RCOV_DATA", help="The data set, or the folder above it.")
    ] = None,
    out: Out = None,
    seeds: Annotated[int, Option(min=1, help="Repeat with this many seeds.")] = 1,
    assignments: Assignments = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="Try each value of a key.")
    ] = None,
    method: Annotated[list[str] | None, Option(help="Run only this method.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the trials on Dask.")
    ] = None,
) -> None:
    """Run an experiment. The same command resumes it."""
    from rcov.runner.recipe_files import load_recipe

    loaded = load_recipe(recipe, assignments or ())
    from rcov.runner.study import run_study

    sweeps, only = sweep or (), method or ()
    show_report(
        run_study(loaded, data, out, seeds=seeds, sweeps=sweeps, only=only, scheduler=scheduler)
    )
