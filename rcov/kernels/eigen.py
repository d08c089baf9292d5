"""Eigenvalues and eigenvectors of symmetric matrices of any size, one matrix a lane.

Householder reduction, then QL iteration with Wilkinson's shift, which is as accurate as LAPACK.
The last 2x2 block is solved in closed form, and so is the first eigenvalue of a 3x3 matrix.
"""

from typing import Any

from rcov.kernels.compiler import kernel
from rcov.kernels.householder import reflect_row, tridiagonalise
from rcov.kernels.lanes import any_lane, copysign, maximum, minimum, splat, sqrt, where

EPSILON = 2.0**-53
TINY = 1e-280


@kernel
def _rotate(z: Any, i: int, d: int, c: Any, s: Any) -> None:
    for k in range(i * d, (i + 1) * d):
        first, second = z[k], z[k + d]
        z[k], z[k + d] = c * first - s * second, s * first + c * second


@kernel
def _transpose(z: Any, d: int) -> None:
    for i in range(d):
        for j in range(i):
            z[i * d + j], z[j * d + i] = z[j * d + i], z[i * d + j]


@kernel
def _is_coupled(values: Any, off: Any, i: int) -> Any:
    return abs(off[i]) > EPSILON * (abs(values[i]) + abs(values[i + 1])) + 1e-40


@kernel
def _jacobi_tangent(values: Any, off: Any, i: int) -> Any:
    """The tangent of the angle that diagonalises the 2x2 block at i."""
    gap = 0.5 * (values[i + 1] - values[i])
    return off[i] / (gap + copysign(sqrt(gap * gap + off[i] * off[i] + TINY), gap))


@kernel
def _isolated_eigenvalue(values: Any, off: Any) -> Any:
    """Of a tridiagonal 3x3 matrix, the one furthest from the others, which is never ill-posed.

    It is m + 2 p cos(arccos(r) / 3), and that cosine is the root of 4 c^3 - 3 c = r.
    """
    mean = (values[0] + values[1] + values[2]) * (1 / 3)
    a, b, c = values[0] - mean, values[1] - mean, values[2] - mean
    u, v = off[0] * off[0], off[1] * off[1]
    p = sqrt((a * a + b * b + c * c + 2 * (u + v)) * (1 / 6) + 1e-180)
    determinant = a * (b * c - v) - u * c
    r = minimum(abs(determinant) / (2 * p * p * p), 1.0)
    root = 0.866025 + r * (0.16555 + r * (-0.04105 + r * 0.009475))
    for _ in range(2):
        root = (8 * root * root * root + r) / (12 * root * root - 3)
    return mean + copysign(2 * p * root, determinant)


@kernel
def _sweep(values: Any, off: Any, z: Any, first: int, d: int, shift: Any, vectors: bool) -> None:
    """One implicit QL step. In a lane where the matrix has split, it starts afresh at the split."""
    one = splat(shift, 1.0)
    g, s, c, p, joined = values[d - 1] - shift, one, one, 0.0 * one, one
    for i in range(d - 2, first - 1, -1):
        coupled = _is_coupled(values, off, i)
        e = where(coupled, off[i], 0.0)
        f, b = s * e, c * e
        squared = f * f + g * g
        r = copysign(sqrt(squared), g)
        inverse = 1.0 / r
        s, c = where(squared > TINY, f * inverse, 0.0), where(squared > TINY, g * inverse, 1.0)
        off[i + 1] = r * joined
        g = values[i + 1] - p
        r = (values[i] - g) * s + 2.0 * c * b
        p = s * r
        values[i + 1] = g + p
        if vectors:
            _rotate(z, i, d, c, s)
        g = where(coupled, c * r - b, values[i] - shift)
        s, joined = where(coupled, s, 1.0), where(coupled, one, 0.0)
    values[first] -= p
    off[first] = g * joined


@kernel
def decompose(a: Any, values: Any, z: Any, d: int, vectors: bool, normals: Any, off: Any) -> None:
    """With a = U diag(values) U', find the values and, if `vectors`, set z <- z U. `a` is lost."""
    size = splat(a[0], TINY)
    for i in range(d):
        for j in range(i, d):
            size = maximum(size, abs(a[i * d + j]))
    shrink = 1.0 / size
    for i in range(d):
        for j in range(i, d):
            a[i * d + j] *= shrink
    tridiagonalise(a, normals, d, off, TINY)
    if vectors:
        for row in range(d):
            for k in range(d - 2):
                reflect_row(z, row, normals, k, d)
        _transpose(z, d)  # so that a rotation runs along two rows
    for i in range(d):
        values[i], off[i] = a[i * d + i], a[i * d + min(i + 1, d - 1)]
    if d == 3:
        _sweep(values, off, z, 0, d, _isolated_eigenvalue(values, off), vectors)
    for first in range(d - 2):
        for _ in range(60):
            if not any_lane(_is_coupled(values, off, first)):
                break
            shift = values[first] - _jacobi_tangent(values, off, first) * off[first]
            _sweep(values, off, z, first, d, shift, vectors)
    if d > 1:
        t = _jacobi_tangent(values, off, d - 2)
        values[d - 2] -= t * off[d - 2]
        values[d - 1] += t * off[d - 2]
        if vectors:
            c = 1.0 / sqrt(1.0 + t * t)
            _rotate(z, d - 2, d, c, t * c)
            _transpose(z, d)
    for i in range(d):
        values[i] *= size
