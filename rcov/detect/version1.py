"""The migration from format version 1, which named its formulas and stored whiteners.

version1.json holds those formulas as graphs, so that no change to a built-in one reaches them.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np


def migrate(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Turn the content of a model or a checkpoint into that of version 2."""
    formulas = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    values, is_cascade = header["classifier"], header["kind"] == "cascade"
    layout = values.pop("layout")
    maps = [formulas["maps"][name] for name in layout.pop("features")]
    chart = formulas["charts"].get(values.pop("chart", "identity-tangent"))
    values["encoding"] = {
        "layout": layout | {"maps": maps},
        "charts": [None if each["histogram"] else chart for each in maps],
        "jitter": values.pop("jitter"),
        "means": is_cascade and arrays["functions"].shape[-1] > 40,
    }
    if is_cascade:
        roots = np.linalg.inv(arrays.pop("whiteners").astype(np.float64))
        has_base = chart == formulas["charts"]["mean-tangent"] and not maps[0]["histogram"]
        arrays["base_points"] = roots @ roots.mT if has_base else roots[:, :0, :0]
    if "negatives" in arrays:
        arrays["negatives"] = arrays["negatives"][:, None]
    if "search" in header:  # it does not say how far it was mined, so it keeps its own padding
        header |= {"border": header["search"]["padding"], "steps": []}
