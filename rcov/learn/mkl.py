"""Kernel learning for manifold features, as a scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, spans, thread_map
from rcov.learn import pickles
from rcov.learn.base_kernels import DEGREES, WIDTHS, base_kernels, kernel_names
from rcov.learn.choices import choose
from rcov.learn.estimators import (
    PointEstimator,
    as_descriptors,
    encode_labels,
    one_against_rest,
    predicted,
)
from rcov.learn.folds import held_out, spread_over_classes
from rcov.learn.kernel_learning import KernelModel, Objective, learn_weights
from rcov.learn.spaces import Covariances, Space, Subspaces
from rcov.learn.svm import chosen_penalty, empty_kernel, fit_machines
from rcov.learn.tangent_space import TangentSpace
from rcov.memory import memory_limit


def memory_needed(kernels: int, samples: int, learned_on: int | None) -> int:
    """One kernel over all samples, and every kernel over those that the weights are learned on."""
    return 8 * (samples**2 + (kernels + 6) * min(samples, learned_on or samples) ** 2)


def check_memory(kernels: int, samples: int, learned_on: int | None) -> None:
    if (needed := memory_needed(kernels, samples, learned_on)) > (memory := memory_limit()):
        raise InputError(
            f"kernel matrices of {samples:,} x {samples:,} need {needed / 1e9:,.1f} GB of memory, "
            f"and the limit here is {memory / 1e9:.1f} GB: use fewer samples"
        )


class ManifoldMKL(ClassifierMixin, PointEstimator):
    """An SVM whose kernel is learned to classify well and to keep geodesic distances.

    X holds SPD matrices, (n, d, d), or orthonormal bases of subspaces, (n, D, p). A sample may
    have several descriptors, each with its own base kernels: X is then (n, descriptors, d, d), or
    a list of tuples. An SPD descriptor may be a stack of regions, whose squared distances add.
    More than two classes are learned one against the rest, with one kernel for all.

    Parameters
    ----------
    lam : the weight of the structure cost. At 0 the kernel weights sum to 1, as in SimpleMKL.
    C : the SVM's penalty, for data scaled to a mean squared distance of 1. None chooses it by
        cross-validation inside the training set.
    manifold : "spd", "grassmann", "auto", which takes square matrices for SPD, or an object that
        follows `Space`. A list has one for each descriptor.
    base : where logarithms of SPD matrices are taken: at their "mean", or at the "identity", which
        gives the poster's log-Euclidean kernels.
    chart : for SPD matrices, a function or a built-in name, in place of that logarithm.
    widths : an RBF kernel for each, with gamma = width / the median squared distance.
    degrees : a polynomial kernel for each.
    scaling : each kernel has a mean squared "distance" of 1, or a "diagonal" of 1.
    max_samples : the weights are learned on at most so many, and the structure cost on the pairs of
        half so many. None means all. The final SVM always has all.

    Attributes
    ----------
    kernels_, kernel_names_ : the base kernels, descriptor by descriptor, RBF first.
    kernel_weights_ : mu, for the scaled kernels.
    C_ : the penalty that was used.
    support_ : the indices of the support vectors.
    objective_history_ : J at the start and after each of the `n_iter_` accepted steps.
    converged_ : if False, `fit` has warned.
    """

    def __init__(
        self,
        lam: float = 10.0,
        C: float | None = None,
        *,
        manifold: Any = "auto",
        base: str = "mean",
        chart: Any = None,
        widths: Sequence[float] = WIDTHS,
        degrees: Sequence[int] = DEGREES,
        scaling: str = "distance",
        max_samples: int | None = 256,
        max_iter: int = 200,
        tol: float = 1e-6,
    ) -> None:
        self.lam = lam
        self.C = C
        self.manifold = manifold
        self.base = base
        self.chart = chart
        self.widths = widths
        self.degrees = degrees
        self.scaling = scaling
        self.max_samples = max_samples
        self.max_iter = max_iter
        self.tol = tol

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickles.kernel_machine(state))

    def fit(self, X: Any, y: Any) -> Self:
        self._check_parameters()
        descriptors = as_descriptors(X, self.manifold)
        self.classes_, labels = encode_labels(y, len(descriptors[0]))
        names = kernel_names(len(descriptors), self.widths, self.degrees)
        check_memory(len(names), len(labels), self.max_samples)
        with serial_blas():
            self.spaces_ = list(self._spaces(descriptors))
            labels = labels[order := spread_over_classes(labels)]
            embedded = [space.embed(each)[order] for space, each in zip(self.spaces_, descriptors)]
            paired = order[: self.max_samples and self.max_samples // 2]
            objective = self._objective([each[paired] for each in descriptors], embedded, labels)
            mu, history, converged = learn_weights(objective, self.max_iter, self.tol)
            weights, signs = mu / objective.scales, one_against_rest(labels)
            if signs.shape == objective.signs.shape:
                kernel, start = objective.combined(mu), objective.coefficients
            else:
                kernel, start = empty_kernel(len(labels)), np.zeros_like(signs)
                self._fill(kernel[:, : len(labels)], weights, embedded)
            coefficients, intercepts, _ = fit_machines(kernel, signs, objective.C, 1e-3, start)
        self.support_ = order[used := np.flatnonzero(coefficients.any(0))]
        self.embedded_ = [each[used] for each in embedded]
        self.model_ = KernelModel(
            weights, mu, coefficients[:, used], intercepts, history, converged
        )
        self.kernel_names_, self.kernel_weights_, self.C_ = names, mu, objective.C
        self.objective_history_, self.converged_ = history, converged
        self.n_iter_ = max(len(history) - 1, 1)
        self.shapes_ = [each.shape[1:] for each in descriptors]
        self.sample_shape_ = self.shapes_[0] if len(descriptors) == 1 else (len(descriptors),)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Shape (n,) for two classes, and (n, classes) for more."""
        check_is_fitted(self, "model_")
        descriptors = as_descriptors(X, self.manifold, self.shapes_)
        embedded = [space.embed(each) for space, each in zip(self.spaces_, descriptors)]

        def decide(rows: slice) -> np.ndarray:
            block = [each[rows] for each in embedded]
            return self.model_.decision(self._kernel(self.model_.weights, block, self.embedded_))

        with serial_blas():
            scores = np.concatenate(thread_map(decide, spans(len(embedded[0]), 128)))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        winners = predicted(self.decision_function(X))
        return self.classes_[winners]

    def _check_parameters(self) -> None:
        positive = [*self.widths, *self.degrees] or [0]
        positive += [] if self.C is None else [self.C]
        if not (0 <= self.lam < np.inf and all(0 < each < np.inf for each in positive)):
            raise ValueError("lam must not be negative, and C, widths and degrees must be positive")
        if any(degree % 1 for degree in self.degrees):
            raise ValueError("degrees must be whole numbers, or a kernel is not positive definite")
        if self.max_samples is not None and self.max_samples < 16:
            raise ValueError(f"max_samples must be None or at least 16, not {self.max_samples}")

    def _spaces(self, descriptors: Sequence[np.ndarray]) -> Iterator[Space]:
        is_list = isinstance(self.manifold, list | tuple)
        for k, points in enumerate(descriptors):
            if not isinstance(name := self.manifold[k] if is_list else self.manifold, str):
                yield name
                continue
            kinds = {"auto": points.shape[-1] == points.shape[-2], "spd": True, "grassmann": False}
            if choose(kinds, name, "manifold"):
                yield Covariances(TangentSpace(self.base, chart=self.chart).fit(points))
            else:
                yield Subspaces()

    def _objective(
        self, descriptors: Sequence[np.ndarray], embedded: Sequence[np.ndarray], labels: np.ndarray
    ) -> Objective:
        """Make the base kernels, and pose the problem on the first samples."""
        some = slice(self.max_samples)
        unit = choose({"distance": False, "diagonal": True}, self.scaling, "scaling")
        self.kernels_, matrices, distances = [], [], []
        for space, points, vectors in zip(self.spaces_, descriptors, embedded):
            products = space.products(vectors[some], vectors[some])
            self.kernels_ += (own := base_kernels(products, self.widths, self.degrees, unit))
            matrices += [kernel(products) for kernel in own]
            distances += [space.squared_distances(points)] if self.lam else []
        scaled = [each / each.mean() for each in distances if each.any()]
        squared = np.sum(scaled, 0) if scaled else None
        signs = one_against_rest(labels)[:, some]
        objective = Objective(np.array(matrices), squared, signs, 1.0, self.lam, rescale=not unit)
        objective.C = self.C or chosen_penalty(
            objective.combined(objective.start()), signs, held_out(labels[some])
        )
        return objective

    def _kernel(self, weights: np.ndarray, left: Sequence[Any], right: Sequence[Any]) -> np.ndarray:
        """The weighted sum of the base kernels, between embedded points."""
        total, each = np.zeros((len(left[0]), len(right[0]))), len(weights) // len(self.spaces_)
        for k, space in enumerate(self.spaces_):
            if len(used := np.flatnonzero(weights[k * each :][:each]) + k * each):
                products = space.products(left[k], right[k])
                for m in used:
                    total += weights[m] * self.kernels_[m](products)
        return total

    def _fill(self, out: np.ndarray, weights: np.ndarray, embedded: Sequence[np.ndarray]) -> None:
        """The same among all training points, which is symmetric."""

        def fill(rows: slice) -> None:
            sides = ([each[part] for each in embedded] for part in (rows, slice(rows.stop)))
            out[rows, : rows.stop] = block = self._kernel(weights, *sides)
            out[: rows.start, rows] = block[:, : rows.start].T

        thread_map(fill, spans(len(out), 128)[::-1])
