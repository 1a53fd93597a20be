"""Evaluates one tape in the core, outside any scene: its values, gradients and interval bounds."""

from __future__ import annotations

import itertools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..base import runtime
from ..base.tables import ALL_TABLES, TableBuilder
from ..base.values import Floats
from ._boxes import HUGE
from ._tape import Tape

CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))  # of the unit cube
_DIRECTIONS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))

# The search for a formula's bounds. Its radius is one of these, in metres: up to about MAX_LENGTH.
_SEARCH_RADII = 2.0 ** np.arange(-12, 31)
# Its first boxes lie between planes at these ratios of the radius, to cover every scale.
_SEARCH_DIVISORS = 8.0 ** np.arange(15)
_MAX_SUBDIVISIONS = 40  # enough to take the largest box below a centimetre
_MAX_BOXES = 1 << 17  # limits the time and memory of one level
_MAX_FINE_BOXES = 1 << 13  # the limit once the bounds are tight already
_FINE_RATIO = 32  # they are tight when they are this many times any box's half side


class TapeEvaluator:
    """A core scene that holds only one tape.

    Parameters
    ----------
    tape
        Written in coordinates relative to `center`.
    **columns
        Of the core's Field. With `Space.octree_columns`, points are evaluated by pruned tapes, and
        those in an empty cell get an infinite value.
    """

    def __init__(self, tape: Tape, center: ArrayLike = (0, 0, 0), **columns: object) -> None:
        builder, self._center = TableBuilder(), np.asarray(center, np.float64)
        tape.add_to(builder, {}, **columns)
        builder.extend("spectra", np.zeros(_core.FIXED_ROWS, _core.dtypes["SpectrumRow"]))
        black = (0, 0, 0), _core.ROW_ONE, _core.NONE
        builder.add(
            "materials",
            foam=_core.NONE,
            normal_map=_core.NONE,
            color=black,
            medium=(black, black, 0, 0),
        )
        self._core = _core.Scene(builder.tables(ALL_TABLES), runtime.poll())

    def values(self, points: Floats) -> NDArray[np.float32]:
        """Shape (...), for points (..., 3)."""
        return self._sample(points, False).reshape(points.shape[:-1])

    def duals(self, points: Floats) -> NDArray[np.float32]:
        """Shape (..., 4): the value and its gradient."""
        return self._sample(points, True).reshape(*points.shape[:-1], 4)

    def intervals(self, boxes: Floats) -> NDArray[np.float32]:
        """Shape (n, 2): lower and upper bounds over boxes (n, 2, 3)."""
        local = np.ascontiguousarray(boxes - self._center, np.float32)
        return self._core.bound_field(local, runtime.poll())

    def _sample(self, points: Floats, gradients: bool) -> NDArray[np.float32]:
        local = np.ascontiguousarray(points - self._center, np.float32)
        threads = runtime.thread_count(None)
        return self._core.sample_field(
            local, gradients, runtime.INSTRUCTION_SET, threads, runtime.poll()
        )

    def search_bounds(self, level: float) -> tuple[Floats | None, bool]:
        """Bounds on the region where the value may be below `level`, and whether it is finite.

        Boxes of every scale are subdivided until interval arithmetic rejects them. The search
        extends as far as the values fit in float32.
        """
        samples = self.values(_SEARCH_RADII[:, None, None] * _DIRECTIONS)
        magnitudes = np.nan_to_num(np.abs(samples)).max(axis=1)
        radius = _SEARCH_RADII[np.maximum.accumulate(magnitudes) < HUGE].max(initial=1)
        planes = radius / _SEARCH_DIVISORS
        planes = np.concatenate([-planes, [0], planes[::-1]])
        lows, highs = (
            np.stack(np.meshgrid(p, p, p), -1).reshape(-1, 3) for p in (planes[:-1], planes[1:])
        )
        bounds = self._subdivide(np.stack([lows, highs], axis=1), level, radius)
        is_finite = bounds is None or np.abs(bounds).max() < radius
        if bounds is not None and is_finite:  # tighten, with boxes of a uniform size
            bounds = self._subdivide(bounds[None], level, radius)
        if bounds is not None:
            bounds = np.where(np.abs(bounds) < _SEARCH_RADII[-1], bounds, np.sign(bounds) * HUGE)
        return bounds, bool(is_finite)

    def _subdivide(self, boxes: Floats, level: float, radius: float) -> Floats | None:
        """The union of the boxes that survive repeated subdivision; None if none do."""
        for _ in range(_MAX_SUBDIVISIONS):
            boxes = boxes[self.intervals(boxes)[:, 0] <= level]
            if not len(boxes):
                return None
            bounds = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
            half = (boxes[:, 1:] - boxes[:, :1]) / 2
            is_fine = (
                np.abs(bounds).max() < radius
                and half.max() < np.ptp(bounds, axis=0).max() / _FINE_RATIO
            )
            if len(CORNERS) * len(boxes) > (_MAX_FINE_BOXES if is_fine else _MAX_BOXES):
                break
            lows = boxes[:, :1] + half * CORNERS
            boxes = np.stack([lows, lows + half], axis=2).reshape(-1, 2, 3)
        return bounds
