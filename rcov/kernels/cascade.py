"""Scoring windows with a cascade (eq. 27). Training computes each term with the same kernels."""

from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.cholesky import cholesky_vectors
from rcov.kernels.compiler import brief_kernel, kernel
from rcov.kernels.regions import LEFT, OFFSET, TOP, Table, describe
from rcov.kernels.regression import add_outputs
from rcov.kernels.tangent import tangent_vectors
from rcov.kernels.tracing import LANES

BATCH = 256  # windows that go through a learner together
FLAT, TANGENT, CHOLESKY = range(3)  # how a descriptor becomes a vector
INDEX = 3  # the row of `windows` that says where a window's score goes


class Packed(NamedTuple):
    """A cascade as arrays, with a row for each learner or stage."""

    regions: Any
    whiteners: Any
    functions: Any
    stage_starts: Any  # the first learner of each stage, then the number of learners
    thresholds: Any
    jitter: float
    chart: int
    soft: bool  # the sum carries on from stage to stage


@kernel
def _add_stage(
    table: Table, windows: np.ndarray, count: int, cascade: Packed, stage: int, work: Any
) -> None:
    """Add the outputs of a stage's learners to work[-1], for a batch of windows."""
    for lane in range(count, -(-count // LANES) * LANES):  # spare lanes read a real window
        for row in range(INDEX):
            windows[row, lane] = windows[row, 0]
    for learner in range(cascade.stage_starts[stage], cascade.stage_starts[stage + 1]):
        describe(table, windows, count, cascade.regions[learner], cascade.jitter, work)
        if cascade.chart == TANGENT:
            tangent_vectors(work, count, cascade.whiteners[learner], work)
        elif cascade.chart == CHOLESKY:
            cholesky_vectors(work, count)
        add_outputs(work, count, cascade.functions[learner], work[-1])


@kernel
def run_cascade(
    table: Table,
    windows: np.ndarray,
    alive: int,
    cascade: Packed,
    first_stage: int,
    scores: np.ndarray,
    buffers: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Score the first `alive` windows, and return the number of learners evaluated.

    An accepted window scores above 0: its smallest margin, or its last if the cascade is soft.
    One rejected with k stages to go scores in (-k - 1, -k], higher if it was closer.
    `windows` is used up. The buffers are (ROWS + 1, BATCH), (4, BATCH) and (2, windows).
    """
    work, batch, state = buffers
    sums, margins = state[0], state[1]
    stages, evaluated = len(cascade.thresholds), 0
    for k in range(alive):
        sums[k], margins[k] = 0.0, np.inf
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
            _add_stage(table, batch, count, cascade, stage, work)
            for k in range(count):
                margin = work[-1, k] - cascade.thresholds[stage]
                scores[batch[INDEX, k]] = stage + 1 - stages + margin / (1 + abs(margin))
                for row in range(INDEX + 1):
                    windows[row, kept] = batch[row, k]
                sums[kept] = work[-1, k]
                margins[kept] = margin if cascade.soft else min(margin, margins[start + k])
                kept += margin > 0
        alive = kept
        if alive == 0:
            break
    for k in range(alive):
        scores[windows[INDEX, k]] = margins[k]
    return evaluated


@brief_kernel
def list_windows(wanted: np.ndarray, step: int, table: Table, windows: np.ndarray) -> int:
    """List the wanted windows of a grid with `step` cells between them, and count them."""
    count = 0
    for row in range(wanted.shape[0]):
        for column in range(wanted.shape[1]):
            windows[OFFSET, count] = (row * table.row_stride + column * table.column_stride) * step
            windows[TOP, count] = row * step * table.cell
            windows[LEFT, count] = column * step * table.cell
            windows[INDEX, count] = row * wanted.shape[1] + column
            count += wanted[row, column]
    return count
