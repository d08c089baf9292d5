"""Scoring windows with a cascade (eq. 27). Training computes each term with the same kernels."""

from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.charts import CHART
from rcov.kernels.columns import whole_vectors
from rcov.kernels.compiler import kernel
from rcov.kernels.regions import DESCRIBE, INDEX, MEASURE, Table
from rcov.kernels.regression import add_outputs
from rcov.kernels.tables import Windows
from rcov.kernels.threads import scratch
from rcov.kernels.tracing import LANES, REGISTER

BATCH = 256  # windows that go through a learner together
_measure, _describe, _chart = MEASURE.call, DESCRIBE.call, CHART.call


class Packed(NamedTuple):
    """A cascade as arrays, with a row for each learner or stage."""

    programs: Any  # the addresses of its measure, describe and chart kernels; its vector's length
    regions: Any  # the depth of its sums, then its box
    given: Any  # what its chart needs of the base point
    functions: Any
    stage_starts: Any  # the first learner of each stage, then the number of learners
    thresholds: Any
    jitter: float
    soft: bool  # the sum carries on from stage to stage
    mean: bool = False  # otherwise, an accepted window scores its mean margin, not its least


@kernel
def _encode(
    reads: Any, program: np.ndarray, region: np.ndarray, jitter: float, given: np.ndarray, work: Any
) -> None:
    """One subwindow's vectors, once its feature map has been measured."""
    (table, windows, count), (norms, vectors) = reads, work
    _describe(program[1], (table, windows, count, region, jitter, norms, vectors))
    if program[2]:
        _chart(program[2], (vectors, count, given, vectors))


@kernel
def _encode_all(
    reads: Any, programs: np.ndarray, regions: np.ndarray, jitter: float, work: Any, out: np.ndarray
) -> None:
    (table, windows, count), first = reads, 0
    for k in range(len(regions)):
        if k == 0 or regions[k, 0] != regions[k - 1, 0]:
            _measure(programs[k, 0], (table, windows, count, regions[k, 0], work[0]))
        _encode(reads, programs[k], regions[k], jitter, work[0][0], work)
        for row in range(programs[k, 3]):
            for column in range(out.shape[1]):
                out[first + row, column] = work[1][row, column]
        first += programs[k, 3]


def encode_all(
    programs: np.ndarray, regions: np.ndarray, jitter: float, rows: int, windows: Windows
) -> np.ndarray:
    """The subwindows' vectors in charts with no base point, joined into a column a window."""
    count = whole_vectors(windows.size)
    windows.positions[:, windows.size : count] = windows.positions[:, :1]
    work = scratch("all norms", (rows, count)), scratch("all vectors", (rows, count))
    out = np.empty((programs[:, 3].sum(), windows.size), np.float32)
    _encode_all((windows.table, windows.positions, count), programs, regions, jitter, work, out)
    return out


@kernel
def _add_stage(
    table: Table, windows: np.ndarray, count: int, cascade: Packed, stage: int, work: Any
) -> None:
    """Add the outputs of a stage's learners to the last row of the vectors, for a batch."""
    (norms, vectors), measured = work, -1
    count, real = -(-count // REGISTER) * REGISTER, count
    for lane in range(real, count):  # spare lanes read a real window
        for row in range(INDEX):
            windows[row, lane] = windows[row, 0]
    for learner in range(cascade.stage_starts[stage], cascade.stage_starts[stage + 1]):
        program, region = cascade.programs[learner], cascade.regions[learner]
        if region[0] != measured:
            measured = region[0]
            _measure(program[0], (table, windows, count, measured, norms))
        given = cascade.given[learner]
        _encode((table, windows, count), program, region, cascade.jitter, given, work)
        add_outputs(vectors, count, cascade.functions[learner, : 4 + program[3]], vectors[-1])


@kernel
def _run_cascade(
    table: Table,
    windows: np.ndarray,
    alive: int,
    cascade: Packed,
    first_stage: int,
    scores: np.ndarray,
    buffers: tuple[np.ndarray, ...],
) -> int:
    norms, work, batch, state = buffers
    sums, margins = state[0], state[1]
    stages, evaluated = len(cascade.thresholds), 0
    for k in range(alive):
        sums[k], margins[k] = 0.0, 0.0 if cascade.mean else np.inf
    for stage in range(first_stage, stages):
        evaluated += alive * (cascade.stage_starts[stage + 1] - cascade.stage_starts[stage])
        kept = 0
        for start in range(0, alive, BATCH):
            count = min(BATCH, alive - start)
            for row in range(INDEX + 1):
                for k in range(count):
                    batch[row, k] = windows[row, start + k]
            for k in range(count):
                work[-1, k] = sums[start + k] if cascade.soft else 0.0
            _add_stage(table, batch, count, cascade, stage, (norms, work))
            for k in range(count):
                margin = work[-1, k] - cascade.thresholds[stage]
                scores[batch[INDEX, k]] = stage + 1 - stages + margin / (1 + abs(margin))
                for row in range(INDEX + 1):
                    windows[row, kept] = batch[row, k]
                sums[kept] = work[-1, k]
                before = margins[start + k]
                overall = before + margin / stages if cascade.mean else min(margin, before)
                margins[kept] = margin if cascade.soft else overall
                kept += margin > 0
        alive = kept
        if alive == 0:
            break
    for k in range(alive):
        scores[windows[INDEX, k]] = margins[k]
    return evaluated


def run_cascade(
    cascade: Packed, rows: int, windows: Windows, scores: np.ndarray, first_stage: int
) -> int:
    """Score the windows, which uses them up, and return the number of learners evaluated.

    An accepted window scores above 0: its smallest margin, or its last if the cascade is soft.
    One rejected with k stages to go scores in (-k - 1, -k], higher if it was closer.
    `rows` is the length of the longest descriptor or vector.
    """
    buffers = (
        scratch("batch norms", (rows, BATCH + LANES)),
        scratch("batch vectors", (rows + 1, BATCH + LANES)),
        scratch("batch", (4, BATCH), np.int32),
        scratch("sums", (2, windows.size)),
    )
    return _run_cascade(
        windows.table, windows.positions, windows.size, cascade, first_stage, scores, buffers
    )
