"""python -m benchmarks [PART ...] writes results/bench/<part>.csv and report.md.

On a processor with AVX-512, the first three parts then run again on the AVX2 path.
"""

import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from benchmarks.timing import AVX2, IS_WIDE, Row, machine
from rcov.files import write_bytes, write_text
from rcov.reports.records import as_json
from rcov.reports.text import csv_file, markdown_table

PARTS = ("training", "detection", "geometry", "estimators", "commands")
OUT = Path("results/bench")
MACHINES = OUT / "machines.json"  # where each part last ran
NARROW = "-avx2"


def shown(row: Row) -> dict[str, str]:
    line = {"Job": row.job, "Size": row.size, "rcov, ms": f"{1e3 * row.seconds:,.3f}"}
    if row.peer_seconds:
        line |= {"Peer": row.peer, "Peer, ms": f"{1e3 * row.peer_seconds:,.3f}"}
        line["Times faster"] = f"{row.peer_seconds / row.seconds:.2f}"
    return line | ({"Note": row.note} if row.note else {})


def section(name: str, where: str) -> list[str]:
    part = import_module(f"benchmarks.{name.removesuffix(NARROW)}")
    table = pd.read_csv(OUT / f"{name}.csv").fillna({"peer_seconds": 0}).astype(object).fillna("")
    rows = [Row(*each) for each in table.values]
    summary = [markdown_table(part.summary(rows))] if hasattr(part, "summary") else []
    about = [f"## {name.capitalize()}", str(part.__doc__).strip(), where]
    return [*about, *summary, markdown_table([*map(shown, rows)])]


def main() -> None:
    if unknown := set(parts := sys.argv[1:] or PARTS) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()}; there are {', '.join(PARTS)}")
    machines = json.loads(MACHINES.read_bytes()) if MACHINES.exists() else {}
    for part in parts:
        rows, name = (
            [],
            part + NARROW * (os.environ.get("NUMBA_CPU_NAME") == AVX2["NUMBA_CPU_NAME"]),
        )
        for row in import_module(f"benchmarks.{part}").run():
            rows.append(row)
            print("  ".join(shown(row).values()), flush=True)
        write_bytes(OUT / f"{name}.csv", csv_file(pd.DataFrame(rows)))
        write_bytes(MACHINES, as_json(machines := machines | {name: machine()}))
    sections = [
        "# Benchmarks",
        "`make bench`. Each figure is the fastest of repeated calls; a process is timed once.",
    ]
    for name in (part + path for part in PARTS for path in ("", NARROW)):
        sections += section(name, machines[name]) if name in machines else []
    write_text(OUT / "report.md", "\n\n".join(sections) + "\n")
    if IS_WIDE and (again := [part for part in parts if part in PARTS[:3]]):
        subprocess.run(
            [sys.executable, "-m", "benchmarks", *again], env=os.environ | AVX2, check=True
        )


main()
