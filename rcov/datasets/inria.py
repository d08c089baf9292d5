"""The INRIA person data set (Dalal and Triggs, CVPR 2005)."""

from functools import partial
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint, greys, images_in
from rcov.datasets.sources import Address, Source, github_mirror
from rcov.descriptors.images import to_planes
from rcov.errors import InputError
from rcov.kernels.threads import thread_map
from rcov.training.job import TrainingSet

SOURCE = Source(
    name="INRIA",
    folders=("INRIAPerson",),
    marker="96X160H96",
    addresses=(
        Address(
            "http://pascal.inrialpes.fr/data/human/INRIAPerson.tar",
            "md5:6af009c6386c86f78f77e81003df84dc",
        ),
        github_mirror(
            "Ebonyknigh/DLHumanDetection",
            "8aae735e27c5f9e73592577724218eda67b27b90",
            "430d20c5205f149d",
        ),
    ),
    fingerprint_of=lambda root: read_inria(root).fingerprint,
)
FOLDERS = ("96X160H96/Train/pos", "Train/neg", "70X134H96/Test/pos", "Test/neg")
WINDOW = (128, 64)
PERSON = (12.32, 16.0, 51.68, 112.0)  # 96 pixels high, and 0.41 times as wide
OVERHANG = 16  # the window of a person who touches a photo's edge reaches this far past it


def photo_of(crop: Path) -> str:
    """Crops of one photo differ in their last letter."""
    return crop.stem[:-1]


def read_inria(data: Path | None, validation: bool = False, colour: bool = False) -> Benchmark:
    """With `validation`, every fourth training photo stands in for the test set."""
    root = SOURCE.find(data)
    people, scenes = (images_in(root / folder) for folder in FOLDERS[:2])
    if validation:
        held = set(sorted(set(map(photo_of, people)))[::4])
        test_people, test_scenes = [p for p in people if photo_of(p) in held], scenes[::4]
        people = [path for path in people if photo_of(path) not in held]
        scenes = sorted(set(scenes) - set(test_scenes))
    else:
        test_people, test_scenes = (images_in(root / folder) for folder in FOLDERS[2:])
    read = partial(_read_crop, colour=colour)
    crops, test_crops = thread_map(read, people), thread_map(read, test_people)
    return Benchmark(
        "INRIA, validation split" if validation else "INRIA",
        fingerprint([*greys(crops), *scenes, *greys(test_crops), *test_scenes]),
        TrainingSet(WINDOW, PERSON, crops, backgrounds(scenes, colour), OVERHANG),
        test_crops,
        [photo_of(path) for path in test_people],
        backgrounds(test_scenes, colour),
    )


def _read_crop(path: Path, colour: bool) -> np.ndarray:
    crop = to_planes(path, colour)
    if np.less(crop.shape[1:], WINDOW).any():
        raise InputError(f"{path}: smaller than the 64x128 window")
    return crop
