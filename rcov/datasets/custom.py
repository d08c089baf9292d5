"""A training set from the user's own labelled photos, crops and backgrounds."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint, images_in
from rcov.datasets.labels import Photo, read_labelled
from rcov.descriptors.images import image_size, to_colour, to_planes
from rcov.errors import InputError
from rcov.kernels.resample import resize
from rcov.kernels.threads import thread_map
from rcov.training.job import NO_BOXES, Background
from rcov.training.own import colour_by_kind, in_colour
from rcov.training.samples import MARGIN, Frame, object_sizes
from rcov.training.settings import Settings
from rcov.training.sources import Sources
from rcov.training.views import Labelled

Side = Annotated[int, Field(ge=8, le=256)]


class Custom(Settings):
    """The user's own data: labelled photos, crops, backgrounds, or several of them."""

    images: str | None = None
    labels: str | None = None
    category: str | None = None
    positives: str | None = None
    backgrounds: str | None = None
    window: tuple[Side, Side] | None = None  # width, height
    margin: float | None = Field(None, ge=0, le=0.4)
    centred: bool = False
    mirror: bool = True

    def is_in_colour(self) -> bool:
        """Whether each of its folders is."""
        folders = filter(None, (self.images, self.positives, self.backgrounds))
        return all(in_colour(images_in(Path(folder), True)) for folder in folders)


def read_custom(own: Custom, cell: int, reach: int, colour: bool) -> Benchmark:
    labels = Path(own.labels) if own.labels else None
    photos = read_labelled(Path(own.images), labels, own.category, True) if own.images else []
    files = images_in(Path(own.positives), True) if own.positives else []
    scenes = images_in(Path(own.backgrounds), True) if own.backgrounds else []
    if not (photos or (files and scenes)):
        raise InputError("give --images with labels, or --positives and --backgrounds")
    labelled = [Background(partial(to_planes, p.path, colour), p.boxes, p.ignored) for p in photos]
    crop_sizes = {path: image_size(path) for path in files}
    sizes = object_sizes(labelled, [*crop_sizes.values()])
    margin = own.margin if own.margin is not None else 0.0 if files else MARGIN
    frame = Frame.fitting(sizes, margin, cell, reach)
    frame = frame._replace(window=np.array(own.window or frame.window))
    width, height = frame.window.tolist()

    def read_crop(path: Path) -> np.ndarray:
        image = to_planes(path, colour)
        if not own.centred:  # its outer pixels serve the feature maps
            return resize(image, (height + 2 * reach, width + 2 * reach))
        if np.less(image.shape[1:], (height, width)).any():
            raise InputError(f"{path}: smaller than the {width}x{height} window")
        return image

    def as_saved(path: Path) -> Background:
        size, box = np.array(crop_sizes[path]), np.reshape(frame.object_box(), (2, 2))
        box = box + (size - frame.window) / 2 if own.centred else box * size / frame.window
        return Background(partial(to_planes, path, colour), box.reshape(1, 4))

    names = map(str, [*(photo.path for photo in photos), *scenes])
    every = [*zip(names, labelled + backgrounds(scenes, colour))]
    occupied = [(name, photo) for name, photo in every if len(photo.objects)]
    empty = [(name, photo) for name, photo in every if not len(photo.objects)]
    crops = [*zip(map(str, files), map(as_saved, files), thread_map(read_crop, files))]
    sources = Sources(frame, own.mirror, occupied, empty, crops)
    digest = fingerprint([*files, *scenes, *(part for photo in photos for part in photo[:3])])
    title = f"{Path(own.images or own.positives or '').resolve().name}, {width}x{height} window"
    return Benchmark(title, digest, sources.training_set(), sources=sources)


@dataclass(frozen=True)
class LabelledPhotos:
    """The user's photos with all their classes, and backgrounds as photos with none."""

    PATHS: ClassVar = ("images", "labels", "backgrounds")
    title: str
    photos: list[Photo]

    @cached_property
    def fingerprint(self) -> str:
        pixels = (partial(to_colour, photo.path) for photo in self.photos)
        labels = (np.frombuffer(repr(p.labels).encode(), np.uint8) for p in self.photos)
        return fingerprint([*pixels, *labels, *(each for p in self.photos for each in p[1:3])])

    @cached_property
    def colour(self) -> set[bool]:
        return colour_by_kind([p.path for p in self.photos], [p.boxes for p in self.photos])

    def labelled(self, colour: bool) -> list[Labelled]:
        return [
            Labelled(
                str(photo.path),
                partial(to_planes, photo.path, colour),
                np.vstack([photo.boxes, photo.ignored]),
                np.array(photo.labels, str),
                len(photo.ignored),
            )
            for photo in self.photos
        ]


def read_photos(own: Custom) -> LabelledPhotos:
    images, labels = Path(own.images or ""), Path(own.labels) if own.labels else None
    photos = read_labelled(images, labels, own.category, training=True, several=True)
    scenes = images_in(Path(own.backgrounds), True) if own.backgrounds else []
    return LabelledPhotos(
        images.resolve().name, photos + [Photo(p, NO_BOXES, NO_BOXES) for p in scenes]
    )
