"""Any image, from a file or an array, as upright 8-bit grey."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from rcov.errors import InputError

MAX_PIXELS = 80_000_000
SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def list_images(folder: Path, recursive: bool = False) -> list[Path]:
    return list_files(folder, SUFFIXES, recursive)


def list_files(folder: Path, suffixes: set[str], recursive: bool) -> list[Path]:
    """In order of name, without hidden files and folders."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found: Iterable[Path] = folder.rglob("*") if recursive else folder.iterdir()
    return sorted(
        path
        for path in found
        if path.suffix.lower() in suffixes
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def _opened(path: Path | str) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            yield image
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read the image: {error}") from error


def read_image(path: Path | str, mode: str = "L") -> np.ndarray:
    with _opened(path) as image:
        return _converted(image, mode)


def image_size(path: Path) -> tuple[int, int]:
    """The width and height once the image is upright."""
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size


def to_grey(image: Any) -> np.ndarray:
    """A path, a Pillow image, or an array of shape (h, w) or (h, w, 1 to 4), as uint8 (h, w).

    Colour is RGB and alpha is dropped. See `to_bytes` for the range of values.
    """
    return _converted(image, "L")


def to_colour(image: Any) -> np.ndarray:
    """The same, as uint8 (h, w, 3)."""
    return _converted(image, "RGB")


def _converted(image: Any, mode: str) -> np.ndarray:
    if isinstance(image, str | Path):
        return read_image(image, mode)
    if isinstance(image, Image.Image):
        check_size(image.height, image.width)
        image = ImageOps.exif_transpose(image)
        image = image if image.mode.startswith(("I", "F")) else image.convert(mode)
    array = np.asarray(image)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise InputError(f"an image has shape (h, w) or (h, w, 1 to 4 channels), not {array.shape}")
    check_size(*array.shape[:2])
    if array.ndim == 3:
        array = array[..., :3] if array.shape[2] > 2 and array.size else array[..., 0]
    pixels = to_bytes(array)
    return (
        pixels
        if (pixels.ndim == 2) == (mode == "L")
        else np.array(Image.fromarray(pixels).convert(mode))
    )


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Pixels as uint8. White is the first of 1 (not for integers), 255, 4095 and 65535 to fit."""
    if pixels.dtype == np.uint8:
        return np.require(pixels, requirements=("C", "W"))
    if pixels.dtype.kind not in "buif":
        raise InputError(f"pixels must be numbers, not {pixels.dtype}")
    low, high = float(pixels.min(initial=0)), float(pixels.max(initial=0))
    whites = (1, 255, 4095, 65535)[pixels.dtype.kind in "ui" :]
    # Resampling overshoots a little, so a few values just past the range are clipped.
    white = next((each for each in whites if high <= 1.25 * each), None)
    if white is None or low < -0.25 * high:
        raise InputError(f"pixels run from {low} to {high}: scale them to 0..1, 0..255 or 0..65535")
    out = np.empty(pixels.shape, np.uint8)
    for start in range(0, len(pixels), 64):
        scaled = pixels[start : start + 64].astype(np.float32) * (255 / white)
        out[start : start + 64] = np.rint(scaled).clip(0, 255)
    return out
