"""Kernel learning for manifold features, as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rcov import grassmann, spd
from rcov.kernels.threads import serial_blas, spans, thread_map
from rcov.learn.base_kernels import DEGREES, WIDTHS, Products, base_kernels
from rcov.learn.choices import choose
from rcov.learn.estimators import as_points, charted, encode_labels, one_against_rest, predicted
from rcov.learn.kernel_learning import Objective, check_memory, learn_kernel
from rcov.spd.checks import Batch
from rcov.spd.routes import factor


class _Covariances:
    """Log-Euclidean products, and affine-invariant distances."""

    distances = staticmethod(spd.pairwise_distances)

    @staticmethod
    def embed(points: np.ndarray) -> np.ndarray:
        return spd.logm(points).reshape(len(points), -1).astype(np.float64)

    @staticmethod
    def products(x: np.ndarray, y: np.ndarray) -> Products:
        return Products(x @ y.T, (x * x).sum(1), (y * y).sum(1))


class _Subspaces:
    """Projection products, and arc lengths."""

    embed = staticmethod(grassmann.as_bases)

    @staticmethod
    def distances(points: np.ndarray) -> np.ndarray:
        def row(i: int) -> np.ndarray:
            cosines = np.linalg.svdvals(points[i].T @ points[:i]).clip(0, 1)
            return np.pad(np.linalg.norm(np.arccos(cosines), axis=1), (0, len(points) - i))

        with serial_blas():
            lower = np.array(thread_map(row, range(len(points))))
        return lower + lower.T

    @staticmethod
    def products(x: np.ndarray, y: np.ndarray) -> Products:
        size, columns = x.shape[2], y.mT.reshape(-1, y.shape[1])
        cross = np.array([((columns @ basis) ** 2).reshape(len(y), -1).sum(1) for basis in x])
        return Products(cross, np.full(len(x), size), np.full(len(y), size))


class ManifoldMKL(ClassifierMixin, BaseEstimator):
    """An SVM whose kernel is learned to classify well and to keep geodesic distances.

    X holds SPD matrices, (n, d, d), or orthonormal bases of subspaces, (n, D, p). More than two
    classes are learned one against the rest, with one kernel for all.

    Parameters
    ----------
    lam : the weight of the structure cost. At 0 the kernel weights sum to 1, as in SimpleMKL.
    C : the SVM's penalty, for data scaled to a mean squared distance of 1.
    manifold : "spd", "grassmann", or "auto", which takes square matrices for SPD.
    chart : for SPD matrices, a function or a built-in name, in place of the kernels' logarithm.
    widths : an RBF kernel for each, with gamma = width / the median squared distance.
    degrees : a polynomial kernel for each.

    Attributes
    ----------
    kernels_ : the base kernels, RBF first.
    kernel_weights_ : mu, for kernels scaled to a mean squared distance of 1.
    objective_history_ : J at the start and after each iteration.
    converged_ : if False, `fit` has warned.
    """

    chart = None  # for one that was pickled without it

    def __init__(
        self,
        lam: float = 10.0,
        C: float = 100.0,
        *,
        manifold: str = "auto",
        chart: Any = None,
        widths: Sequence[float] = WIDTHS,
        degrees: Sequence[int] = DEGREES,
        max_iter: int = 200,
        tol: float = 1e-6,
    ) -> None:
        self.lam = lam
        self.C = C
        self.manifold = manifold
        self.chart = chart
        self.widths = widths
        self.degrees = degrees
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        sizes = [*self.widths, *self.degrees]
        if not (0 <= self.lam < np.inf and 0 < self.C < np.inf and min(sizes, default=0) > 0):
            raise ValueError("lam must not be negative, and C, widths and degrees must be positive")
        points = as_points(X, (3,))
        self.classes_, labels = encode_labels(y, len(points))
        check_memory(len(sizes), len(points))
        self.sample_shape_ = points.shape[1:]
        geometry = self._geometry()
        if self.chart is not None:
            self.base_point_ = charted(self.chart).mean(points, np.ones(len(points)))
        self.embedded_ = np.array(self._embed(points))
        products = geometry.products(self.embedded_, self.embedded_)
        self.kernels_ = base_kernels(products, self.widths, self.degrees)
        matrices = np.empty((len(sizes), len(points), len(points)))
        thread_map(lambda m: np.copyto(matrices[m], self.kernels_[m](products)), range(len(sizes)))
        squared = geometry.distances(points).astype(np.float64) ** 2
        objective = Objective(matrices, squared, one_against_rest(labels), self.C, self.lam)
        self.model_ = learn_kernel(objective, self.max_iter, self.tol)
        self.kernel_weights_, self.objective_history_ = self.model_.shares, self.model_.history
        self.converged_ = self.model_.converged
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Shape (n,) for two classes, and (n, classes) for more."""
        check_is_fitted(self, "model_")
        geometry, parts = self._geometry(), []
        embedded = self._embed(as_points(X, (3,), self.sample_shape_))
        for rows in spans(len(embedded), 512):
            products = geometry.products(embedded[rows], self.embedded_)
            terms = (
                w * kernel(products) for w, kernel in zip(self.model_.weights, self.kernels_) if w
            )
            parts.append(self.model_.decision(sum(terms, np.zeros_like(products.cross))))
        scores = np.concatenate(parts)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        winners = predicted(self.decision_function(X))
        return self.classes_[winners]

    def _embed(self, points: np.ndarray) -> np.ndarray:
        if self.chart is None:
            return self._geometry().embed(points)
        factor(Batch.of(points, "X"))
        return charted(self.chart).tangent_vectors(points, self.base_point_)

    def _geometry(self) -> Any:
        guess = _Covariances if self.sample_shape_[0] == self.sample_shape_[1] else _Subspaces
        return choose(
            {"auto": guess, "spd": _Covariances, "grassmann": _Subspaces}, self.manifold, "manifold"
        )
