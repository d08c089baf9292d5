"""Cropping and resizing 8-bit images. Beyond an edge, the edge pixel repeats."""

from typing import Any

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
def _taps(
    size: int, new_size: int, start: float, stop: float, repeat: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Sources and weights of a triangle filter, widened when shrinking so that nothing aliases."""
    ratio = (stop - start) / new_size
    reach = max(ratio, 1.0)
    sources = np.empty((new_size, int(np.ceil(2 * reach))), np.int64)
    weights = np.empty(sources.shape, np.float32)
    for i in range(new_size):
        centre, mass = start + (i + 0.5) * ratio - 0.5, 0.0
        for tap in range(sources.shape[1]):
            source = int(np.floor(centre - reach)) + 1 + tap
            sources[i, tap] = min(max(source, 0), size - 1)
            counts = repeat or source == sources[i, tap]
            weights[i, tap] = max(1 - abs(source - centre) / reach, 0) * counts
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
def _resize(image: np.ndarray, out: np.ndarray, down: Any, across: Any) -> None:
    """Both are at least 16 pixels each way. `down` and `across` are `_taps`."""
    (height, width), (rows, row_weights), (columns, column_weights) = out.shape, down, across
    tile = np.empty((LANES, LANES), np.float32)
    strip = np.empty((image.shape[1], LANES), np.float32)  # 16 new rows, one a lane
    for block in range(0, height, LANES):
        top = min(block, height - LANES)
        for step in range(columns[0, 0], columns[-1, -1] + 1, LANES):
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


@allocating_kernel
def _resample(image: np.ndarray, boxes: np.ndarray, out: np.ndarray, repeat: bool) -> None:
    for (x1, y1, x2, y2), patch in zip(boxes, out):
        down = _taps(image.shape[1], patch.shape[1], y1, y2, repeat)
        across = _taps(image.shape[2], patch.shape[2], x1, x2, repeat)
        for plane in range(len(patch)):
            _resize(image[plane], patch[plane], down, across)


def resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Each plane, bilinear with antialiasing. Objects and backgrounds all go through this."""
    if shape == image.shape[1:]:
        return image
    if min(*shape, *image.shape[1:]) < LANES:
        from PIL import Image  # the same filter, for images narrower than a vector

        planes = (Image.fromarray(p).resize(shape[::-1], Image.Resampling.BILINEAR) for p in image)
        return np.array([*planes])
    out, whole = np.empty((1, len(image), *shape), np.uint8), [[0.0, 0.0, *image.shape[:0:-1]]]
    _resample(np.ascontiguousarray(image), np.array(whole), out, False)
    return out[0]


def cut_out(image: np.ndarray, boxes: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Each box, which need not lie on whole pixels, resized to at least 16x16."""
    if min(image.shape[1:]) < LANES:
        image = np.pad(image, ((0, 0), (0, LANES), (0, LANES)), "edge")
    out = np.empty((len(boxes), *shape), np.uint8)
    _resample(np.ascontiguousarray(image[: shape[0]]), boxes, out, True)
    return out
