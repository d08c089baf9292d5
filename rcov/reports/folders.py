"""The report of an output folder, made from its records alone."""

from pathlib import Path

from rcov.files import reading
from rcov.outputs import LEDGER, Outputs
from rcov.reports.matrices import matrix_report
from rcov.reports.own import own_report
from rcov.reports.records import MANIFEST, MODEL, Results, load_results, trial_files
from rcov.reports.sets import set_report
from rcov.reports.text import FIGURE_FORMS, Files, Table, as_markdown, report_files
from rcov.reports.windows import window_report

# All that a report may write, apart from the trials' own files.
FILES = (
    *(MANIFEST, "report.md", "tables.tex", "summary.csv", "levels.csv", "differences.csv"),
    "weights.csv",
    *(f"{stem}.{form}" for stem in ("det", "lambda") for form in ("csv", *FIGURE_FORMS)),
)


def outputs_of(results: Results) -> Outputs:
    """A folder that came without a ledger is known as rcov's by its manifest."""
    outputs = Outputs(results.folder)
    if not (results.folder / LEDGER).exists():
        trials = (name for each in results.records for name in trial_files(each.name).values())
        outputs.adopt([*FILES, *trials, *[MODEL] * (results.recipe["dataset"] == "custom")])
    return outputs


def _report_of(results: Results) -> tuple[list[str | Table], Files]:
    if results.of_windows:
        return (own_report if results.recipe.get("tuning") else window_report)(results)
    return (matrix_report if results.recipe["dataset"] == "matrices" else set_report)(results)


def write_report(results: Results, outputs: Outputs) -> None:
    results.evidence  # noqa: B018  (a damaged file is named as itself)
    with reading(results.folder / MANIFEST, "the manifest of these trials"):
        parts, files = _report_of(results)
    records = results.records
    title = f"# {as_markdown(results.name)}: {as_markdown(records[0].title)}"
    notes = [f"{as_markdown(line)}." for record in records for line in record.notes]
    notes += [
        f"{as_markdown(r.name)} ended early: {as_markdown(r.ended)}." for r in records if r.ended
    ]
    commits: dict[str, dict[str, None]] = {}
    for record in records:
        commit = record.commit[:7] + "-dirty" * record.commit.endswith("-dirty")
        commits.setdefault(commit or "an installed rcov", {})[record.method] = None
    made = (f"{c} ({', '.join(own)})" if commits.keys() - {c} else c for c, own in commits.items())
    notes.append(as_markdown(f"Made by {'; '.join(made)}."))
    files |= report_files([title, as_markdown(results.recipe["description"]), *parts, *notes])
    outputs.check(files)
    for name, content in files.items():
        outputs.write(name, content)


def rebuild_report(folder: Path) -> None:
    with outputs_of(results := load_results(folder)) as outputs:
        write_report(results, outputs)
