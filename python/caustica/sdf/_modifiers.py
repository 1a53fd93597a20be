"""The operations on one field. The methods of `Field` document them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..base.values import Floats, Vector
from ..shading.materials import Material
from ._boxes import HUGE, Box, Extent, bounded, centered_box, max_abs_corner, transform_box
from ._expression import TERMS_PER_PART, Expression
from ._node import Task, run
from ._operation import Modifier, Operands, record
from ._tape import (
    Point,
    Tape,
    Term,
    angle,
    cos,
    distance_to_quadrant,
    dot,
    length,
    maximum,
    minimum,
    sin,
)
from ._tape_evaluator import TapeEvaluator

# Entries of an inverse matrix below this fraction of their row are float64 rounding error. Zeroing
# them keeps the terms of an axis-aligned transform in one register each.
_ROUNDING = 1e-15


@record
class Moved(Modifier):
    """An affine transform. Values are multiplied by `least_stretch`, its smallest singular value,
    so that they never overestimate a distance."""

    matrix: Floats
    least_stretch: float

    def map_point(self, p: Point) -> Point:
        inverse = np.linalg.inv(self.matrix[:, :3])
        inverse[np.abs(inverse) < _ROUNDING * np.abs(inverse).max(axis=1, keepdims=True)] = 0
        offset = [term - shift for term, shift in zip(p, self.matrix[:, 3].tolist(), strict=True)]
        x, y, z = (dot(row, offset) for row in inverse.tolist())
        return x, y, z

    def map_value(self, value: Term, p: Point) -> Term:
        return value * self.least_stretch

    def operand_level(self, level: float) -> float:
        return level / self.least_stretch

    def bounds(self, box: Floats, level: float) -> Box:
        return transform_box(box, self.matrix)


@record
class Painted(Modifier):
    material: Material

    @property
    def paint(self) -> Material:
        return self.material

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        tape = p[0].tape
        start = tape.next_register
        value: Term = yield operands[0]._lower(p, band)
        paint = tape.palette.get(self.material, 0)
        return tape.paint(value, paint, start) if paint else value


@record
class Rounded(Modifier):
    radius: float

    def map_value(self, value: Term, p: Point) -> Term:
        return value - self.radius

    def operand_level(self, level: float) -> float:
        return level + max(self.radius, 0)


@record
class Shell(Rounded):
    def map_value(self, value: Term, p: Point) -> Term:
        return abs(value) - self.radius


@record
class Elongated(Modifier):
    half: Vector

    def map_point(self, p: Point) -> Point:
        x, y, z = (
            maximum(term - half, 0) + minimum(term + half, 0) if half else term
            for term, half in zip(p, self.half, strict=True)
        )
        return x, y, z

    def bounds(self, box: Floats, level: float) -> Box:
        return box + centered_box(self.half)


@record
class Mirrored(Modifier):
    axes: str

    def map_point(self, p: Point) -> Point:
        x, y, z = (
            abs(term) if name in self.axes else term for name, term in zip("xyz", p, strict=True)
        )
        return x, y, z

    def bounds(self, box: Floats, level: float) -> Box:
        is_mirrored = np.array([name in self.axes for name in "xyz"])
        return (
            None
            if (box[1, is_mirrored] < 0).any()
            else np.where(is_mirrored, centered_box(box[1]), box)
        )


@record
class Extruded(Modifier):
    half: float

    def map_point(self, p: Point) -> Point:
        return p[0], p[1], p[2] * 0

    def map_value(self, value: Term, p: Point) -> Term:
        return distance_to_quadrant(value, abs(p[2]) - self.half)

    def bounds(self, box: Floats, level: float) -> Box:
        return np.where([True, True, False], box, centered_box(self.half + level))


@record
class Revolved(Modifier):
    radius: float

    def map_point(self, p: Point) -> Point:
        return length(*p[:2], minus=self.radius), p[2], p[2] * 0

    def bounds(self, box: Floats, level: float) -> Box:
        radius = max(self.radius + box[1, 0], 0)
        return np.array([[-radius, -radius, box[0, 1]], [radius, radius, box[1, 1]]])


@record
class Twisted(Modifier):
    rate: float  # radians per metre

    def map_point(self, p: Point) -> Point:
        x, y, z = p
        c, s = cos(z * self.rate), sin(z * self.rate)
        return c * x + s * y, c * y - s * x, z

    def bounds(self, box: Floats, level: float) -> Box:
        return np.where(
            [False, False, True], box, centered_box(math.hypot(*max_abs_corner(box)[:2]))
        )


@record
class Bent(Modifier):
    rate: float  # radians per metre, toward +z

    def map_point(self, p: Point) -> Point:
        """Polar coordinates about the centre of curvature, in units of the radius. The height,
        1 - r, is computed as (1 - r^2) / (1 + r) to avoid cancellation."""
        x, z = p[0] * self.rate, p[2] * self.rate
        height = (2 * z - x * x - z * z) / (length(x, 1 - z) + 1)
        return angle(1 - z, x) / self.rate, p[1], height / self.rate

    def bounds(self, box: Floats, level: float) -> Box:
        # The extremes of an arc are at its ends and at multiples of a right angle.
        first, last = np.clip(np.sort(box[:, 0] * self.rate), -np.pi, np.pi)
        angles = np.clip(np.arange(-2, 3) * np.pi / 2, first, last)
        radii = np.maximum(1 - box[:, 2:] * self.rate, 0)
        x, z = radii * np.sin(angles) / self.rate, (1 - radii * np.cos(angles)) / self.rate
        return np.array([[x.min(), box[0, 1], z.min()], [x.max(), box[1, 1], z.max()]])


@record
class Displaced(Modifier):
    height: Expression

    @property
    def size(self) -> int:
        return self.height._size // TERMS_PER_PART

    @cached_property
    def _max_height(self) -> float:
        return max(self.height._interval()[1], 0)

    def map_value(self, value: Term, p: Point) -> Term:
        return value - self.height._lower(p)

    def operand_level(self, level: float) -> float:
        return min(level + self._max_height, HUGE)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        if self._max_height < math.inf:
            return (yield from super().extent(level, operands))
        undisplaced: Extent = yield operands[0]._extent(level)
        tape = Tape({})
        tape.finish(run(self.lower(tape.point((0, 0, 0)), level, operands)))
        box, is_finite = TapeEvaluator(tape).search_bounds(level)
        return bounded(box) if is_finite else Extent(box, undisplaced.core)
