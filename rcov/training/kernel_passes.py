"""Training the kernel machine: boosting chooses its subwindows, and both mine its negatives."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rcov import spd
from rcov.descriptors.charts import identity_tangent
from rcov.descriptors.encoding import Encoding
from rcov.descriptors.feature_maps import paper
from rcov.descriptors.tables import Layout
from rcov.detect.kernel_machine import KernelMachine, log_vectors
from rcov.kernels.threads import serial_blas, thread_map
from rcov.learn.mkl import ManifoldMKL, memory_needed
from rcov.training.cascades import SoftPasses
from rcov.training.job import Level, Progress, TrainingSet
from rcov.training.loop import OnRound, Sieve
from rcov.training.settings import Boosting, Descriptor, KernelTraining, Mining, Soft, Training

GROUPS = 4
WEIGHT_SAMPLES = 1000  # the kernel weights are learned on so many
HARD = 0.5  # a background window is mined if it scores above minus this


def _head_to_feet(subwindows: np.ndarray) -> np.ndarray:
    return subwindows[np.argsort(subwindows[:, 1] + subwindows[:, 3], kind="stable")]


class KernelPasses:
    """Passes of a soft cascade, which mine cheaply, and then passes of the kernel machine.

    Each of those adds windows that fall inside the margin or beyond it. To stay within `samples`,
    the easiest of each class make room: they are not support vectors, so little is lost.
    """

    step_name, degraded = "pass", 0.0
    sizes: Sequence[int]

    def __init__(self, data: TrainingSet, settings: KernelTraining, border: int, seed: int) -> None:
        cell = 4 if min(data.window) >= 32 and not np.mod(data.window, 4).any() else 2
        self.layout, self._crops, self._settings = (
            Layout(*data.window, cell, (paper,)),
            data.positives,
            settings,
        )
        charts = Encoding.charts_for(self.layout.maps, identity_tangent)
        self._encoding = Encoding(self.layout, charts, settings.jitter, means=False)
        self.mining = Mining(
            negatives=settings.samples // 4,
            stride=settings.stride,
            scale_step=1.2,
            mirror=False,
            border=border,
        )
        rounds = (settings.subwindows // 4, *[settings.subwindows] * 3)
        boosted = Training(
            descriptor=Descriptor(cell=cell),
            boosting=Boosting(finalists=8, shrinkage=0.5, weight_floor=1e-3, ridge=0.01),
            mining=self.mining,
            soft=Soft(
                learners=rounds, kept_negatives=settings.samples * 3 // 4, hard=-1.0, floor=-3
            ),
        )
        self._boosted = SoftPasses(data, self._encoding, boosted, seed)
        self.sizes = [*rounds, *[1] * (settings.mining_passes + 1)]

    def memory(self) -> int:
        samples, kernels = self._settings.samples, GROUPS * len(self._settings.widths)
        described = samples * self._settings.subwindows * 2000
        return self._boosted.memory() + described + memory_needed(kernels, samples, WEIGHT_SAMPLES)

    def seconds(self, pool_size: int) -> float:
        settings = self._settings
        each = settings.subwindows * (2e-8 * settings.samples**2 + 2e-6 * pool_size)
        return self._boosted.seconds(pool_size) + (settings.mining_passes + 1) * each

    def can_follow(self, classifier: Any) -> bool:
        if isinstance(classifier, KernelMachine):
            return classifier.layout.patch_shape == self.layout.patch_shape
        return self._boosted.can_follow(classifier)

    def sieve(self, classifier: Any) -> Sieve:
        if isinstance(classifier, KernelMachine):
            return Sieve(replace(classifier, intercept=classifier.intercept + HARD), afresh=True)
        return self._boosted.sieve(classifier)

    def fit(
        self, past: Progress, negatives: np.ndarray, rng: np.random.Generator, on_round: OnRound
    ) -> Progress:
        last, room = past.classifier, self._settings.samples
        is_machine = isinstance(last, KernelMachine)
        if len(past.levels) < len(self._boosted.sizes) and not is_machine:
            return self._boosted.fit(past, negatives, rng, on_round)
        kept = negatives if past.negatives is None else np.concatenate([past.negatives, negatives])
        subwindows = last.subwindows if is_machine else _head_to_feet(last.subwindows)
        people = [*map(self.layout.centred_patch, self._crops)]
        vectors = _vectors(last.encoding, np.concatenate([people, kept]), subwindows)
        signs = np.repeat([1, -1], [len(people), len(kept)])

        def margins(machine: KernelMachine) -> np.ndarray:
            with serial_blas():
                return signs * machine.decision(vectors.reshape(len(vectors), GROUPS, -1))

        order = (
            np.argsort(margins(last), kind="stable") if is_machine else rng.permutation(len(signs))
        )
        some = order[signs[order] > 0][: room * 3 // 8]
        chosen = np.sort([*some, *order[signs[order] < 0][: room - len(some)]])
        machine = self._machine(last.encoding, subwindows, vectors[chosen], signs[chosen])
        right = margins(machine) > 0
        level = Level(
            learners=len(subwindows),
            negatives=len(kept),
            detection_rate=float(right[signs > 0].mean()),
            rejection_rate=float(right[signs < 0].mean()),
            support_vectors=len(machine.coefficients),
        )
        return Progress(machine, (*past.levels, level), negatives=kept)

    def _machine(
        self, encoding: Encoding, subwindows: np.ndarray, vectors: np.ndarray, signs: np.ndarray
    ) -> KernelMachine:
        """The public estimator, fitted to the matrices that have the scanner's logarithms."""
        settings, grouped = (
            self._settings,
            vectors.reshape(len(vectors), GROUPS, -1, vectors.shape[-1]),
        )
        model = ManifoldMKL(
            settings.lam,
            settings.C,
            base="identity",
            widths=settings.widths,
            degrees=(),
            max_samples=WEIGHT_SAMPLES,
        ).fit(spd.from_tangent_vectors(grouped, np.eye(paper.size)), signs)
        return KernelMachine(
            encoding=encoding,
            intercept=float(model.model_.intercepts[0]),
            subwindows=subwindows,
            gammas=np.reshape([kernel.gamma for kernel in model.kernels_], (GROUPS, -1)),
            weights=model.model_.weights.reshape(GROUPS, -1),
            support=np.stack(model.embedded_, 1, dtype=np.float32),
            coefficients=model.model_.coefficients[0].astype(np.float32),
        )


def _vectors(encoding: Encoding, patches: np.ndarray, subwindows: np.ndarray) -> np.ndarray:
    tables = encoding.layout.tables

    def describe(span: slice) -> np.ndarray:
        return log_vectors(encoding, tables.of_patches(patches[span]), subwindows)

    return np.concatenate(thread_map(describe, tables.batches(len(patches))))
