"""The operations on one field. `Field` has a method for each, which says what it does."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..base.values import Floats, Vector
from ..shading.materials import Material
from ._boxes import ENDLESS, Box, Extent, about_origin, bounded, farthest, moved
from ._expression import Expression
from ._node import Task, run
from ._operation import Modifier, Operands, record
from ._probe import Probe
from ._tape import Point, Tape, Term, angle, cos, dot, from_corner, length, maximum, minimum, sin


@record
class Moved(Modifier):
    """Values are scaled by the least stretch, so that they never overstate a distance."""

    matrix: Floats
    least_stretch: float

    def inner(self, p: Point) -> Point:
        inverse = np.linalg.inv(self.matrix[:, :3])
        inverse[np.abs(inverse) < 1e-15 * np.abs(inverse).max(axis=1, keepdims=True)] = 0
        offset = [term - shift for term, shift in zip(p, self.matrix[:, 3].tolist(), strict=True)]
        x, y, z = (dot(row, offset) for row in inverse.tolist())
        return x, y, z

    def outer(self, value: Term, p: Point) -> Term:
        return value * self.least_stretch

    def inner_level(self, level: float) -> float:
        return level / self.least_stretch

    def bounds(self, box: Floats, level: float) -> Box:
        return moved(box, self.matrix)


@record
class Painted(Modifier):
    material: Material

    def lowered(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        tape = p[0].tape
        since = tape.end
        value: Term = yield operands[0]._lowered(p, band)
        paint = tape.palette.get(self.material, 0)
        return tape.painted(value, paint, since) if paint else value


@record
class Rounded(Modifier):
    radius: float

    def outer(self, value: Term, p: Point) -> Term:
        return value - self.radius

    def inner_level(self, level: float) -> float:
        return level + max(self.radius, 0)


@record
class Shell(Rounded):
    def outer(self, value: Term, p: Point) -> Term:
        return abs(value) - self.radius


@record
class Elongated(Modifier):
    half: Vector

    def inner(self, p: Point) -> Point:
        x, y, z = (
            maximum(term - half, 0) + minimum(term + half, 0) if half else term
            for term, half in zip(p, self.half, strict=True)
        )
        return x, y, z

    def bounds(self, box: Floats, level: float) -> Box:
        return box + about_origin(self.half)


@record
class Mirrored(Modifier):
    axes: str

    def inner(self, p: Point) -> Point:
        x, y, z = (
            abs(term) if name in self.axes else term for name, term in zip("xyz", p, strict=True)
        )
        return x, y, z

    def bounds(self, box: Floats, level: float) -> Box:
        chosen = np.array([name in self.axes for name in "xyz"])
        return None if (box[1, chosen] < 0).any() else np.where(chosen, about_origin(box[1]), box)


@record
class Extruded(Modifier):
    half: float

    def inner(self, p: Point) -> Point:
        return p[0], p[1], p[2] * 0

    def outer(self, value: Term, p: Point) -> Term:
        return from_corner(value, abs(p[2]) - self.half)

    def bounds(self, box: Floats, level: float) -> Box:
        return np.where([True, True, False], box, about_origin(self.half + level))


@record
class Revolved(Modifier):
    radius: float

    def inner(self, p: Point) -> Point:
        return length(*p[:2], less=self.radius), p[2], p[2] * 0

    def bounds(self, box: Floats, level: float) -> Box:
        reach = max(self.radius + box[1, 0], 0)
        return np.array([[-reach, -reach, box[0, 1]], [reach, reach, box[1, 1]]])


@record
class Twisted(Modifier):
    rate: float  # radians a metre

    def inner(self, p: Point) -> Point:
        x, y, z = p
        c, s = cos(z * self.rate), sin(z * self.rate)
        return c * x + s * y, c * y - s * x, z

    def bounds(self, box: Floats, level: float) -> Box:
        return np.where([False, False, True], box, about_origin(math.hypot(*farthest(box)[:2])))


@record
class Bent(Modifier):
    rate: float  # radians a metre, toward +z

    def inner(self, p: Point) -> Point:
        """On the circle that x is bent into, scaled to radius 1. The height has no cancellation."""
        x, z = p[0] * self.rate, p[2] * self.rate
        height = (2 * z - x * x - z * z) / (length(x, 1 - z) + 1)
        return angle(1 - z, x) / self.rate, p[1], height / self.rate

    def bounds(self, box: Floats, level: float) -> Box:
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
        return self.height._size // 4

    @cached_property
    def _most(self) -> float:
        return max(self.height._range()[1], 0)

    def outer(self, value: Term, p: Point) -> Term:
        return value - self.height._at(p)

    def inner_level(self, level: float) -> float:
        return min(level + self._most, ENDLESS)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        if self._most < math.inf:
            return (yield from super().extent(level, operands))
        plain: Extent = yield operands[0]._extent(level)
        tape = Tape({})
        tape.finish(run(self.lowered(tape.point((0, 0, 0)), level, operands)))
        box, has_end = Probe(tape).search_bounds(level)
        return bounded(box) if has_end else Extent(box, plain.core)
