"""Cropping and resizing 8-bit images. Beyond an edge, the edge pixel repeats."""

import numpy as np
from numba import float32

from rcov.kernels.compiler import allocating_kernel, brief_kernel
from rcov.kernels.lanes import Lanes, load, splat, store, traced
from rcov.kernels.tracing import FLOAT32, INT32, LANES, Memory, Value, transpose


@brief_kernel
def crop(image: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    """Both have shape (planes, height, width). `out` may have fewer planes."""
    _, height, width = image.shape
    start = min(max(-left, 0), out.shape[2])
    stop = max(min(width - left, out.shape[2]), start)
    for plane in range(len(out)):
        for y in range(out.shape[1]):
            row, new = image[plane, min(max(top + y, 0), height - 1)], out[plane, y]
            for x in range(start):
                new[x] = row[0]
            inside, target = row[left + start :], new[start:]
            for x in range(stop - start):
                target[x] = inside[x]
            for x in range(stop, len(new)):
                new[x] = row[width - 1]


@allocating_kernel
def _taps(size: int, new_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Sources and weights of a triangle filter, widened when shrinking so that nothing aliases."""
    ratio = size / new_size
    reach = max(ratio, 1.0)
    sources = np.empty((new_size, int(np.ceil(2 * reach))), np.int64)
    weights = np.empty(sources.shape, np.float32)
    for i in range(new_size):
        centre, mass = (i + 0.5) * ratio - 0.5, 0.0
        for tap in range(sources.shape[1]):
            source = int(np.floor(centre - reach)) + 1 + tap
            sources[i, tap] = min(max(source, 0), size - 1)
            weights[i, tap] = max(1 - abs(source - centre) / reach, 0) * (source == sources[i, tap])
            mass += weights[i, tap]
        for tap in range(sources.shape[1]):
            weights[i, tap] /= mass
    return sources, weights


@traced(lambda *_: Lanes(float32))
def _load_pixels(image: Memory, y: Value, x: Value) -> Value:
    return image.load(y, x).to(FLOAT32, signed=False)


@traced()
def _store_transposed(tile: Memory, out: Memory, y: Value, x: Value) -> None:
    for row, vector in enumerate(transpose([tile.load(k, 0) for k in range(LANES)])):
        out[y + row, x] = vector if out.element == FLOAT32 else (vector + 0.5).to(INT32)


@allocating_kernel
def _resize(image: np.ndarray, out: np.ndarray) -> None:
    """Both are at least 16 pixels each way."""
    height, width = out.shape
    rows, row_weights = _taps(image.shape[0], height)
    columns, column_weights = _taps(image.shape[1], width)
    tile = np.empty((LANES, LANES), np.float32)
    strip = np.empty((image.shape[1], LANES), np.float32)  # 16 new rows, one a lane
    for block in range(0, height, LANES):
        top = min(block, height - LANES)
        for step in range(0, image.shape[1], LANES):
            left = min(step, image.shape[1] - LANES)
            for k in range(LANES):
                blend = splat(tile, 0.0)
                for tap in range(rows.shape[1]):
                    blend += (
                        _load_pixels(image, rows[top + k, tap], left) * row_weights[top + k, tap]
                    )
                store(blend, tile, k, 0)
            _store_transposed(tile, strip, left, 0)
        for step in range(0, width, LANES):
            left = min(step, width - LANES)
            for k in range(LANES):
                blend = splat(tile, 0.0)
                for tap in range(columns.shape[1]):
                    blend += load(strip, columns[left + k, tap], 0) * column_weights[left + k, tap]
                store(blend, tile, k, 0)
            _store_transposed(tile, out, top, left)


def resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Each plane, bilinear with antialiasing. Objects and backgrounds all go through this."""
    if shape == image.shape[1:]:
        return image
    out = np.empty((len(image), *shape), np.uint8)
    for plane, new in zip(image, out):
        if min(*shape, *plane.shape) >= LANES:
            _resize(plane, new)
        else:
            from PIL import Image  # the same filter, for images narrower than a vector

            new[:] = np.array(Image.fromarray(plane).resize(shape[::-1], Image.Resampling.BILINEAR))
    return out
