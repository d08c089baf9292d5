"""The float64 logarithm of a positive definite matrix, with no eigenvectors and no iteration.

With A = Q T Q' and T tridiagonal, log A = Q sum_k w_k (1 / (1 + s_k) - (T + s_k I)^-1) Q'. Each
term costs only d^2 / 2 products. The kernels take one matrix a lane, or a single matrix.
"""

from functools import cache
from typing import Any

import numpy as np

from rcov.kernels.compiler import reordering_kernel
from rcov.kernels.householder import reflect_back, tridiagonalise
from rcov.kernels.lanes import any_lane, log, maximum, minimum, splat, sqrt, where

RULES, MOST_TERMS = 14, 40  # rule r serves condition numbers up to 4^(r + 1)
SPARE_ROWS = 6  # of d entries each


def _rule(condition: float) -> tuple[np.ndarray, np.ndarray]:
    """The s_k and w_k that give log x to rounding, for x within sqrt(condition) of 1 either way.

    log x is the integral of (x - 1) / ((1 - u) x + u) over u from 0 to 1. A fine sum for it is
    projected on a rational Krylov space, at Zolotarev's points: the squares of Jacobi's dn.
    """
    width = np.log(16 * condition)
    count = 2 * int(np.ceil(0.9 * width))  # each term gains a factor of exp(2 pi^2 / width)
    places = (np.arange(count)[:, None] + 0.5) / count + np.arange(-8, 9, 2)
    roots = (1 / np.cosh(places * width / 2)).sum(1)
    t = np.arange(-40, 40.1, 0.4)
    u, rest = 1 / (1 + np.exp(-t)), 1 / (1 + np.exp(t))
    vector = masses = np.sqrt(0.4 * u * rest)
    basis = np.empty((count, len(t)))
    for k, root in enumerate(roots / np.sqrt(roots[0] * roots[-1])):
        vector = vector / (rest * root**2 + u)
        for _ in range(2):
            vector -= (basis[:k] @ vector) @ basis[:k]
        basis[k] = vector / np.sqrt(vector @ vector)
        vector = basis[k] * (u / root - rest * root)
    ritz = np.linalg.eigh((basis * u) @ basis.T)[1].T @ basis
    nodes, rests = ritz**2 @ u, ritz**2 @ rest
    return nodes / rests, (ritz @ masses / rests) ** 2


@cache
def rules() -> np.ndarray:
    """With shape (RULES, terms, 2). A rule ends at a weight of 0."""
    table = np.zeros((RULES, MOST_TERMS, 2))
    for r, row in enumerate(table):
        terms = np.transpose(_rule(4.0 ** (r + 1)))
        row[: len(terms)] = terms
    return table


@reordering_kernel
def _bounds(t: Any, d: int) -> tuple[Any, Any]:
    """On the spectrum of T, from the row sums of T and of its inverse. The lower may be 0."""
    inverse = least = high = ratio = sums = before = splat(t[0], 0.0)
    for i in range(d):
        pivot = t[i] - ratio * before
        inverse, sums = 1.0 / pivot, 1.0 + ratio * sums
        least, high = minimum(least, pivot), maximum(high, t[i] + before + abs(t[d + i]))
        before = abs(t[d + i])
        t[2 * d + i], t[3 * d + i] = sums * inverse, before * inverse
        ratio = t[3 * d + i]
    most = sums
    for i in range(d - 1, -1, -1):
        sums = t[2 * d + i] + t[3 * d + i] * sums
        most = sums if i == d - 1 else maximum(most, sums)
    return where(least < 0.0, splat(most, 0.0), 1.0 / most), high


@reordering_kernel
def _subtract_pair(out: Any, t: Any, d: int, terms: np.ndarray) -> None:
    """Two terms at once, so that neither waits on its own divisions and products."""
    (s, w), (s2, w2) = (terms[0, 0], terms[0, 1]), (terms[1, 0], terms[1, 1])
    ratio = ratio2 = off = splat(t[0], 0.0)
    for i in range(d - 1, -1, -1):  # T + s I = U D U'
        inverse, inverse2 = 1.0 / (t[i] + s + ratio * off), 1.0 / (t[i] + s2 + ratio2 * off)
        off = t[d + i - 1] if i else off * 0.0
        ratio, ratio2 = -off * inverse, -off * inverse2
        t[2 * d + i], t[3 * d + i], t[4 * d + i], t[5 * d + i] = inverse, ratio, inverse2, ratio2
    diagonal = diagonal2 = off
    for i in range(d):
        diagonal = t[2 * d + i] + t[3 * d + i] * t[3 * d + i] * diagonal
        diagonal2 = t[4 * d + i] + t[5 * d + i] * t[5 * d + i] * diagonal2
        out[i * d + i] += (1 / (1 + s) - diagonal) * w + (1 / (1 + s2) - diagonal2) * w2
        entry, entry2 = diagonal * w, diagonal2 * w2
        for j in range(i + 1, d):
            entry, entry2 = entry * t[3 * d + j], entry2 * t[5 * d + j]
            out[i * d + j] -= entry + entry2


@reordering_kernel
def logarithm(
    a: Any, d: int, floor: Any, turned: bool, normals: Any, t: Any, table: np.ndarray
) -> Any:
    """The upper triangle of a <- log a, or if it may stay `turned`, log T, which has its norm.

    Returns 0, or NaN where an eigenvalue may be under `floor`. `t` has room for SPARE_ROWS.
    """
    size = splat(floor, 1e-280)
    for i in range(d):
        size = maximum(size, a[i * d + i])
    shrink = 1.0 / size
    for i in range(d):
        for j in range(i, d):
            a[i * d + j] *= shrink
    tridiagonalise(a, normals, d, t, 1e-280)
    for i in range(d):
        t[i], t[d + i] = a[i * d + i], a[i * d + i + 1] if i < d - 1 else splat(size, 0.0)
    low, high = _bounds(t, d)
    sound = low > maximum(abs(floor) * shrink, high * 0.25**RULES)
    condition, rule = where(sound, high / low, 1.0), 0
    while any_lane(condition > 4.0 ** (rule + 1)) and rule < RULES - 1:
        rule += 1
    centre = sqrt(low * high)
    shrink, shift = 1.0 / centre, log(size * centre)
    for i in range(d):
        t[i], t[d + i] = t[i] * shrink, t[d + i] * shrink
        for j in range(i, d):
            a[i * d + j] = shift if i == j else splat(shift, 0.0)
    for k in range(0, MOST_TERMS, 2):
        if table[rule, k, 1] == 0:
            break
        _subtract_pair(a, t, d, table[rule, k : k + 2])
    if not turned:
        reflect_back(a, normals, d, t)
    return where(sound, splat(size, 0.0), np.nan)


@reordering_kernel
def squared_norm(a: Any, d: int) -> Any:
    """From the upper triangle."""
    on = off = splat(a[0], 0.0)
    for i in range(d):
        on += a[i * d + i] * a[i * d + i]
        for j in range(i + 1, d):
            off += a[i * d + j] * a[i * d + j]
    return on + 2.0 * off
