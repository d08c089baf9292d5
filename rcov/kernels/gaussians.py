"""The decision function of a support vector machine on a sum of Gaussian kernels."""

import numpy as np

from rcov.kernels.columns import padded
from rcov.kernels.compiler import kernel
from rcov.kernels.lanes import exp, load, splat, total
from rcov.kernels.threads import spans
from rcov.kernels.tracing import LANES


@kernel
def _add_gaussians(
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


def gaussian_sums(
    x: np.ndarray, support: np.ndarray, a: np.ndarray, gammas: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each row of x: sum_s a[s] sum_m weights[m] exp(-gammas[m] |x - support[s]|^2)."""
    centre, out = support.mean(0), np.zeros(len(x), np.float32)  # so that float32 does not cancel
    x, s = x - centre, support - centre
    left = np.column_stack([x, (x * x).sum(1), np.ones_like(x[:, 0])])
    right = padded(np.vstack([-2 * s.T, np.ones_like(s[:, 0]), (s * s).sum(1)]))
    for span in spans(len(x), 256):
        _add_gaussians(left[span] @ right, gammas, weights, padded(a), out[span])
    return out
