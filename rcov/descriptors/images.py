"""Any image, from a file or an array, as upright 8-bit pixels."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from rcov.descriptors.depth import to_bytes
from rcov.errors import InputError, notice, some
from rcov.folders import list_files

MAX_PIXELS = 80_000_000
# Pillow knows these, but they are not photos, or it needs another program to read them.
_NOT_PHOTOS = {"BUFR", "CUR", "EPS", "GRIB", "HDF5", "ICNS", "ICO", "IPTC", "MPEG", "WMF"}
# What lies beside photos in a data set, and is passed over without a word.
_COMPANIONS = {
    *("", ".cache", ".cfg", ".csv", ".data", ".db", ".ini", ".json", ".labels", ".lst"),
    *(".ipynb", ".md", ".names", ".npz", ".py", ".toml", ".txt", ".xml", ".yaml", ".yml"),
}
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


@cache
def _suffixes() -> set[str]:
    known = Image.registered_extensions()
    return {".mpo", *(s for s, form in known.items() if form in Image.OPEN.keys() - _NOT_PHOTOS)}


def only_images(paths: list[Path]) -> list[Path]:
    """The files that Pillow can read. Those that could be images of another kind are named."""
    kinds = _suffixes() | _COMPANIONS
    if others := [str(path) for path in paths if path.suffix.lower() not in kinds]:
        notice(f"skipped, as not images that Pillow reads: {some(others)}")
    return [path for path in paths if path.suffix.lower() in _suffixes()]


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    return only_images(list_files(folder, recursive))


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def _opened(path: Path | str) -> Iterator[Image.Image]:
    try:  # given a name, Pillow maps a raw TIFF into memory, and gets a turned one wrong
        with open(path, "rb") as stream, Image.open(stream) as image:
            yield image
    except UnidentifiedImageError as error:
        raise InputError(f"{path}: cannot read the image: its format is unknown") from error
    except (OSError, ValueError, SyntaxError, RuntimeError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read the image: {error}") from error


def read_image(path: Path | str, mode: str = "L") -> np.ndarray:
    with _opened(path) as image:
        low = _low_bytes(image)
        if not low:
            return _converted(image, mode)
        high = _converted(image, "RGB").astype(np.uint16)
    with _opened(path) as image:
        image.tile = low  # type: ignore[attr-defined]
        return _converted(high << 8 | _converted(image, "RGB"), mode)


def _low_bytes(image: Any) -> list[Any]:
    """Pillow keeps only the high bytes of 16-bit colour. These tiles give the low ones."""
    tiles = []
    for tile in image.tile if image.format in ("PNG", "TIFF") else []:
        form, *rest = [tile.args] if isinstance(tile.args, str) else tile.args
        if form[:-1] in ("RGB;16", "RGBA;16"):
            other = form[:-1] + _OTHER_BYTE[form[-1]]
            tiles.append(tile._replace(args=(other, *rest) if rest else other))
    return tiles


def image_size(path: Path) -> tuple[int, int]:
    """The width and height once the image is upright."""
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return image.size[::-1] if turned and image.format != "TIFF" else image.size


def to_grey(image: Any) -> np.ndarray:
    """A path, a Pillow image, or an array of shape (h, w) or (h, w, 1 to 4), as uint8 (h, w).

    Colour is RGB and alpha is dropped. See `to_bytes` for the range of values.
    """
    return _converted(image, "L")


def to_colour(image: Any) -> np.ndarray:
    """The same, as uint8 (h, w, 3)."""
    return _converted(image, "RGB")


def to_planes(image: Any, colour: bool = False) -> np.ndarray:
    """The same, as detectors take it: (1, h, w) in grey, or grey, red, green and blue (4, h, w)."""
    if not colour:
        return to_grey(image)[None]
    rgb = to_colour(image)
    return np.stack([to_grey(rgb), *np.moveaxis(rgb, -1, 0)])


def from_planes(planes: np.ndarray) -> np.ndarray:
    """The inverse of `to_planes`: a grey or an RGB view."""
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[1:], 0, -1)


def _converted(image: Any, mode: str) -> np.ndarray:
    if isinstance(image, str | Path):
        return read_image(image, mode)
    if isinstance(image, Image.Image):
        check_size(image.height, image.width)
        if image.format == "TIFF" and getattr(image, "tile", None):
            image.filename = ""  # type: ignore[attr-defined]  # see `_opened`
        image = ImageOps.exif_transpose(image)
        image = image if image.mode.startswith(("I", "F")) else image.convert(mode)
    array = np.asarray(image)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise InputError(f"an image has shape (h, w) or (h, w, 1 to 4 channels), not {array.shape}")
    check_size(*array.shape[:2])
    if array.ndim == 3:
        array = array[..., :3] if array.shape[2] > 2 and array.size else array[..., 0]
    pixels = to_bytes(array)
    if (pixels.ndim == 2) == (mode == "L"):
        return pixels
    return np.array(Image.fromarray(pixels).convert(mode))
