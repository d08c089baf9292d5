"""Running the command, small recipes, and small trainings."""

import socket
import subprocess
import sys

from rcov.runner.formulas import formulas_named
from rcov.training.loop import Trainer
from rcov.training.setup import cascade_stages

TINY = """
dataset = "synthetic"
synthetic_people = 60
methods = ["mean-tangent", "hog"]
descriptor.cell = 4
levels = { count = 4, max_learners = 6 }
boosting.subwindows = 6
mining = { negatives = 200, stride = 8, scale_step = 1.2, mirror = false }
mkl = { subwindows = 4, samples = 160, mining_passes = 1 }
evaluation.fppw = [1e-1, 1e-2, 1e-6]
"""
COMMAND = [sys.executable, "-m", "rcov"]


def rcov(*words):
    return subprocess.run([*COMMAND, *map(str, words)], capture_output=True, text=True)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def train(data, settings, chart="mean-tangent", start=None):
    """The state after each level or pass."""
    formulas = formulas_named(settings.descriptor.features, chart)
    return list(Trainer(data, cascade_stages(data, formulas, settings, 0), 0).steps(start))


def changed(settings, **tables):
    values = settings.model_dump()
    return type(settings)(**values | {k: (values[k] or {}) | v for k, v in tables.items()})
