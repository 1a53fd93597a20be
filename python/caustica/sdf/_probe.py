"""One tape in the core, with no scene about it: its values, gradients and bounds."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import runtime
from ..base.tables import ALL_TABLES, TableBuilder
from ..base.values import Floats
from ._boxes import ENDLESS
from ._tape import Tape

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_DIRECTIONS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
_MOST_BOXES, _ENOUGH_BOXES = 1 << 17, 1 << 13


class Probe:
    """`fields` are those of the core's Field. With a `root`, it runs pruned tapes, and a point in a
    cell that is proven empty has an infinite value."""

    def __init__(self, tape: Tape, center: ArrayLike = (0, 0, 0), **fields: object) -> None:
        store, self._center = TableBuilder(), np.asarray(center, np.float64)
        tape.add_to(store, {}, **fields)
        store.extend("spectra", np.zeros(_core.FIXED_ROWS, _core.dtypes["SpectrumRow"]))
        black = (0, 0, 0), _core.ROW_ONE, _core.NONE
        store.add(
            "materials",
            foam=_core.NONE,
            normal_map=_core.NONE,
            color=black,
            medium=(black, black, 0, 0),
        )
        self._core = _core.Scene(store.tables(ALL_TABLES), runtime.poll())

    def values(self, points: Floats) -> NDArray[np.float32]:
        return self._sample(points, False).reshape(points.shape[:-1])

    def slopes(self, points: Floats) -> NDArray[np.float32]:
        """(..., 4): the value and its gradient."""
        return self._sample(points, True).reshape(*points.shape[:-1], 4)

    def ranges(self, boxes: Floats) -> NDArray[np.float32]:
        """(n, 2), for boxes (n, 2, 3)."""
        own = np.ascontiguousarray(boxes - self._center, np.float32)
        return self._core.bound_field(own, runtime.poll())

    def _sample(self, points: Floats, gradients: bool) -> NDArray[np.float32]:
        own = np.ascontiguousarray(points - self._center, np.float32)
        threads = runtime.thread_count(None)
        return self._core.sample_field(
            own, gradients, runtime.INSTRUCTION_SET, threads, runtime.poll()
        )

    def search_bounds(self, level: float) -> tuple[Floats | None, bool]:
        """A box about all where it may be below `level`; and whether that has an end all round.

        Boxes of every scale are halved until intervals rule them out. The search goes as far as
        float32 can hold the values.
        """
        powers = 2.0 ** np.arange(-12, 31)
        sizes = np.nan_to_num(np.abs(self.values(powers[:, None, None] * _DIRECTIONS))).max(axis=1)
        reach = powers[np.maximum.accumulate(sizes) < 1e30].max(initial=1)
        steps = reach / 8.0 ** np.arange(15)
        edges = np.concatenate([-steps, [0], steps[::-1]])
        lows, highs = (
            np.stack(np.meshgrid(e, e, e), -1).reshape(-1, 3) for e in (edges[:-1], edges[1:])
        )
        hull = self._narrowed(np.stack([lows, highs], axis=1), level, reach)
        has_end = hull is None or np.abs(hull).max() < reach
        if hull is not None and has_end:  # again, now with boxes of one size
            hull = self._narrowed(hull[None], level, reach)
        if hull is not None:
            hull = np.where(np.abs(hull) < powers[-1], hull, np.sign(hull) * ENDLESS)
        return hull, bool(has_end)

    def _narrowed(self, boxes: Floats, level: float, reach: float) -> Floats | None:
        for _ in range(40):
            boxes = boxes[self.ranges(boxes)[:, 0] <= level]
            if not len(boxes):
                return None
            hull = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
            half = (boxes[:, 1:] - boxes[:, :1]) / 2
            is_fine = np.abs(hull).max() < reach and half.max() < np.ptp(hull, axis=0).max() / 32
            if 8 * len(boxes) > (_ENOUGH_BOXES if is_fine else _MOST_BOXES):
                break
            lows = boxes[:, :1] + half * CORNERS
            boxes = np.stack([lows, lows + half], axis=2).reshape(-1, 2, 3)
        return hull
