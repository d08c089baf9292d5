"""Training the kernel machine, with hard-negative mining."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rcov import spd
from rcov.descriptors.tables import Layout
from rcov.detect.job import TrainingSet
from rcov.detect.kernel_machine import KernelMachine, log_vectors
from rcov.detect.mining import NegativePool
from rcov.detect.settings import KernelTraining, Mining
from rcov.errors import InputError
from rcov.kernels.threads import serial_blas, spans, thread_map
from rcov.learn.base_kernels import Products, base_kernels
from rcov.learn.kernel_learning import Objective, check_memory, learn_kernel
from rcov.learn.weak import padded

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


def _vectors(patches: np.ndarray, layout: Layout, jitter: float) -> np.ndarray:
    def describe(span: slice) -> np.ndarray:
        return log_vectors(layout.tabulate(patches[span]), body_bands(layout), jitter)

    return np.concatenate(thread_map(describe, spans(len(patches), 64)))


def _fit(
    vectors: np.ndarray, signs: np.ndarray, layout: Layout, settings: KernelTraining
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
    coefficients = padded(model.coefficients[0, used])
    return KernelMachine(
        layout,
        settings.jitter,
        float(model.intercepts[0]),
        body_bands(layout),
        np.array(gammas),
        model.weights.reshape(GROUPS, -1),
        groups[np.resize(used, len(coefficients))],
        coefficients,
    )


def train_kernel_machine(
    data: TrainingSet, settings: KernelTraining, seed: int, say: Callable[[str], None]
) -> tuple[KernelMachine, list[dict[str, float]]]:
    """The machine, and the figures of each pass.

    Each pass adds windows that fall inside the margin or beyond it. To stay within `samples`, the
    easiest of each class make room: they are not support vectors, so little is lost.
    """
    check_memory(GROUPS * len(settings.widths), settings.samples, 4)
    rng, layout = np.random.default_rng(seed), Layout(*data.window, 2, ("paper",))
    if min(data.window) < 16:
        raise InputError("mkl needs a window of at least 16x16")
    mining = Mining(stride=settings.stride, scale_step=1.2, mirror=False)
    pool = NegativePool(data.backgrounds, layout, mining, data.object_box)
    fresh = settings.samples // 2
    people = _vectors(
        np.array([layout.centred_patch(crop) for crop in data.positives]), layout, settings.jitter
    )
    others = _vectors(pool.sample(fresh, rng), layout, settings.jitter)
    vectors = np.concatenate([people, others])
    signs = np.repeat([1.0, -1.0], [len(people), len(others)])
    chosen, steps = np.sort(rng.permutation(len(signs))[: settings.samples]), []
    for done in range(settings.mining_passes + 1):
        began = time.perf_counter()
        machine = _fit(vectors[chosen], signs[chosen], layout, settings)
        if done < settings.mining_passes:
            pool.refill()
            pool.keep_accepted(replace(machine, intercept=machine.intercept + HARD))
            if len(pool):
                mined = _vectors(pool.sample(fresh, rng), layout, settings.jitter)
                vectors = np.concatenate([vectors, mined])
                signs = np.append(signs, -np.ones(len(mined)))
            with serial_blas():
                margins = signs * machine.decision(vectors.reshape(len(vectors), GROUPS, -1))
            hardest = np.argsort(margins, kind="stable")
            positives = hardest[signs[hardest] > 0][: settings.samples * 3 // 8]
            chosen = np.sort(
                [*positives, *hardest[signs[hardest] < 0][: settings.samples - len(positives)]]
            )
        support = np.count_nonzero(machine.coefficients)
        steps.append(
            {
                "support_vectors": float(support),
                "pool": len(pool),
                "seconds": time.perf_counter() - began,
            }
        )
        say(
            f"mkl pass {done + 1}/{settings.mining_passes + 1}: {support} support "
            f"vectors, {steps[-1]['seconds']:.0f} s"
        )
    return machine, steps
