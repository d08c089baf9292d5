"""The DaimlerChrysler pedestrian benchmark (Munder and Gavrila, PAMI 2006)."""

from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint, greys, images_in
from rcov.datasets.sources import Address, Source
from rcov.descriptors.images import to_planes
from rcov.detect.pyramid import shrunk
from rcov.errors import InputError
from rcov.kernels.resample import resize
from rcov.training.job import Background, TrainingSet

SITE = "http://www.lookingatpeople.com/data/Daimler/pami06-munder-gavrila"
SOURCE = Source(
    name="Daimler",
    folders=("daimler", "DC-ped-dataset_base", "DC-ped-dataset"),
    marker="T1/ped_examples",
    addresses=(Address(f"{SITE}/DC-ped-dataset_base.tar.gz"),),
)
WINDOW, PERSON = (36, 18), (2.0, 2.0, 16.0, 34.0)
FOLDS = [f"{a}{b}-{test}" for a, b in combinations("123", 2) for test in ("T1", "T2")]
COPIES = 6  # each labelled person is mirrored and shifted into this many crops


def _crops(root: Path, kind: str, sets: list[str], colour: bool) -> list[np.ndarray]:
    crops = []
    for path in (path for name in sets for path in images_in(root / name / kind)):
        crops.append(to_planes(path, colour))
        if crops[-1].shape[1:] != WINDOW:
            raise InputError(f"{path}: not an 18x36 crop")
    return crops


def _labels(count: int) -> list[str]:
    return [str(index // COPIES) for index in range(count)]


def read_daimler(data: Path | None, fold: str, colour: bool = False) -> Benchmark:
    """The first configuration: fold "12-T1" trains on sets 1 and 2, and tests on T1."""
    root, (train, test) = SOURCE.find(data), fold.split("-")
    people, others, test_people, test_others = (
        _crops(root, kind, sets, colour)
        for sets in (list(train), [test])
        for kind in ("ped_examples", "non-ped_examples")
    )
    return Benchmark(
        "Daimler",
        fingerprint(greys(people, others, test_people, test_others)),
        TrainingSet(WINDOW, PERSON, people, backgrounds(others)),
        test_people,
        _labels(len(test_people)),
        backgrounds(test_others),
    )


def _extra_images(root: Path, name: str) -> list[Path]:
    """Each archive may have been unpacked over the base set, or in a folder of its own."""
    own = f"DC-ped-dataset_add-{name}"
    for place in (root, root / own, root.parent / own):
        if (folder := place / name / "add_non-ped_images").is_dir():
            return images_in(folder)
    archives = ", ".join(f"DC-ped-dataset_add-{number}.tar.gz" for number in "123")
    raise InputError(
        f"{root / name}: has no add_non-ped_images. Get {archives} from {SITE}/, "
        f"and unpack them in {root}"
    )


def read_daimler_backgrounds(data: Path | None, colour: bool = False) -> Benchmark:
    """The second configuration: the extra images of sets 1 and 2 to train, and of set 3 to test.

    The window is the inner 16x34. Otherwise only people would lack real pixels around them, and
    the derivatives at the border would give the class away.
    """
    root = SOURCE.find(data)
    people, test_people = (
        _crops(root, "ped_examples", s, colour) for s in (list("123"), ["T1", "T2"])
    )
    first, second, third = (_extra_images(root, name) for name in "123")
    return Benchmark(
        "Daimler with extra backgrounds",
        fingerprint([*greys(people, test_people), *first, *second, *third]),
        TrainingSet((34, 16), (1.0, 1.0, 15.0, 33.0), people, backgrounds(first + second, colour)),
        test_people,
        _labels(len(test_people)),
        backgrounds(third, colour),
    )


def at_daimler_size(inria: Benchmark) -> Benchmark:
    """INRIA at a third of its size, where people are 32 pixels high in an 18x36 window."""

    def reduced(image: np.ndarray) -> np.ndarray:
        return resize(image, shrunk(image.shape, 3))

    def read_reduced(background: Background) -> np.ndarray:
        return reduced(background.read())

    scenes, test_scenes = (
        [Background(partial(read_reduced, each)) for each in group]
        for group in (inria.train.backgrounds, inria.test_backgrounds)
    )
    return Benchmark(
        f"{inria.title} reduced to 18x36",
        inria.fingerprint,
        TrainingSet(WINDOW, PERSON, [*map(reduced, inria.train.positives)], scenes),
        [*map(reduced, inria.test_positives)],
        inria.test_photos,
        test_scenes,
    )
