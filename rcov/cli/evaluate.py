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
    results: Annotated[
        list[Path] | None, Option(help="Another detector's COCO results. Repeat it to compare.")
    ] = None,
    out: Annotated[Path, Option(help="The output folder.")] = Path("evaluation"),
    ignore_under: Annotated[float, Option(help="Objects under this height count neither way.")] = 0,
    aspect: Annotated[
        float | None, Option(min=0, help="Width over height for matching; 0 keeps widths.")
    ] = None,
    **search: Any,
) -> None:
    """Measure detectors on labelled photos: miss rate, AP, precision and recall."""
    from rcov.datasets.labels import read_labelled
    from rcov.runner.photos import evaluate_photos

    photos = read_labelled(images, labels, category, several=True)
    options = {name: value for name, value in search.items() if value is not None}
    models = model or ([] if results else ["fast"])
    summary = evaluate_photos(
        models,
        photos,
        out,
        options,
        results=results or (),
        aspect=aspect,
        ignore_under=ignore_under,
    )
    typer.echo(f"{summary.to_string(index=False, float_format='{:.4f}'.format)}\nWrote {out}")
