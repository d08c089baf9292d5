"""The decision function of a support vector machine on a sum of Gaussian kernels."""

import numpy as np

from rcov.kernels.compiler import kernel
from rcov.kernels.lanes import exp, load, splat, total
from rcov.kernels.tracing import LANES


@kernel
def add_gaussians(
    squared: np.ndarray, gammas: np.ndarray, weights: np.ndarray, a: np.ndarray, out: np.ndarray
) -> None:
    """out[i] += sum_s a[s] sum_m weights[m] exp(-gammas[m] squared[i, s]), for 16 k values of s."""
    for i in range(len(squared)):
        for m in range(len(gammas)):
            if weights[m] > 0:
                partial = splat(a, 0.0)
                for s in range(0, len(a), LANES):
                    partial += load(a, s) * exp(load(squared, i, s) * -gammas[m])
                out[i] += weights[m] * total(partial)
