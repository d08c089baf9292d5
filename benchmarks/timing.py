"""Timing a job, and a row of the results."""

import os
import platform
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

from llvmlite.binding import get_host_cpu_name

from rcov.kernels import threads
from rcov.kernels.tracing import LANES, REGISTER
from rcov.runner.provenance import git_commit

Job = Callable[[], object]
IS_WIDE = REGISTER == LANES  # then the environment below gives the narrower path
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2,+f16c"}


class Row(NamedTuple):
    job: str
    size: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    note: str = ""


def best_time(job: Job, budget: float = 0.25) -> float:
    """The fastest of the calls that fit in the budget. A short job is first called to warm up."""
    times: list[float] = []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 2):
        began = time.perf_counter()
        job()
        times.append(time.perf_counter() - began)
    return min(times)


def compare(
    name: str, size: str, ours: Job, peer: str = "", theirs: Job | None = None, turns: int = 1
) -> Row:
    """With several turns, a busy spell of the machine is less likely to hit one side alone."""
    ours()  # compiles, if need be
    time.sleep(0.1)  # BLAS threads spin for a while after the last job
    own, others = [], []
    for _ in range(turns):
        own.append(best_time(ours))
        if theirs:
            others.append(best_time(theirs))
    return Row(name, size, min(own), peer, min(others, default=None))


def machine() -> str:
    packages = ("numba", "numpy", "pyriemann", "opencv-python-headless")
    return (
        f"Commit {git_commit()[:7]}, on {threads.COUNT} of {os.cpu_count()} cores "
        f"({get_host_cpu_name()}, {32 * REGISTER}-bit vectors, {platform.system()}), "
        f"with {', '.join(f'{name} {version(name)}' for name in packages)}."
    )
