"""The fields that have no operands. `_shapes.py` makes them, and says what they are."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats, Vector
from . import _splines
from ._boxes import ENDLESS, Extent, about_origin, bounded
from ._expression import Expression
from ._operation import Primitive, record
from ._tape import (
    Point,
    Term,
    cos,
    dot,
    from_box,
    from_corner,
    length,
    maximum,
    minimum,
    sampled,
    sin,
)


@record
class Sphere(Primitive):
    radius: float

    def value(self, p: Point) -> Term:
        return length(*p, less=self.radius)

    def bounds(self, level: float) -> Floats:
        return about_origin(self.radius + level)


@record
class RoundedBox(Primitive):
    """All within `radius` of a box, which may be flat or a line."""

    half: Vector
    radius: float

    def value(self, p: Point) -> Term:
        return from_box(p, self.half, self.radius)

    def bounds(self, level: float) -> Floats:
        return about_origin(np.add(self.half, self.radius + level))


@record
class Cylinder(Primitive):
    radius: float
    height: float

    def value(self, p: Point) -> Term:
        return from_box((length(*p[:2]), p[2]), (self.radius, self.height / 2))

    def bounds(self, level: float) -> Floats:
        return about_origin(np.add((self.radius, self.radius, self.height / 2), level))


@record
class Cone(Cylinder):
    def value(self, p: Point) -> Term:
        """Its section lies in a strip below its side, and in the quadrant within its base. The
        farther of those is as far as the cone is."""
        side = math.hypot(self.radius, self.height)
        across, up = self.radius / side, self.height / side
        radial, z = length(*p[:2]), p[2]
        middle = radial - self.radius / 2
        strip = from_corner(middle * up + z * across, abs(z * up - middle * across) - side / 2)
        return maximum(strip, from_corner(-z - self.height / 2, radial - self.radius))


@record
class Torus(Primitive):
    major: float
    minor: float

    def value(self, p: Point) -> Term:
        return length(length(*p[:2]) - self.major, p[2], less=self.minor)

    def bounds(self, level: float) -> Floats:
        return about_origin(np.add((self.major, self.major, 0), self.minor + level))


@record
class Plane(Primitive):
    normal: Vector

    def value(self, p: Point) -> Term:
        return dot(self.normal, p)

    def own_extent(self, level: float) -> Extent:
        box = about_origin(ENDLESS)
        if np.count_nonzero(self.normal) == 1:
            axis = int(np.flatnonzero(self.normal)[0])
            box[int(self.normal[axis] > 0), axis] = level * self.normal[axis]
        return Extent(box, None)


@record
class Gyroid(Primitive):
    period: float
    thickness: float

    def value(self, p: Point) -> Term:
        rate = math.tau / self.period
        x, y, z = (term * rate for term in p)
        wave = sin(x) * cos(y) + sin(y) * cos(z) + sin(z) * cos(x)
        return abs(wave / (1.5 * rate)) - self.thickness / 2  # 1.5 is its usual slope at zero

    def own_extent(self, level: float) -> Extent:
        return Extent(about_origin(ENDLESS), about_origin(self.period))


@record
class Menger(Primitive):
    half: float
    iterations: int

    def value(self, p: Point) -> Term:
        value, half = from_box(p, (self.half,) * 3), self.half
        x, y, z = map(abs, p)  # from the middle of the present cube
        for left in range(self.iterations - 1, -1, -1):
            half /= 3
            median = maximum(minimum(x, y), minimum(maximum(x, y), z))
            value = maximum(value, half - median)
            if left:
                x, y, z = (abs(abs(term - half) - half) for term in (x, y, z))
        return value

    def bounds(self, level: float) -> Floats:
        return about_origin(self.half + level)


def _raised(real: Term, imaginary: Term, power: int) -> tuple[Term, Term]:
    a, b = real, imaginary
    for bit in bin(power)[3:]:
        a, b = a * a - b * b, a * b * 2
        if bit == "1":
            a, b = a * real - b * imaginary, a * imaginary + b * real
    return a, b


@record
class Mandelbulb(Primitive):
    """The points whose orbits stay within the radius of no return. Its value is the most by which
    an orbit passes that, over how fast the orbit moves with the point: roughly a distance."""

    power: int
    iterations: int

    @property
    def _escape(self) -> float:
        return float(2 ** (1 / (self.power - 1)))

    def value(self, p: Point) -> Term:
        (x, y, z), one = p, p[0].tape.constant(1)
        radius, growth = length(*p), one
        value = radius - self._escape
        for _ in range(self.iterations):
            around = maximum(length(x, y), 1e-9)
            unit = one / around
            cosine, sine = _raised(x * unit, y * unit, self.power)
            # An orbit that has escaped must not overflow.
            height, across = _raised(minimum(maximum(z, -2), 2), minimum(around, 2), self.power)
            x, y, z = across * cosine + p[0], across * sine + p[1], height + p[2]
            pace = _raised(minimum(radius, self._escape), one * 0, self.power - 1)[0]
            growth, radius = pace * growth * self.power + 1, length(x, y, z)
            value = maximum(value, (minimum(radius, 3 * self._escape) - self._escape) / growth)
        return value

    def bounds(self, level: float) -> Floats:
        return about_origin(self._escape + level)


@record
class Grid(Primitive):
    values: NDArray[np.float32]
    half: Vector
    is_distance = False

    @cached_property
    def _spline(self) -> _splines.Spline:
        return _splines.through(self.values)

    def value(self, p: Point) -> Term:
        x, y, z = (
            minimum(maximum((term / half + 1) * ((count - 1) / 2), 0), count - 1)
            for term, half, count in zip(p, self.half, self.values.shape, strict=True)
        )
        box = from_box(p, self.half)
        return maximum(sampled(self._spline, (x, y, z)) + maximum(box, 0), box)

    def bounds(self, level: float) -> Floats:
        return about_origin(np.add(self.half, level))


@record
class Formula(Primitive):
    expression: Expression
    is_distance = False

    @property
    def size(self) -> int:
        return 1 + self.expression._size // 4

    def value(self, p: Point) -> Term:
        return self.expression._at(p)

    @cached_property
    def _extents(self) -> dict[float, Extent]:
        return {}

    def own_extent(self, level: float) -> Extent:
        if level not in self._extents:
            box, has_end = self.expression._probe.search_bounds(level)
            self._extents[level] = bounded(box) if has_end else Extent(box, None)
        return self._extents[level]
