"""Householder reduction of symmetric matrices, one matrix a lane.

A matrix is a flat sequence of d * d vectors, of which the upper triangle is used. Row k of
`normals` holds the v of the k-th reflection H = I - v v', which acts from index k + 1 on.
"""

from typing import Any

from rcov.kernels.lanes import copysign, splat, sqrt, traced_or_looped, where


@traced_or_looped
def reflect_block(a: Any, normals: Any, k: int, d: int, work: Any) -> None:
    """a <- H a H on the rows and columns after k."""
    v = k * d
    for i in range(k + 1, d):
        work[i] = a[i * d + i] * normals[v + i]
    along = splat(work[d - 1], 0.0)
    for i in range(k + 1, d):
        product, vi = work[i], normals[v + i]
        for j in range(i + 1, d):
            product += a[i * d + j] * normals[v + j]
            work[j] += a[i * d + j] * vi
        work[i] = product
        along += product * vi
    for i in range(k + 1, d):
        work[i] -= 0.5 * along * normals[v + i]
    for i in range(k + 1, d):
        vi, wi = normals[v + i], work[i]
        for j in range(i, d):
            a[i * d + j] = a[i * d + j] - vi * work[j] - wi * normals[v + j]


@traced_or_looped
def reflect_row(a: Any, row: int, normals: Any, k: int, d: int) -> None:
    """One row of a <- a H."""
    along = splat(normals[k * d + d - 1], 0.0)
    for j in range(k + 1, d):
        along += a[row * d + j] * normals[k * d + j]
    for j in range(k + 1, d):
        a[row * d + j] -= along * normals[k * d + j]


@traced_or_looped
def tridiagonalise(a: Any, normals: Any, d: int, work: Any, tiny: float) -> None:
    """a <- Q' a Q, with Q = H_0 H_1 ... H_(d-3). A squared length under `tiny` counts as zero."""
    for k in range(d - 2):
        head = a[k * d + k + 1]
        squared = head * head
        for i in range(k + 2, d):
            squared += a[k * d + i] * a[k * d + i]
        length = copysign(sqrt(squared), head)
        scale = where(squared > tiny, 1.0 / sqrt(squared + length * head), 0.0)
        for i in range(k + 2, d):
            normals[k * d + i] = a[k * d + i] * scale
        normals[k * d + k + 1] = (head + length) * scale
        a[k * d + k + 1] = -length
        reflect_block(a, normals, k, d, work)


@traced_or_looped
def reflect_back(a: Any, normals: Any, d: int, work: Any) -> None:
    """a <- Q a Q', which undoes `tridiagonalise`."""
    for k in range(d - 3, -1, -1):
        reflect_block(a, normals, k, d, work)
        for row in range(k + 1):
            reflect_row(a, row, normals, k, d)


@traced_or_looped
def whiten(a: Any, whitener: Any, out: Any, d: int, work: Any) -> None:
    """Upper triangle of out <- W a W', for a full symmetric a and a lower triangular W."""
    for j in range(d):
        for column in range(j + 1):
            entry = a[column * d] * whitener[j * d]
            for k in range(1, j + 1):
                entry += a[column * d + k] * whitener[j * d + k]
            work[column] = entry
        for i in range(j + 1):
            entry = work[0] * whitener[i * d]
            for k in range(1, i + 1):
                entry += work[k] * whitener[i * d + k]
            out[i * d + j] = entry
