"""How much memory this process may use, so that a job too large is refused before it starts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _cgroup_limits() -> Iterator[int]:
    """Of this process's control group and of those above it, in cgroup version 2 or 1."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        group = Path(name.lstrip("/"))
        root = CGROUPS / "memory" if controllers else CGROUPS
        file = "memory.limit_in_bytes" if controllers else "memory.max"
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # no limit is no file, or the word "max"
                yield int((root / folder / file).read_text())


def _slurm_limits() -> tuple[int, int]:
    """0 stands for no limit."""
    node, core, cores = (
        int(value) if (value := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return node * 2**20, core * cores * 2**20


def memory_limit() -> int:
    """In bytes: the least of the machine's memory, the container's and the SLURM job's."""
    return min(filter(None, (psutil.virtual_memory().total, *_cgroup_limits(), *_slurm_limits())))
