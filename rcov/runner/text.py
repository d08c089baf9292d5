"""Tables and figures as files, with users' names kept as plain text."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rcov.files import replacing, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so it gets an apostrophe."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def as_markdown(value: Any) -> str:
    return re.sub(r"([\\`*_\[\]<>|#!&$])", r"\\\1", " ".join(str(value).split()))


def write_csv(path: Path, table: "DataFrame") -> None:
    write_text(
        path, table.map(as_cell).to_csv(index=False, float_format="%.6g", lineterminator="\n")
    )


def markdown_table(rows: list[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *([row.get(name, "") for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(map(as_markdown, line))} |" for line in lines)


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def as_label(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def save_figure(figure: "Figure", path: Path) -> None:
    with replacing(path) as stream:
        figure.savefig(stream, format="png", dpi=110, metadata={"Software": None})
