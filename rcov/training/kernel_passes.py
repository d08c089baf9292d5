"""Training the kernel machine, with hard-negative mining."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rcov import spd
from rcov.descriptors.charts import identity_tangent
from rcov.descriptors.encoding import Encoding
from rcov.descriptors.feature_maps import paper
from rcov.descriptors.tables import Layout
from rcov.detect.kernel_machine import KernelMachine, log_vectors
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.base_kernels import Products, base_kernels
from rcov.learn.kernel_learning import Objective, learn_kernel, memory_needed
from rcov.training.job import Level, Progress, TrainingSet
from rcov.training.loop import OnRound, Sieve
from rcov.training.settings import KernelTraining, Mining

GROUPS = 4
HARD = 0.5  # a background window is mined if it scores above minus this


def body_bands(layout: Layout) -> np.ndarray:
    """The left, middle and right of eight overlapping bands. Two bands make a group."""
    rows, columns = layout.cells
    # In sixteenths of the window.
    bands = [(1, 3.5), (2.5, 5), (4, 7), (6, 9), (8, 11), (10, 13), (12, 14.5), (13, 15.5)]
    parts = [(2, 7), (5.5, 10.5), (9, 14)]
    edges = [
        (0, top * rows, left * columns, bottom * rows, right * columns)
        for top, bottom in bands
        for left, right in parts
    ]
    return np.rint(np.array(edges) / 16).astype(np.int64)


def _fit(
    vectors: np.ndarray, signs: np.ndarray, encoding: Encoding, settings: KernelTraining
) -> KernelMachine:
    count, groups = len(vectors), vectors.reshape(len(vectors), GROUPS, -1)
    matrices, gammas = np.empty((GROUPS, len(settings.widths), count, count), np.float32), []
    for group, stack in enumerate(matrices):
        x = groups[:, group] - groups[:, group].mean(0)
        products = Products(x @ x.T, (x * x).sum(1), (x * x).sum(1))
        kernels = base_kernels(products, settings.widths, ())
        stack[:] = [kernel(products) for kernel in kernels]
        gammas.append([kernel.gamma for kernel in kernels])
    squared = np.zeros((count, count))  # on the product manifold, squared distances add
    for subwindow in vectors.swapaxes(0, 1):
        squared += spd.pairwise_distances(spd.from_tangent_vectors(subwindow, np.eye(8))) ** 2
    objective = Objective(
        matrices.reshape(-1, count, count), squared, signs[None], settings.C, settings.lam, 1e-4
    )
    model = learn_kernel(objective, tolerance=1e-4)
    used = np.flatnonzero(model.coefficients[0])
    return KernelMachine(
        encoding=encoding,
        intercept=float(model.intercepts[0]),
        subwindows=body_bands(encoding.layout),
        gammas=np.array(gammas),
        weights=model.weights.reshape(GROUPS, -1),
        support=groups[used],
        coefficients=model.coefficients[0, used].astype(np.float32),
    )


class KernelPasses:
    """Each pass adds windows that fall inside the margin or beyond it.

    To stay within `samples`, the easiest of each class make room: they are not support vectors,
    so little is lost.
    """

    step_name = "pass"
    sizes: Sequence[int]

    def __init__(self, data: TrainingSet, settings: KernelTraining, border: int) -> None:
        if min(data.window) < 16:
            raise InputError("mkl needs a window of at least 16x16")
        self.layout, self.sizes = (
            Layout(*data.window, 2, (paper,)),
            [1] * (settings.mining_passes + 1),
        )
        self.mining = Mining(
            negatives=settings.samples // 2,
            stride=settings.stride,
            scale_step=1.2,
            mirror=False,
            border=border,
        )
        charts = Encoding.charts_for(self.layout.maps, identity_tangent)
        self._encoding = Encoding(self.layout, charts, settings.jitter, means=False)
        self._crops, self._settings = data.positives, settings

    def memory(self) -> int:
        return memory_needed(GROUPS * len(self._settings.widths), self._settings.samples, 4)

    def seconds(self, pool_size: int) -> float:
        return 60 + len(self.sizes) * (1e-5 * self._settings.samples**2 + 3e-5 * pool_size)

    def can_follow(self, classifier: Any) -> bool:
        return isinstance(classifier, KernelMachine) and classifier.encoding == self._encoding

    def sieve(self, classifier: Any) -> Sieve:
        return Sieve(replace(classifier, intercept=classifier.intercept + HARD), afresh=True)

    def _vectors(self, patches: np.ndarray) -> np.ndarray:
        tables, bands = self.layout.tables, body_bands(self.layout)

        def describe(span: slice) -> np.ndarray:
            return log_vectors(self._encoding, tables.of_patches(patches[span]), bands)

        return np.concatenate(thread_map(describe, tables.batches(len(patches))))

    @cached_property
    def _people(self) -> np.ndarray:
        return self._vectors(np.array([*map(self.layout.centred_patch, self._crops)]))

    def fit(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, on_round: OnRound
    ) -> Progress:
        kept = negatives if past.negatives is None else np.concatenate([past.negatives, negatives])
        vectors, room = np.concatenate([self._people, self._vectors(kept)]), self._settings.samples
        signs = np.repeat([1.0, -1.0], [len(self._people), len(kept)])

        def margins(machine: KernelMachine) -> np.ndarray:
            with serial_blas():
                return signs * machine.decision(vectors.reshape(len(vectors), GROUPS, -1))

        if past.classifier:
            hardest = np.argsort(margins(past.classifier), kind="stable")
            people = hardest[signs[hardest] > 0][: room * 3 // 8]
            chosen = np.sort([*people, *hardest[signs[hardest] < 0][: room - len(people)]])
        else:
            chosen = np.sort(rng.permutation(len(signs))[:room])
        machine = _fit(vectors[chosen], signs[chosen], self._encoding, self._settings)
        right = margins(machine) > 0
        level = Level(
            learners=len(machine.subwindows),
            negatives=len(kept),
            detection_rate=float(right[signs > 0].mean()),
            rejection_rate=float(right[signs < 0].mean()),
            support_vectors=len(machine.coefficients),
        )
        return Progress(machine, (*past.levels, level), negatives=kept)
