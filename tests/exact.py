"""The geometry by its definitions, in arithmetic with over 50 digits to spare."""

import functools

import mpmath
import numpy as np


def precisely(function):
    @functools.wraps(function)
    def wrapped(*arguments):
        with mpmath.workdps(130):
            given = (mpmath.matrix(x.tolist()) if np.ndim(x) == 2 else x for x in arguments)
            result = function(*given)
            return np.array(result.tolist() if hasattr(result, "rows") else result, float)

    return wrapped


def _apply(x, f):
    values, vectors = mpmath.eigsy((x + x.T) / 2)
    return vectors * mpmath.diag([*map(f, values)]) * vectors.T


def _power(x, p):
    return _apply(x, lambda value: value**p)


def _white(x, base, f):
    inverse = _power(base, -0.5)
    return _apply(inverse * x * inverse, f)


def _around(base, inner):
    root = _power(base, 0.5)
    return root * inner * root


def _transport(v, start, end):
    carrier = _power(start, 0.5) * _white(end, start, mpmath.sqrt) * _power(start, -0.5)
    return carrier * v * carrier.T


logm = precisely(lambda x: _apply(x, mpmath.log))
expm = precisely(lambda x: _apply(x, mpmath.exp))
powm = precisely(_power)
white_log = precisely(lambda x, base: _white(x, base, mpmath.log))
from_white_log = precisely(lambda v, base: _around(base, _apply(v, mpmath.exp)))
log_map = precisely(lambda x, base: _around(base, _white(x, base, mpmath.log)))
exp_map = precisely(lambda v, base: _around(base, _white(v, base, mpmath.exp)))
geodesic = precisely(lambda x, y, t: _around(x, _white(y, x, lambda value: value**t)))
parallel_transport = precisely(_transport)


@precisely
def principal_angles(x, y):
    x, y = (each * _power(each.T * each, -0.5) for each in (x, y))
    cosines = mpmath.svd_r(x.T * y, compute_uv=False)
    return mpmath.matrix(sorted(map(mpmath.acos, cosines)))


@precisely
def turned(velocity, base):
    """The basis that the Grassmann geodesic reaches."""
    return mpmath.expm(velocity * base.T - base * velocity.T) * base


@precisely
def subspace(samples, p):
    return mpmath.eigsy(samples.T * samples)[1][:, samples.cols - p :]
