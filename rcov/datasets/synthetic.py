"""A generated stand-in for a pedestrian data set: drawn figures on cluttered backgrounds."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint, greys
from rcov.datasets.inria import OVERHANG, PERSON, WINDOW
from rcov.training.job import TrainingSet

ZOOM = 2  # drawn at this size and then reduced, for smooth edges
PARTS = 6


class _Brush:
    """Draws in brightness and two colour differences, with a hue for each brightness.

    Hues take nothing from the generator, so a picture's brightness is the same in grey.
    """

    def __init__(self, size: np.ndarray, shade: int, colour: bool) -> None:
        self._hues = np.random.default_rng(shade).integers(98, 159, (256, 2)) if colour else None
        self.canvas = Image.new("YCbCr" if colour else "L", (size[0], size[1]), self.ink(shade))
        self.pen = ImageDraw.Draw(self.canvas)

    def ink(self, shade: int, skin: bool = False) -> Any:
        if self._hues is None:
            return shade
        return shade, *((108, 152) if skin else self._hues[shade].tolist())


def _stroke(draw: _Brush, points: np.ndarray, width: float, ink: Any) -> None:
    draw.pen.line(points.ravel().tolist(), ink, round(width), joint="curve")
    for point in points[[0, -1]]:
        draw.pen.ellipse([*(point - width / 2), *(point + width / 2)], ink)


def _figure(
    draw: _Brush,
    rng: np.random.Generator,
    centre: np.ndarray,
    height: float,
    parts: int,
) -> None:
    """A walking figure, or only some of its six parts, which makes a hard background."""
    skin, shirt, trousers = rng.integers(20, 236, 3).tolist()
    build, lean, step, swing = rng.uniform(0.75, 1.3), *rng.normal(0, [0.025, 0.08, 0.05])
    pieces: list[tuple[list[tuple[float, float]], float, int]] = [
        ([(0, -0.435), (0, -0.42)], 0.125, skin),
        ([(0, -0.25), (0, -0.03)], 0.21 * build, shirt),
    ]
    for side in (-1, 1):
        hip, shoulder = side * 0.05 * build, side * 0.11 * build
        leg = [
            (hip, 0.03),
            (hip + side * step / 2 + rng.normal(0, 0.015), 0.25),
            (hip + side * step, 0.46),
        ]
        arm = [(shoulder, -0.29), (shoulder * 1.2, -0.13), (shoulder + side * swing, 0.02)]
        pieces += [(leg, 0.09 * build, trousers), (arm, 0.06 * build, shirt)]
    for index in sorted(rng.permutation(PARTS)[:parts], reverse=True):
        points, width, shade = pieces[index]
        leaning = np.array(points) @ [[1, 0], [lean, 1]]
        _stroke(draw, leaning * height + centre, width * height, draw.ink(shade, skin=index == 0))


def _clutter(draw: _Brush, rng: np.random.Generator, size: np.ndarray, count: int) -> None:
    for _ in range(count):
        centre, shade, kind = rng.uniform(0, size), int(rng.integers(20, 236)), rng.integers(4)
        ink = draw.ink(shade)
        half = rng.uniform(3, 22, 2) * ZOOM * (1, rng.uniform(1, 2.5))
        if kind < 2:
            (draw.pen.rectangle, draw.pen.ellipse)[kind]([*(centre - half), *(centre + half)], ink)
        else:
            along = rng.normal(0, (4, 30) if kind == 2 else (20, 20)) * ZOOM
            _stroke(draw, np.array([centre - along, centre + along]), rng.uniform(1, 8) * ZOOM, ink)


def scene(
    rng: np.random.Generator,
    shape: tuple[int, int],
    people: tuple[tuple[float, float, float], ...] = (),
    colour: bool = False,
) -> np.ndarray:
    """A figure at each (x, y, height), in grey or as four planes. All are finished the same way."""
    size, area = np.array(shape[::-1]) * ZOOM, shape[0] * shape[1]
    draw = _Brush(size, int(rng.integers(60, 200)), colour)
    _clutter(draw, rng, size, int(area / rng.uniform(500, 2500)))
    for _ in range(rng.poisson(area / 25_000)):
        _figure(
            draw, rng, rng.uniform(0, size), rng.uniform(80, 150) * ZOOM, int(rng.integers(2, 5))
        )
    for x, y, height in people:
        _figure(draw, rng, np.array([x, y]) * ZOOM, height * ZOOM, PARTS)
    _clutter(draw, rng, size, rng.poisson(area / 15_000))
    blur = ImageFilter.GaussianBlur(rng.uniform(0.5, 2))
    smooth, *hues = (band.filter(blur).reduce(ZOOM) for band in draw.canvas.split())
    pixels = (np.array(smooth) - 128.0) * rng.uniform(0.4, 1) + 128
    grey = (pixels + rng.normal(0, rng.uniform(0.5, 3), shape)).clip(0, 255).astype(np.uint8)
    if not colour:
        return grey
    rgb = Image.merge("YCbCr", [Image.fromarray(grey), *hues]).convert("RGB")
    return np.array([grey, *rgb.split()])


def generate_synthetic(people: int, colour: bool = False) -> Benchmark:
    """`people` training crops and as many test crops, with a background for every five."""
    rng = np.random.default_rng(0)

    def planes(shape: tuple[int, int], *figures: tuple[float, float, float]) -> np.ndarray:
        return scene(rng, shape, figures, colour).reshape(-1, *shape)

    def crop() -> np.ndarray:
        x, y, height = rng.normal((48, 80, 96), (1.5, 1.5, 4))
        return planes((160, 96), (x, y, height))

    train, test = ([crop() for _ in range(people)] for _ in range(2))
    scenes = [[planes((240, 320)) for _ in range(people // 5)] for _ in range(2)]
    return Benchmark(
        "Synthetic pedestrians",
        fingerprint(greys(train, test, *scenes)),
        TrainingSet(WINDOW, PERSON, train, backgrounds(scenes[0]), OVERHANG),
        test,
        [str(number) for number in range(people)],
        backgrounds(scenes[1]),
    )
