"""Learning on covariance matrices. Public names load on first use, so the import is instant."""

from importlib import import_module
from typing import Any

_MODULES = ("spd", "grassmann")
_HOMES = {
    "Detector": "detect.detector",
    "ManifoldMKL": "learn.mkl",
    "RiemannianLogitBoost": "learn.classifier",
    "TangentSpace": "learn.tangent_space",
    "feature_map": "descriptors.features",
    "load_results": "reports.records",
    "train": "training.own",
    "region_covariances": "descriptors.covariance",
}
__all__ = [*_MODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"rcov.{name}")
    if name in _HOMES:
        return getattr(import_module(f"rcov.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'rcov' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
