"""python -m benchmarks [PART ...] writes results/bench/<part>.csv and report.md."""

import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from llvmlite.binding import get_host_cpu_name

from benchmarks.timing import Row
from rcov.files import write_bytes, write_text
from rcov.kernels import threads
from rcov.reports.text import csv_file, markdown_table

PARTS = ("training", "detection", "geometry", "estimators", "commands")
OUT = Path("results/bench")


def shown(row: Row) -> dict[str, str]:
    line = {"Job": row.job, "Size": row.size, "rcov, ms": f"{1e3 * row.seconds:,.3f}"}
    if row.peer_seconds:
        line |= {"Peer": row.peer, "Peer, ms": f"{1e3 * row.peer_seconds:,.3f}"}
        line["Times faster"] = f"{row.peer_seconds / row.seconds:.2f}"
    return line | ({"Note": row.note} if row.note else {})


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()}; there are {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        rows = []
        for row in import_module(f"benchmarks.{part}").run():
            rows.append(row)
            print("  ".join(shown(row).values()), flush=True)
        write_bytes(OUT / f"{part}.csv", csv_file(pd.DataFrame(rows)))
    packages = ("numba", "numpy", "pyriemann", "opencv-python-headless")
    sections = [
        f"# Benchmarks\n\n`make bench` on {threads.COUNT} of "
        f"{os.cpu_count()} cores ({get_host_cpu_name()}, "
        f"{platform.system()}), with {', '.join(f'{name} {version(name)}' for name in packages)}. "
        "Each figure is the fastest of repeated calls; a process is timed once."
    ]
    for part in (part for part in PARTS if (OUT / f"{part}.csv").exists()):
        table = (
            pd.read_csv(OUT / f"{part}.csv").fillna({"peer_seconds": 0}).astype(object).fillna("")
        )
        about = import_module(f"benchmarks.{part}").__doc__
        sections += [
            f"## {part.capitalize()}",
            str(about).strip(),
            markdown_table([shown(Row(*r)) for r in table.values]),
        ]
    write_text(OUT / "report.md", "\n\n".join(sections) + "\n")


main()
