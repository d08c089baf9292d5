"""Support vector machines that share a kernel, and the choice of their C."""

from typing import Any, NamedTuple

import numpy as np

from rcov.kernels.columns import padded, whole_vectors
from rcov.kernels.svm import solve_machines
from rcov.kernels.threads import spans, thread_map

PENALTIES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)


class Machines(NamedTuple):
    """A row for each binary problem."""

    coefficients: np.ndarray  # alpha_i y_i
    intercepts: np.ndarray
    outputs: np.ndarray


def empty_kernel(count: int) -> np.ndarray:
    """Room for a kernel in its first `count` columns, which `fit_machines` need not copy."""
    return np.zeros((count, whole_vectors(count)))


def fit_machines(
    kernel: np.ndarray, signs: np.ndarray, costs: Any, tolerance: float, start: Any = 0.0
) -> Machines:
    """`costs` is C, or one for each sample. `start` is earlier coefficients within those costs."""
    count = signs.shape[1]
    if kernel.shape[1] != whole_vectors(count):
        kernel = padded(kernel, np.float64)
    y, c, a = (padded(each, np.float64) for each in np.broadcast_arrays(signs, costs, start))
    parts = thread_map(
        lambda rows: solve_machines(kernel, y[rows], c[rows], a[rows], tolerance),
        spans(len(y), 1 + 10**6 // count**2),
    )
    intercepts, outputs = map(np.concatenate, zip(*parts))
    return Machines(a[:, :count], intercepts, outputs[:, :count])


def chosen_penalty(kernel: np.ndarray, signs: np.ndarray, held: np.ndarray) -> float:
    """The C whose outputs on the `held` samples of each fold best tell the classes apart."""
    repeated, kept = np.tile(signs, (len(held), 1)), ~held.repeat(len(signs), 0)
    start, fits = np.zeros_like(repeated), []
    for C in PENALTIES:
        start, _, outputs = fit_machines(kernel, repeated, C * kept, 1e-2, start)
        unseen = (outputs * ~kept).reshape(len(held), *signs.shape).sum(0)
        fits.append(_log_loss(unseen, signs))
        if abs(start).max() < C:  # the margin is hard already
            break
    return PENALTIES[np.argmin(fits)]


def _log_loss(outputs: np.ndarray, signs: np.ndarray) -> float:
    """Of each sample's lead over its best rival class, at the best scale: a small C shrinks all."""
    if len(signs) == 1:
        leads = outputs[0] * signs[0]
    else:
        leads = (outputs * (signs > 0)).sum(0) - np.where(signs > 0, -np.inf, outputs).max(0)
    scales = np.geomspace(1, 11, 8)[:, None] / np.sqrt(np.mean(leads**2) + 1e-30)
    return np.logaddexp(0, -scales * leads).mean(1).min()
