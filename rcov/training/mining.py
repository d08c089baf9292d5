"""The pool of background windows that a cascade has not yet rejected."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rcov.descriptors.tables import Layout
from rcov.detect.pyramid import Shape, scales, shrunk
from rcov.detect.scan import Classifier, Grid, scan
from rcov.kernels.resample import resize
from rcov.kernels.threads import serial_blas, thread_map
from rcov.training.degradation import maybe_degraded
from rcov.training.job import Background
from rcov.training.settings import Mining
from rcov.training.spool import Spool


class View(NamedTuple):
    """A photo at one scale, perhaps mirrored, and which of its windows are left."""

    shape: Shape
    mirrored: bool
    alive: np.ndarray | None  # packed bits; None until a stage has been applied
    size: int


class NegativePool:
    """In memory it keeps one bit for each window, and no pixels."""

    def __init__(
        self,
        backgrounds: Sequence[Background],
        layout: Layout,
        settings: Mining,
        object_box: Sequence[float],
        degraded: float = 0,
    ) -> None:
        self._backgrounds, self._spool = backgrounds, Spool()
        self._layout, self._settings, self._object_box = layout, settings, object_box
        self._border, self._degraded = settings.border or 0, degraded
        self._shapes: dict[int, Shape] = {}
        self._whole = thread_map(
            lambda pair: list(self._first_views(*pair)), enumerate(backgrounds)
        )
        self.refill()

    def __len__(self) -> int:
        return sum(view.size for views in self._views for view in views)

    def refill(self) -> None:
        self._views = self._whole

    def keep_accepted(self, classifier: Classifier, first_stage: int = 0) -> None:
        """Drop the windows that the classifier rejects. They have passed the stages before."""

        def sift(index: int) -> list[View]:
            kept = []
            for view, image in self._render(index, self._views[index]):
                grid, alive = self._grid(view.shape), self._alive(view)
                accepted = scan(classifier, image, grid, alive, first_stage).scores > 0
                if size := np.count_nonzero(accepted):
                    kept.append(view._replace(alive=np.packbits(accepted), size=int(size)))
            return kept

        with serial_blas():
            self._views = thread_map(sift, range(len(self._views)))

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Patches of up to `count` windows, drawn evenly from those left."""
        ranks = np.sort(rng.choice(len(self), min(count, len(self)), replace=False))
        patches = np.empty((len(ranks), *self._layout.patch_shape), np.uint8)
        starts = np.cumsum([0, *(sum(view.size for view in views) for views in self._views)])

        def cut(index: int) -> None:
            views = self._views[index]
            edges = starts[index] + np.cumsum([0, *(view.size for view in views)])
            bounds = np.searchsorted(ranks, edges)
            used = np.flatnonzero(np.diff(bounds))
            for k, (view, image) in zip(used, self._render(index, [views[k] for k in used])):
                grid, alive = self._grid(view.shape), np.flatnonzero(self._alive(view))
                for slot in range(bounds[k], bounds[k + 1]):
                    row, column = divmod(int(alive[ranks[slot] - edges[k]]), len(grid.xs))
                    patches[slot] = self._layout.patch(image, grid.ys[row], grid.xs[column])

        thread_map(cut, range(len(self._views)))
        return patches

    def _grid(self, shape: Shape) -> Grid:
        return Grid.over(shape, self._layout.window, self._settings.stride, self._border)

    def _alive(self, view: View) -> np.ndarray:
        rows, columns = self._grid(view.shape).shape
        if view.alive is None:
            return np.ones((rows, columns), bool)
        return np.unpackbits(view.alive, count=rows * columns).view(bool).reshape(rows, columns)

    def _photo(self, index: int) -> np.ndarray:
        return self._spool.get(index, self._backgrounds[index].read)

    def _render(self, index: int, views: list[View]) -> Iterator[tuple[View, np.ndarray]]:
        photo = cache(partial(self._photo, index))

        def render(shape: Shape) -> np.ndarray:
            """Degraded after shrinking, as the objects are."""
            rng = np.random.default_rng([index, *shape])
            return maybe_degraded(resize(photo(), shape), self._degraded, rng)

        def level(shape: Shape) -> np.ndarray:
            if shape == self._shapes[index] and not self._degraded:
                return photo()
            return self._spool.get((index, shape), partial(render, shape))

        for shape, alike in groupby(views, lambda view: view.shape):
            image = level(shape)
            for view in alike:
                yield view, image[..., ::-1] if view.mirrored else image

    def _first_views(self, index: int, background: Background) -> Iterator[View]:
        settings, full = self._settings, self._photo(index).shape[1:]
        self._shapes[index] = full
        levels = scales(
            full, self._layout.window, settings.scale_step, settings.first_scale, self._border
        )
        for shape in map(partial(shrunk, full), levels):
            for mirrored in (False, True)[: 1 + settings.mirror]:
                if len(background.objects) + len(background.ignored) == 0:
                    yield View(shape, mirrored, None, int(np.prod(self._grid(shape).shape)))
                elif (clear := self._clear(background, full, shape, mirrored)).any():
                    yield View(shape, mirrored, np.packbits(clear), int(clear.sum()))

    def _clear(self, photo: Background, full: Shape, shape: Shape, mirrored: bool) -> np.ndarray:
        """The windows whose object box is far from each object, and hardly in an ignored box."""
        grid, (left, top, right, bottom) = self._grid(shape), self._object_box
        ys, xs = np.array(grid.ys), np.array(grid.xs)
        area, clear = (right - left) * (bottom - top), np.ones(grid.shape, bool)
        boxes = np.concatenate([photo.objects, photo.ignored]) * np.tile(
            np.divide(shape, full)[::-1], 2
        )
        for index, (x1, y1, x2, y2) in enumerate(boxes):
            x1, x2 = (shape[1] - x2, shape[1] - x1) if mirrored else (x1, x2)
            high = (np.minimum(ys + bottom, y2) - np.maximum(ys + top, y1)).clip(0)
            wide = (np.minimum(xs + right, x2) - np.maximum(xs + left, x1)).clip(0)
            shared, theirs = np.outer(high, wide), (x2 - x1) * (y2 - y1)
            is_object = index < len(photo.objects)
            whole = area + theirs - shared if is_object else min(area, theirs)
            clear &= shared <= self._settings.max_overlap * whole
        return clear
