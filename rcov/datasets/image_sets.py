"""Labelled image sets: ETH-80, or any folder of class/set/image files."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import fingerprint, images_in
from rcov.datasets.sources import Address, Source, github_mirror
from rcov.descriptors.images import read_image
from rcov.errors import InputError
from rcov.kernels.threads import thread_map

ETH80 = Source(
    name="ETH-80",
    folders=("eth80", "eth80-cropped-close128", "ETH-80"),
    marker="**/apple1-000-000.png",
    addresses=(
        Address(
            "http://datasets.d2.mpi-inf.mpg.de/eth80/eth80-cropped-close128.tgz",
            "sha256:88fc3dcc8217f556d313e1d10947159e2f7773d060f239d32ba54320e7b4ada0",
        ),
        github_mirror(
            "chenchkx/ETH-80", "9243466b9ca5f15765c88fdaf17c4f10c15a8574", "9ee0e18715f189e0"
        ),
    ),
    fingerprint_of=lambda root: read_eth80(root).fingerprint,
)


@dataclass(frozen=True, eq=False)
class ImageSets:
    title: str
    fingerprint: str
    classes: list[str]
    labels: np.ndarray  # the index of each set's class
    names: list[str]
    views: list[np.ndarray]  # for each set, (n, height, width)

    def split(
        self, train: int, test: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw `train` and `test` sets from each class."""
        orders = [
            rng.permutation(np.flatnonzero(self.labels == k)) for k in range(len(self.classes))
        ]
        for name, order in zip(self.classes, orders):
            if len(order) < train + test:
                raise InputError(
                    f"class {name} has {len(order)} sets, and a split needs {train} + {test}"
                )
        return np.concatenate([o[:train] for o in orders]), np.concatenate(
            [o[train : train + test] for o in orders]
        )


def _read(title: str, root: Path, files: dict[tuple[str, str], list[Path]]) -> ImageSets:
    keys = sorted(files)
    classes, labels = np.unique([name for name, _ in keys], return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"{root}: at least two classes are needed, and there are {len(classes)}")
    first = files[keys[0]][0]
    height, width = read_image(first).shape

    def read_view(path: Path) -> np.ndarray:
        if (view := read_image(path)).shape != (height, width):
            raise InputError(
                f"{path}: its size is {view.shape[1]}x{view.shape[0]}, "
                f"but {first} is {width}x{height}; "
                "all images must have one size"
            )
        return view

    views = thread_map(lambda key: np.array([*map(read_view, files[key])]), keys)
    digest = fingerprint([labels, *views])
    return ImageSets(
        title, digest, classes.tolist(), labels, ["/".join(key) for key in keys], views
    )


def read_eth80(data: Path | None) -> ImageSets:
    """Class and object come from the file's name, since mirrors name the folders differently."""
    root, files = ETH80.find(data), defaultdict(list)
    for path in images_in(root, recursive=True):
        if path.parent.name != "maps" and (
            name := re.fullmatch(r"([a-z]+)(\d+)-\d+-\d+", path.stem)
        ):
            files[name[1], name[2]].append(path)
    return _read("ETH-80", root, files)


def read_folder(data: Path | None) -> ImageSets:
    if data is None:
        raise InputError("name a folder of class/set/image files with --data")
    files = defaultdict(list)
    for path in images_in(data, recursive=True):
        if len(parts := path.relative_to(data).parts) != 3:
            raise InputError(f"{path}: not at class/set/image under {data}")
        files[parts[0], parts[1]].append(path)
    return _read(data.name, data, files)
