"""A generated stand-in for a pedestrian data set: drawn figures on cluttered backgrounds."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from rcov.datasets.benchmark import Benchmark, backgrounds, fingerprint
from rcov.datasets.inria import PERSON, WINDOW
from rcov.detect.job import TrainingSet

ZOOM = 2  # drawn at this size and then reduced, for smooth edges
PARTS = 6


def _stroke(draw: ImageDraw.ImageDraw, points: np.ndarray, width: float, shade: int) -> None:
    draw.line(points.ravel().tolist(), shade, round(width), joint="curve")
    for point in points[[0, -1]]:
        draw.ellipse([*(point - width / 2), *(point + width / 2)], shade)


def _figure(
    draw: ImageDraw.ImageDraw,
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
        _stroke(
            draw, np.array(points) @ [[1, 0], [lean, 1]] * height + centre, width * height, shade
        )


def _clutter(
    draw: ImageDraw.ImageDraw, rng: np.random.Generator, size: np.ndarray, count: int
) -> None:
    for _ in range(count):
        centre, shade, kind = rng.uniform(0, size), int(rng.integers(20, 236)), rng.integers(4)
        half = rng.uniform(3, 22, 2) * ZOOM * (1, rng.uniform(1, 2.5))
        if kind < 2:
            (draw.rectangle, draw.ellipse)[kind]([*(centre - half), *(centre + half)], shade)
        else:
            along = rng.normal(0, (4, 30) if kind == 2 else (20, 20)) * ZOOM
            _stroke(
                draw, np.array([centre - along, centre + along]), rng.uniform(1, 8) * ZOOM, shade
            )


def scene(
    rng: np.random.Generator,
    shape: tuple[int, int],
    people: tuple[tuple[float, float, float], ...] = (),
) -> np.ndarray:
    """A picture with a figure at each (x, y, height). Every picture is finished the same way."""
    size, area = np.array(shape[::-1]) * ZOOM, shape[0] * shape[1]
    canvas = Image.new("L", (size[0], size[1]), int(rng.integers(60, 200)))
    draw = ImageDraw.Draw(canvas)
    _clutter(draw, rng, size, int(area / rng.uniform(500, 2500)))
    for _ in range(rng.poisson(area / 25_000)):
        _figure(
            draw, rng, rng.uniform(0, size), rng.uniform(80, 150) * ZOOM, int(rng.integers(2, 5))
        )
    for x, y, height in people:
        _figure(draw, rng, np.array([x, y]) * ZOOM, height * ZOOM, PARTS)
    _clutter(draw, rng, size, rng.poisson(area / 15_000))
    smooth = canvas.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2))).reduce(ZOOM)
    pixels = (np.array(smooth) - 128.0) * rng.uniform(0.4, 1) + 128
    return (pixels + rng.normal(0, rng.uniform(0.5, 3), shape)).clip(0, 255).astype(np.uint8)


def generate_synthetic(people: int) -> Benchmark:
    """`people` training crops and as many test crops, with a background for every five."""
    rng = np.random.default_rng(0)

    def crop() -> np.ndarray:
        x, y, height = rng.normal((48, 80, 96), (1.5, 1.5, 4))
        return scene(rng, (160, 96), ((x, y, height),))

    train, test = ([crop() for _ in range(people)] for _ in range(2))
    scenes = [[scene(rng, (240, 320)) for _ in range(people // 5)] for _ in range(2)]
    return Benchmark(
        "Synthetic pedestrians",
        fingerprint([*train, *test, *scenes[0], *scenes[1]]),
        TrainingSet(WINDOW, PERSON, train, backgrounds(scenes[0])),
        test,
        [str(number) for number in range(people)],
        backgrounds(scenes[1]),
    )
