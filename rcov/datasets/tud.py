"""People seen from the side, whom INRIA has few of: TUD's train-400 (Andriluka and others)."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import Benchmark, fingerprint
from rcov.datasets.sources import Source, github_mirror
from rcov.descriptors.images import to_planes
from rcov.errors import InputError
from rcov.files import reading
from rcov.kernels.resample import cut_out
from rcov.kernels.threads import thread_map

LABELS = "train-400.idl"
SOURCE = Source(
    name="TUD",
    folders=("train-400",),
    marker=LABELS,
    addresses=(
        github_mirror(
            "btolsch/16720-project", "d9e914dd4240697929a1782a0f6e922f6fe536c4", "fc5580093244991a"
        ),
    ),
    fingerprint_of=lambda root: fingerprint(sorted(root.glob("*.png"))),
)
LINE = re.compile(r'"([^"/\\]+)": \((\d+), (\d+), (\d+), (\d+)\)')
HEIGHT, WIDTH, PERSON = 160, 96, 96  # as in INRIA's training set


def with_side_views(inria: Benchmark, data: Path | None) -> Benchmark:
    """They join the training people alone. All walk one way, so every second one is mirrored."""
    root, planes = SOURCE.find(data), len(inria.train.positives[0])
    with reading(root / LABELS, "TUD's list of boxes"):
        lines = LINE.findall((root / LABELS).read_text("utf-8"))
    if not lines:
        raise InputError(f"{root / LABELS}: it has no boxes")

    def cut(index: int) -> np.ndarray:
        name, *edges = lines[index]
        corners = np.array(edges, float).reshape(2, 2)
        half = np.array([WIDTH, HEIGHT]) / 2 * np.ptp(corners[:, 1]) / PERSON
        box = np.hstack([corners.mean(0) - half, corners.mean(0) + half])
        crop = cut_out(to_planes(root / name, planes > 1), box[None], (planes, HEIGHT, WIDTH))[0]
        return np.ascontiguousarray(crop[..., :: -1 if index % 2 else 1])

    people = [*inria.train.positives, *thread_map(cut, range(len(lines)))]
    title = f"{inria.title}, with TUD's side views"
    return replace(inria, title=title, train=replace(inria.train, positives=people))
