from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from rcov.cli.options import with_search_options
from rcov.cli.output import complain


@with_search_options
def detect(
    images: Annotated[list[str], Argument(help="Files, folders or globs.")],
    model: Annotated[str, Option(help="fast, accurate, paper, or a model file.")] = "fast",
    draw: Annotated[Path | None, Option(help="A folder for the photos with their boxes.")] = None,
    form: Annotated[Literal["table", "csv", "coco"], Option("--format")] = "table",
    coco_ids: Annotated[Path | None, Option(help="A COCO file to take ids from.")] = None,
    category_id: Annotated[
        int | None, Option(help="For --format coco: of the first class.")
    ] = None,
    **search: Any,
) -> None:
    """Find objects in photos, and print their boxes. The status is 1 if any file failed."""
    from rcov.detect.detector import Detector
    from rcov.outputs import Outputs
    from rcov.reports import boxes
    from rcov.runner import batch

    failures = []

    def fail(message: str) -> None:
        failures.append(message)
        complain(message)

    detector, paths = Detector.load(model), batch.find_images(images, fail)
    ids, classes = boxes.coco_ids(paths, coco_ids), detector.classes
    categories = boxes.category_ids(classes, category_id, coco_ids)
    with Outputs(draw) if draw and paths else nullcontext() as outputs:
        drawings = batch.Drawings(paths, outputs) if outputs else None
        results = batch.detect_all(detector, paths, search, drawings, fail)
        if form == "coco":
            typer.echo(boxes.as_coco(results, ids, categories, len(classes) > 1), nl=False)
        else:
            typer.echo(
                (boxes.as_csv if form == "csv" else boxes.as_table)(results, classes), nl=False
            )
    raise typer.Exit(bool(failures))
