"""Labelled image sets: ETH-80, Virus, KTH-TIPS, or any folder of class/set/image files."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import fingerprint, images_in
from rcov.datasets.sources import Address, Source, github_mirror
from rcov.descriptors.images import image_size, read_image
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
VIRUS = Source(
    name="Virus",
    folders=("virus", "Virus"),
    marker="15/5/20.png",
    addresses=(
        github_mirror(
            "chenchkx/Virus", "734da88650edbd862b1dc9b4b6d588051212eb7e", "363ab7c85201b065"
        ),
    ),
    fingerprint_of=lambda root: read_virus(root).fingerprint,
)
KTH_TIPS = Source(
    name="KTH-TIPS",
    folders=("kth-tips", "KTH_TIPS_GRAY", "KTH_TIPS"),
    marker="orange_peel/*-scale_*.png",
    addresses=(
        github_mirror(
            "LeoHaoVIP/Texture-Classification-Based-on-Filter-Banks",
            "b0d511c64d4777e10c3ec63d36a3671d7f1c7a45",
            "92f3b280477a6eea",
        ),
    ),
    fingerprint_of=lambda root: read_kth_tips(root).fingerprint,
)


@dataclass(frozen=True, eq=False)
class ImageSets:
    title: str
    fingerprint: str
    classes: list[str]
    labels: np.ndarray  # the index of each set's class
    names: list[str]
    views: list[np.ndarray]  # for each set, (n, height, width), or in colour (n, height, width, 3)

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


def _read(
    title: str, root: Path, files: dict[tuple[str, str], list[Path]], mode: str, alike: bool = True
) -> ImageSets:
    """All images must be `alike` in size, or else those of each set."""
    keys = sorted(files)
    classes, labels = np.unique([name for name, _ in keys], return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"{root}: at least two classes are needed, and there are {len(classes)}")

    def read_set(key: tuple[str, str]) -> np.ndarray:
        width, height = image_size(first := files[keys[0] if alike else key][0])
        views = [read_image(path, mode) for path in files[key]]
        for path, view in zip(files[key], views):
            if view.shape[:2] != (height, width):
                raise InputError(
                    f"{path}: its size is {view.shape[1]}x{view.shape[0]}, "
                    f"but {first} is {width}x{height}; all images must have one size"
                )
        return np.array(views)

    views, names = thread_map(read_set, keys), ["/".join(key) for key in keys]
    if mode == "RGB" and not all((each != each[..., :1]).any() for each in views):
        raise InputError(f"{root}: these features need colour, and some of its sets are grey")
    return ImageSets(title, fingerprint([labels, *views]), classes.tolist(), labels, names, views)


def read_eth80(data: Path | None, mode: str = "L") -> ImageSets:
    """Class and object come from the file's name, since mirrors name the folders differently."""
    root, files = ETH80.find(data), defaultdict(list)
    for path in images_in(root, recursive=True):
        if path.parent.name != "maps" and (
            name := re.fullmatch(r"([a-z]+)(\d+)-\d+-\d+", path.stem)
        ):
            files[name[1], name[2]].append(path)
    return _read("ETH-80", root, files, mode)


def read_kth_tips(data: Path | None, mode: str = "L") -> ImageSets:
    """Each image is a set of its own."""
    paths = images_in(root := KTH_TIPS.find(data), recursive=True)
    return _read("KTH-TIPS", root, {(p.parent.name, p.stem): [p] for p in paths}, mode, False)


def read_virus(data: Path | None, mode: str = "L") -> ImageSets:
    return replace(read_folder(VIRUS.find(data), mode), title="Virus")


def read_folder(data: Path | None, mode: str = "L") -> ImageSets:
    if data is None:
        raise InputError("name a folder of class/set/image files with --data")
    files = defaultdict(list)
    for path in images_in(data, recursive=True):
        if len(parts := path.relative_to(data).parts) != 3:
            raise InputError(f"{path}: not at class/set/image under {data}")
        files[parts[0], parts[1]].append(path)
    return _read(data.name, data, files, mode)


READERS = {
    "eth80": read_eth80,
    "virus": read_virus,
    "kth-tips": read_kth_tips,
    "folder": read_folder,
}
