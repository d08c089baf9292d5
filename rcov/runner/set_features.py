"""The descriptors that an image-set recipe can name: how a set of views becomes a point."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rcov import grassmann
from rcov.descriptors import sets
from rcov.learn.set_geometry import Covariance, LowRank
from rcov.learn.spaces import Covariances, Space, Subspaces
from rcov.learn.tangent_space import TangentSpace


class Descriptor(NamedTuple):
    """`point` takes the recipe's `settings` as keywords."""

    point: Callable[..., Any]  # from a set's views
    space: Callable[[np.ndarray], Space]  # from all the points
    settings: tuple[str, ...] = ()
    colour: bool = False


def _subspace(views: np.ndarray, image_size: int, equalise: bool, subspace_size: int) -> Any:
    return grassmann.subspace(sets.pixel_vectors(views, image_size, equalise), subspace_size)


def _covariance(views: np.ndarray, image_size: int, equalise: bool, unit_trace: bool) -> Any:
    return Covariance.of(sets.pixel_vectors(views, image_size, equalise), True, unit_trace)


def _moment(*steps: Callable[..., np.ndarray], colour: bool = False) -> Descriptor:
    """The second moment of a vector for each view. Unlike a covariance, it keeps the mean view."""

    def point(views: np.ndarray, unit_trace: bool) -> Covariance:
        for step in steps:
            views = step(views)
        return Covariance.of(views, False, unit_trace)

    return Descriptor(point, lambda _: LowRank(), ("unit_trace",), colour)


def _region(features: str, shrink: int) -> Descriptor:
    return Descriptor(
        partial(sets.pooled_covariance, features=features, shrink=shrink),
        lambda points: Covariances(TangentSpace("identity").fit(points)),
    )


_PIXELS, _COARSE = ("image_size", "equalise"), partial(sets.hog_vectors, cell=16)
_PATTERNS = partial(sets.pattern_vectors, cell=8)
FEATURES: dict[str, dict[str, Descriptor]] = {
    "subspace": {
        "subspace": Descriptor(_subspace, lambda _: Subspaces(), (*_PIXELS, "subspace_size"))
    },
    "covariance": {
        "pixels": Descriptor(_covariance, lambda _: LowRank(), (*_PIXELS, "unit_trace"))
    },
    "hog": (_hog := {"hog": _moment(partial(sets.hog_vectors, cell=8))}),
    "rich": _hog | {"coarse hog": _moment(_COARSE), "patterns": _moment(_PATTERNS)},
    "shape": {"mirrored hog": _moment(sets.with_mirrors, _COARSE)},
    "fine": {"fine hog": _moment(partial(sets.hog_vectors, cell=16, size=128))},
    "colour": {
        "colour hog": _moment(sets.red_against_blue, sets.with_mirrors, _COARSE, colour=True),
        "colour patterns": _moment(sets.red_against_blue, _PATTERNS, colour=True),
    },
    "derivatives": {"paper at 1": _region("paper", 1)},
    "regions": {
        f"{name} at {1 / shrink:g}": _region(name, shrink)
        for name in ("paper", "texture", "signed")
        for shrink in (1, 2)
    },
    "rings": {"rings": _moment(sets.ring_vectors), "spectrum": _moment(sets.spectrum_vectors)},
}


def descriptors_of(features: str) -> dict[str, Descriptor]:
    """Of one name, or of several that "+" joins."""
    names = [name.strip() for name in features.split("+")]
    if unknown := [name for name in names if name not in FEATURES]:
        raise ValueError(f"unknown features {unknown[0]!r}; there are {', '.join(FEATURES)}")
    if "subspace" in names and features != "subspace":
        raise ValueError("subspace cannot be joined with other features")
    return {key: each for name in names for key, each in FEATURES[name].items()}
