"""python -m benchmarks [PART ...] writes results/bench/<part>.csv and report.md."""

import json
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from benchmarks.timing import Row, machine
from rcov.files import write_bytes, write_text
from rcov.reports.records import as_json
from rcov.reports.text import csv_file, markdown_table

PARTS = ("training", "detection", "geometry", "estimators", "commands")
OUT = Path("results/bench")
MACHINES = OUT / "machines.json"  # where each part last ran


def shown(row: Row) -> dict[str, str]:
    line = {"Job": row.job, "Size": row.size, "rcov, ms": f"{1e3 * row.seconds:,.3f}"}
    if row.peer_seconds:
        line |= {"Peer": row.peer, "Peer, ms": f"{1e3 * row.peer_seconds:,.3f}"}
        line["Times faster"] = f"{row.peer_seconds / row.seconds:.2f}"
    return line | ({"Note": row.note} if row.note else {})


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()}; there are {', '.join(PARTS)}")
    machines = json.loads(MACHINES.read_bytes()) if MACHINES.exists() else {}
    for part in sys.argv[1:] or PARTS:
        rows = []
        for row in import_module(f"benchmarks.{part}").run():
            rows.append(row)
            print("  ".join(shown(row).values()), flush=True)
        write_bytes(OUT / f"{part}.csv", csv_file(pd.DataFrame(rows)))
        write_bytes(MACHINES, as_json(machines := machines | {part: machine()}))
    sections = [
        "# Benchmarks",
        "`make bench`. Each figure is the fastest of repeated calls; a process is timed once.",
    ]
    for part in (part for part in PARTS if (OUT / f"{part}.csv").exists()):
        table = (
            pd.read_csv(OUT / f"{part}.csv").fillna({"peer_seconds": 0}).astype(object).fillna("")
        )
        about = import_module(f"benchmarks.{part}").__doc__
        sections += [
            f"## {part.capitalize()}",
            str(about).strip(),
            machines[part],
            markdown_table([shown(Row(*r)) for r in table.values]),
        ]
    write_text(OUT / "report.md", "\n\n".join(sections) + "\n")


main()
