"""What the commands print."""

import re
from pathlib import Path

import typer


def complain(message: str) -> None:
    typer.echo(f"rcov: {' '.join(message.splitlines())}", err=True)


def show_report(out: Path) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    text = re.sub(r"(?m)^!\[.*\n", "", (out / "report.md").read_text("utf-8"))
    console = Console()
    console.width = console.width if console.is_terminal else 140
    if console.width < 110:  # too narrow for the intervals, which stay in the file
        text = re.sub(r" \([-+\d.]+ to [-+\d.]+\)| Brackets are .*", "", text)
    console.print(Markdown(text))
    for name in ("det.png", "lambda.png", "summary.csv", "report.md"):
        if (out / name).exists():
            typer.echo(f"Wrote {out / name}")
