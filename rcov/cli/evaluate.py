from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rcov.cli.options import Category, Labels, with_search_options


@with_search_options
def evaluate(
    images: Annotated[Path, Argument(help="A folder of labelled photos.")],
    labels: Labels = None,
    category: Category = None,
    model: Annotated[
        list[str] | None, Option(help="A name, a file or opencv-hog. Repeat it to compare.")
    ] = None,
    out: Annotated[Path, Option(help="The output folder.")] = Path("evaluation"),
    ignore_under: Annotated[float, Option(help="Objects under this height count neither way.")] = 0,
    aspect: Annotated[
        float | None, Option(min=0, help="Width over height for matching; 0 keeps widths.")
    ] = None,
    **search: Any,
) -> None:
    """Measure detectors on labelled photos: log-average miss rate, and AP at IoU 0.5."""
    from rcov.datasets.labels import read_labelled
    from rcov.runner.photos import evaluate_photos

    photos = read_labelled(images, labels, category)
    options = {name: value for name, value in search.items() if value is not None}
    summary = evaluate_photos(
        model or ["fast"], photos, out, options, aspect=aspect, ignore_under=ignore_under
    )
    typer.echo(f"{summary.to_string(index=False, float_format='{:.4f}'.format)}\nWrote {out}")
