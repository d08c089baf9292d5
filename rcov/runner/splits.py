"""Scoring a classifier on each of many splits, with a checkpoint every ten."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from rcov.kernels.threads import serial_blas, spans
from rcov.runner.progress import bar, say
from rcov.runner.trials import Outcome
from rcov.runner.work import remembered

CHECKPOINT_SPLITS = 10


def over_splits(
    name: str, work: Path, count: int, score: Callable[[int], dict[str, float]]
) -> Outcome:
    """`score` gives a split's "accuracy". Each of its figures is averaged, and it is timed."""

    def timed(number: int) -> dict[str, float]:
        began = time.perf_counter()
        figures = score(number) | {"seconds": time.perf_counter() - began}
        show(number + 1)
        return figures

    steps = []
    with bar(name, count) as show, serial_blas():
        for span in spans(count, CHECKPOINT_SPLITS):
            scores = map(timed, range(span.start, span.stop))
            steps += remembered(work / f"splits-{span.start}.json", partial(list, scores))
    metrics = {key: float(np.mean([step[key] for step in steps])) for key in steps[0]}
    metrics["seconds"] *= count
    say(f"{name}: {metrics['accuracy']:.1%}, {metrics['seconds']:.0f} s")
    return Outcome(metrics, [{"accuracy": step["accuracy"]} for step in steps], {})
