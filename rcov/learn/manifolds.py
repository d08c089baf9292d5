"""What boosting needs of a manifold (section 7), and three manifolds that have it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from rcov import grassmann, spd
from rcov.descriptors.coordinates import Chart
from rcov.kernels.columns import padded

BOOSTING_TOLERANCE = 1e-3  # a weak learner's base point need not be the exact mean


class Manifold(Protocol):
    """Any object with these three members will do."""

    point_ndim: int  # the axes of one point

    def mean(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of n points (eq. 16)."""

    def tangent_vectors(self, points: np.ndarray, base: np.ndarray) -> np.ndarray:
        """log_base of n points, as rows whose Euclidean length is the Riemannian one (eq. 11)."""


class SPD:
    point_ndim = 2

    def mean(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return spd.mean(points, weights, tolerance=BOOSTING_TOLERANCE)

    def tangent_vectors(self, points: np.ndarray, base: np.ndarray) -> np.ndarray:
        return spd.tangent_vectors(points, base)


class Charted(SPD):
    """SPD matrices in the coordinates of any chart."""

    def __init__(self, chart: Callable[..., Any]) -> None:
        self._chart = cache(partial(Chart.of, chart))  # by size

    def mean(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        d = points.shape[-1]
        return super().mean(points, weights) if self._chart(d).has_base else np.eye(d)

    def tangent_vectors(self, points: np.ndarray, base: np.ndarray) -> np.ndarray:
        chart = self._chart(points.shape[-1])
        vectors = chart.vectors(np.asarray(points, np.float64), np.asarray(base, np.float64))
        if not np.isfinite(vectors).all():
            raise ValueError(f"the chart {chart.name} gives NaN or infinity on these matrices")
        return vectors


class Grassmann:
    point_ndim = 2

    def mean(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return grassmann.mean(points, weights, tolerance=BOOSTING_TOLERANCE)

    def tangent_vectors(self, points: np.ndarray, base: np.ndarray) -> np.ndarray:
        return grassmann.log_map(points, base).reshape(len(points), -1)


class Sphere:
    """Unit vectors, as in Fig. 3."""

    point_ndim = 1

    def mean(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        estimate = weights @ points if (weights @ points).any() else points[0]
        for _ in range(100):
            estimate = estimate / np.linalg.norm(estimate)
            step = np.average(self.tangent_vectors(points, estimate), axis=0, weights=weights)
            angle = np.linalg.norm(step)
            estimate = np.cos(angle) * estimate + np.sinc(angle / np.pi) * step
            if angle < BOOSTING_TOLERANCE:
                break
        return estimate

    def tangent_vectors(self, points: np.ndarray, base: np.ndarray) -> np.ndarray:
        if not (unit := abs(np.linalg.norm(points, axis=1) - 1) < 1e-5).all():
            raise ValueError(f"X[{unit.argmin()}] is not a unit vector: divide it by its norm")
        cosines = points @ base
        outside = points - np.outer(cosines, base)
        sines = np.linalg.norm(outside, axis=1)
        return outside * (np.arctan2(sines, cosines) / np.maximum(sines, 1e-300))[:, None]


MANIFOLDS: dict[str, Manifold] = {"spd": SPD(), "grassmann": Grassmann(), "sphere": Sphere()}


class TangentPoints(NamedTuple):
    """Points of any manifold, already in the tangent space at one base point."""

    base: np.ndarray
    columns: np.ndarray

    @classmethod
    def at(cls, manifold: Manifold, points: np.ndarray, base: np.ndarray) -> "TangentPoints":
        return cls(base, padded(manifold.tangent_vectors(points, base).T))

    def base_point(self, weights: np.ndarray) -> np.ndarray:
        return self.base

    def vectors(self, base_point: np.ndarray) -> np.ndarray:
        return self.columns
