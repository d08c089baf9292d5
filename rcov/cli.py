"""The `rcov` command. Each subcommand imports what it needs, so that all start quickly."""

import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from rcov.errors import InputError

app = typer.Typer(
    help="Learning on covariance matrices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path | None, Option(help="The output folder; by default results/<name>.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a recipe key.")
]
Labels = Annotated[
    Path | None, Option(help="A COCO file, or a folder of VOC, YOLO or PASCAL files.")
]
Category = Annotated[str | None, Option(help="The class to use, if the labels have several.")]
Stride = Annotated[int | None, Option(help="Pixels between windows.")]
ScaleStep = Annotated[float | None, Option(help="The ratio between scales.")]
Height = Annotated[float | None, Option(help="Of the object, in pixels.")]


def _complain(message: str) -> None:
    typer.echo(f"rcov: {' '.join(message.splitlines())}", err=True)


def _show_report(out: Path) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    text = re.sub(r"(?m)^!\[.*\n", "", (out / "report.md").read_text("utf-8"))
    console = Console()
    console.width = console.width if console.is_terminal else 140
    if console.width < 110:  # too narrow for the intervals, which stay in the file
        text = re.sub(r" \([-+\d.]+ to [-+\d.]+\)| Brackets are .*", "", text)
    console.print(Markdown(text))
    for path in (*sorted(out.glob("*.png")), out / "summary.csv", out / "report.md"):
        typer.echo(f"Wrote {path}")


@app.command()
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
    from rcov.runner.recipes import load_recipe

    loaded = load_recipe(recipe, assignments or ())
    from rcov.runner.study import run_study

    _show_report(
        run_study(
            loaded,
            data,
            out,
            seeds=seeds,
            sweeps=sweep or (),
            only=method or (),
            scheduler=scheduler,
        )
    )


@app.command()
def train(
    images: Annotated[Path | None, Option(help="A folder of labelled photos.")] = None,
    labels: Labels = None,
    category: Category = None,
    positives: Annotated[Path | None, Option(help="A folder of crops of the object.")] = None,
    backgrounds: Annotated[
        Path | None, Option(help="A folder of photos without the object.")
    ] = None,
    window: Annotated[
        str | None, Option(metavar="WxH", help="By default it fits the objects.")
    ] = None,
    recipe: Annotated[str, Option(help="How to train.")] = "custom",
    out: Out = None,
    assignments: Assignments = None,
) -> None:
    """Train a detector for your own object. The same command resumes it."""
    from rcov.runner.own_detector import train_own

    paths = {"images": images, "labels": labels, "positives": positives, "backgrounds": backgrounds}
    own: dict[str, Any] = {name: str(path.resolve()) for name, path in paths.items() if path}
    if window:
        if not (size := re.fullmatch(r"\s*(\d+)\s*[xX,]\s*(\d+)\s*", window)):
            raise InputError(
                f"--window is the width and the height, such as 64x128, not {window!r}"
            )
        own["window"] = [int(size[1]), int(size[2])]
    own |= {"category": category} if category else {}
    typer.echo(f"Wrote {train_own(recipe, own, assignments or (), out)}")


@app.command()
def detect(
    images: Annotated[list[str], Argument(help="Files, folders or globs.")],
    model: Annotated[str, Option(help="fast, accurate, paper, or a model file.")] = "fast",
    draw: Annotated[Path | None, Option(help="A folder for the photos with their boxes.")] = None,
    form: Annotated[Literal["table", "csv", "coco"], Option("--format")] = "table",
    stride: Stride = None,
    scale_step: ScaleStep = None,
    min_height: Height = None,
    max_height: Height = None,
    threshold: Annotated[
        float | None, Option(help="The least score; 0 keeps all that pass.")
    ] = None,
    padding: Annotated[int | None, Option(help="How far windows reach past the border.")] = None,
    strategy: Annotated[Literal["image", "window"] | None, Option(help="What is scaled.")] = None,
    grouping: Annotated[Literal["greedy", "vote", "mean-shift", "none"] | None, Option()] = None,
    coco_ids: Annotated[Path | None, Option(help="A COCO file to take image ids from.")] = None,
    category_id: Annotated[int, Option(help="For --format coco.")] = 1,
) -> None:
    """Find objects in photos, and print their boxes. The status is 1 if any file failed."""
    from rcov.detect.detector import Detector
    from rcov.runner import batch

    failures = []

    def fail(message: str) -> None:
        failures.append(message)
        _complain(message)

    options: dict[str, Any] = {"stride": stride, "scale_step": scale_step, "threshold": threshold}
    options |= {"min_height": min_height, "max_height": max_height, "padding": padding}
    options |= {"strategy": strategy, "grouping": grouping}
    detector, paths = Detector.load(model), batch.find_images(images, fail, draw)
    ids = batch.coco_ids(paths, coco_ids)
    results = batch.detect_all(detector, paths, options, draw, fail)
    if form == "coco":
        typer.echo(batch.as_coco(results, ids, category_id), nl=False)
    else:
        typer.echo((batch.as_csv if form == "csv" else batch.as_table)(results), nl=False)
    raise typer.Exit(bool(failures))


@app.command()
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
    stride: Stride = None,
    scale_step: ScaleStep = None,
    min_height: Height = None,
) -> None:
    """Measure detectors on labelled photos: log-average miss rate, and AP at IoU 0.5."""
    from rcov.datasets.labels import read_labelled
    from rcov.evaluate.photos import ignoring_under
    from rcov.runner.photo_report import evaluate_photos

    photos = [
        ignoring_under(photo, ignore_under) for photo in read_labelled(images, labels, category)
    ]
    options = {"stride": stride, "scale_step": scale_step, "min_height": min_height}
    summary = evaluate_photos(model or ["fast"], photos, out, aspect, options)
    typer.echo(f"{summary.to_string(index=False, float_format='{:.4f}'.format)}\nWrote {out}")


@app.command()
def report(
    source: Annotated[str, Argument(help="An output folder, or the id of an MLflow run.")],
    out: Annotated[
        Path | None, Option(help="Where to put a run's files; by default results/<id>.")
    ] = None,
) -> None:
    """Rebuild tables and figures without training."""
    from rcov.runner.report import download_study, write_report

    folder = Path(source)
    if not folder.exists() and re.fullmatch("[0-9a-f]{32}", source):
        download_study(source, folder := out or Path("results") / source)
    write_report(folder)
    _show_report(folder)


@app.command()
def ui(
    port: Annotated[int, Option(min=1, max=65535)] = 5000,
    results: Annotated[Path, Option(help="Show the results stored here as imported runs.")] = Path(
        "results"
    ),
) -> None:
    """Open the MLflow UI, on this machine only."""
    from rcov.runner.ui import serve

    serve(port, results)


def main() -> None:
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that a stopped job shows as killed
    try:
        app()
    except (InputError, OSError) as error:
        _complain(str(error))
        sys.exit(1)
