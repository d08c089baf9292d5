"""Batches with one sample a column, which kernels read 16 columns at a time."""

import numpy as np

from rcov.kernels.tracing import LANES


def whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


def padded(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """A copy with zeros added along the last axis, up to a multiple of 16."""
    count = values.shape[-1]
    out: np.ndarray = np.zeros((*values.shape[:-1], whole_vectors(count)), dtype)
    out[..., :count] = values
    return out
