"""Tables and figures as files, with users' names kept as plain text."""

import io
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Files = dict[str, bytes]
Table = list[dict[str, Any]]
FIGURE_FORMS = ("png", "pdf", "svg")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    **{letter: f"\\{letter}" for letter in "&%$#_{}"},
    **{letter: f"{{{letter}}}" for letter in "[*"},
}


def as_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula, so it gets an apostrophe."""
    risky = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if risky else value


def as_markdown(value: Any) -> str:
    return re.sub(r"([\\`*_\[\]<>|#!&$])", r"\\\1", " ".join(str(value).split()))


def as_latex(value: Any) -> str:
    return " ".join(str(value).split()).translate(str.maketrans(_LATEX))


def as_label(text: str) -> str:
    """Matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def csv_file(table: "DataFrame") -> bytes:
    return table.map(as_cell).to_csv(index=False, float_format="%.6g", lineterminator="\n").encode()


def _cells(rows: Table) -> list[list[Any]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([row.get(name, "") for name in names] for row in rows)]


def markdown_table(rows: Table) -> str:
    names, *body = _cells(rows)
    lines = [names, ["---"] * len(names), *body]
    return "\n".join(f"| {' | '.join(map(as_markdown, line))} |" for line in lines)


def latex_table(rows: Table) -> str:
    """A column of long text wraps."""
    cells = _cells(rows)
    columns = ("p{4cm}" if max(len(str(c)) for c in each) > 36 else "l" for each in zip(*cells))
    names, *body = (" & ".join(map(as_latex, line)) + r" \\" for line in cells)
    lines = [rf"\begin{{tabular}}{{{''.join(columns)}}}", r"\hline", names, r"\hline", *body]
    return "\n".join([*lines, r"\hline", r"\end{tabular}"])


def report_files(parts: list[str | Table]) -> Files:
    """report.md of paragraphs and tables, and the tables alone as LaTeX."""
    text = (part if isinstance(part, str) else markdown_table(part) for part in parts if part)
    tables = (latex_table(part) for part in parts if part and not isinstance(part, str))
    pages = {"report.md": text, "tables.tex": tables}
    return {name: ("\n\n".join(page) + "\n").encode() for name, page in pages.items()}


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def figure_files(figure: "Figure", stem: str) -> Files:
    """With no date or random name inside, so that the same figure gives the same bytes."""
    from matplotlib import rc_context

    files = {}
    for form, stamp in zip(FIGURE_FORMS, ("Software", "CreationDate", "Date")):
        with rc_context({"svg.hashsalt": "rcov", "pdf.fonttype": 42}):
            figure.savefig(stream := io.BytesIO(), format=form, dpi=110, metadata={stamp: None})
        files[f"{stem}.{form}"] = stream.getvalue()
    return files
