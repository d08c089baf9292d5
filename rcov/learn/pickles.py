"""Estimators that were pickled with rcov 0.1.0, as today's."""

from typing import Any

import numpy as np

from rcov.learn.spaces import Covariances, Subspaces
from rcov.learn.tangent_space import TangentSpace
from rcov.spd.routes import triangle


def kernel_machine(state: dict[str, Any]) -> dict[str, Any]:
    """It had one descriptor, learned on all samples, and kept whole logarithms at the identity."""
    if "scaling" in state:
        return state
    state = {"chart": None, "base": "identity", "scaling": "distance", "max_samples": None} | state
    if "model_" not in state:
        return state
    shape, embedded = state["sample_shape_"], state["embedded_"]
    space: Any = Subspaces()
    if embedded.ndim == 2:
        base = state.get("base_point_", np.eye(shape[0]))
        space = Covariances(TangentSpace("identity", chart=state["chart"]).fit(base[None]))
        space.tangent.base_point_ = base
        if state["chart"] is None:
            rows, columns, factors = triangle(shape[0])
            embedded = embedded.reshape(-1, *shape)[:, rows, columns] * factors
    return state | {"spaces_": [space], "embedded_": [embedded], "shapes_": [shape]}
