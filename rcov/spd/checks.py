"""Taking in arrays of matrices, and saying what is wrong with a bad one."""

import math
from typing import Any, NamedTuple

import numpy as np

# Rounding moves an eigenvalue by about 1e-16 of the matrix's scale. Under this share of the scale,
# its logarithm would keep fewer than nine digits, so the matrix takes the careful route.
ACCURATE = 1e-7


def as_real(values: Any, name: str) -> np.ndarray:
    """The values as an array. A cast would drop imaginary parts, so they are refused."""
    array = np.asarray(values)
    if array.dtype == object:  # such as a column of a mixed table
        array = np.array(array.tolist())
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is {array.dtype}, and must be real")
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


class Batch(NamedTuple):
    """Matrices as read-only float64 of shape (n, d, d), and how the caller gave them."""

    matrices: np.ndarray
    name: str
    shape: tuple[int, ...]  # the caller's leading axes
    single: bool  # they came as float32

    @classmethod
    def of(cls, values: Any, name: str) -> "Batch":
        array = as_real(values, name)
        if array.ndim < 2 or not array.shape[-1] == array.shape[-2] > 0:
            raise ValueError(f"{name} must have shape (..., d, d), not {array.shape}")
        matrices = np.ascontiguousarray(array, np.float64).reshape(-1, *array.shape[-2:])
        matrices.flags.writeable = False  # one compiled signature, whatever the caller's flags
        return cls(matrices, name, array.shape[:-2], array.dtype == np.float32)

    @property
    def d(self) -> int:
        return self.matrices.shape[-1]

    @property
    def asymmetry(self) -> float:
        """What rounding may leave between the two triangles, relative to the largest entry."""
        return 1e-5 if self.single else 3e-7

    @property
    def singular(self) -> float:
        """An eigenvalue of the correlation matrix under this is rounding noise."""
        return math.sqrt(self.d) * (2.4e-7 if self.single else 2.2e-15)

    @property
    def guard(self) -> float:
        """The fast routes hand over a matrix that is within this of singular."""
        return max(2 * self.singular, ACCURATE)

    def spread(self, shape: tuple[int, ...]) -> np.ndarray:
        """For each position in a broadcast shape, the index of its matrix."""
        return np.broadcast_to(np.arange(len(self.matrices)).reshape(self.shape), shape).ravel()

    def check(self, indices: np.ndarray, definite: bool = True) -> None:
        """Raise for the first of these matrices that is not symmetric, or not `definite`."""
        for index in np.unique(indices):
            if fault := self._fault(self.matrices[index], definite):
                position = ", ".join(map(str, np.unravel_index(index, self.shape)))
                raise ValueError(f"{self.name}{f'[{position}]' if position else ''} {fault}")

    def _fault(self, matrix: np.ndarray, definite: bool) -> str:
        if not np.isfinite(matrix).all():
            return "is not finite: it holds NaN or infinity. Drop or mend it"
        if (gap := abs(matrix - matrix.T).max()) > self.asymmetry * abs(matrix).max():
            return (
                f"is not symmetric: its triangles differ by {gap:.3g}. If "
                "that is noise, pass (X + X.mT) / 2"
            )
        if not definite:
            return ""
        deviations = np.sqrt(
            np.where(matrix.diagonal() > 0, matrix.diagonal(), abs(matrix).max() or 1)
        )
        least = np.linalg.eigvalsh((matrix + matrix.T) / 2 / deviations / deviations[:, None])[0]
        if least < -1e3 * self.singular:
            return (
                "is not positive definite: it has a negative eigenvalue "
                f"({np.linalg.eigvalsh(matrix)[0]:.3g}). "
                "Check how it was estimated; spd.regularize mends a small one"
            )
        if least <= self.singular:
            return (
                "is not positive definite: it is singular (rank-deficient) to working precision. "
                "Use spd.regularize, more samples, or fewer dependent features"
            )
        return ""


def same_size(first: Batch, second: Batch) -> None:
    if first.d != second.d:
        raise ValueError(
            f"{first.name} is {first.d}x{first.d}, but {second.name} is {second.d}x{second.d}"
        )


def as_stack(values: Any, name: str) -> Batch:
    batch = Batch.of(values, name)
    if len(batch.shape) != 1:
        raise ValueError(f"{name} must have shape (n, d, d), not {np.shape(values)}")
    return batch


def as_weights(weights: Any, count: int, name: str = "weights") -> np.ndarray:
    """Weights that sum to 1."""
    if count == 0:
        raise ValueError("at least one sample is needed")
    if weights is None:
        return np.full(count, 1 / count)
    values = as_real(weights, name).astype(np.float64)
    if values.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), not {values.shape}")
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise ValueError(f"{name} must be finite, not negative, and not all zero")
    values /= values.max()  # so that the sum cannot overflow
    return values / values.sum()
