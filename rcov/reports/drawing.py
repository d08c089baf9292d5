"""Detections drawn on a photo."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rcov.descriptors.images import to_colour
from rcov.detect.grouping import Detections, Found

COLOURS = ("lime", "cyan", "yellow", "magenta", "orange", "white", "deepskyblue", "tomato")


def _canvas(path: Path) -> tuple[Image.Image, ImageDraw.ImageDraw, int]:
    image = Image.fromarray(to_colour(path))
    return image, ImageDraw.Draw(image), max(2, round(max(image.size) / 400))


def draw_boxes(path: Path, found: Found, classes: Sequence[str]) -> Image.Image:
    """A caption stands above its box, or under it where there is no room."""
    image, draw, pen = _canvas(path)
    for (x1, y1, x2, y2), score, label in zip(found.boxes.tolist(), found.scores, found.labels):
        colour = COLOURS[classes.index(label) % len(COLOURS)]
        draw.rectangle((x1, y1, x2, y2), outline=colour, width=pen)
        text = " ".join([*label.split() * (len(classes) > 1), f"{score:.2f}"])
        below = y1 < 7 * pen and y2 < image.height - 7 * pen
        place, anchor = ((x1, y2 + 1), "la") if below else ((x1, max(y1, 7 * pen)), "ld")
        draw.text(
            place,
            text,
            colour,
            anchor=anchor,
            font_size=6 * pen,
            stroke_width=1,
            stroke_fill="black",
        )
    return image


def draw_modes(path: Path, modes: Detections, windows: Detections) -> Image.Image:
    """Fig. 9: a white dot for each accepted window, a black dot and an ellipse for each mode."""
    image, draw, pen = _canvas(path)
    for group, colour, radius in ((windows, "white", pen / 2), (modes, "black", 2 * pen)):
        for centre in (group.boxes[:, :2] + group.boxes[:, 2:]) / 2:
            draw.circle(centre.tolist(), radius, colour)
    for box in modes.boxes:
        draw.ellipse(box.tolist(), outline="lime", width=pen)
    return image


def close_up(path: Path, box: np.ndarray, colour: str, size: int = 160) -> Image.Image:
    """A square around a box, with the box outlined."""
    centre, half = (box[:2] + box[2:]) / 2, 0.7 * (box[2:] - box[:2]).max() + 1
    tile = (
        Image.fromarray(to_colour(path))
        .crop((*(centre - half), *(centre + half)))
        .resize((size, size))
    )
    ImageDraw.Draw(tile).rectangle(
        (((box - np.tile(centre, 2)) / half + 1) * size / 2).tolist(), outline=colour, width=2
    )
    return tile


def picture_file(image: Image.Image, name: str) -> bytes:
    form = Image.registered_extensions()[Path(name).suffix.lower()]
    image.save(stream := io.BytesIO(), form, quality=92)
    return stream.getvalue()
