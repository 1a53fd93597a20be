"""The leaves of a field. Their constructors in `_shapes.py` document them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats, Vector
from . import _splines
from ._boxes import HUGE, Extent, bounded, centered_box
from ._expression import TERMS_PER_PART, Expression
from ._operation import Primitive, record
from ._tape import (
    Point,
    Term,
    cos,
    distance_to_box,
    distance_to_quadrant,
    dot,
    length,
    maximum,
    minimum,
    sample_spline,
    sin,
)

# The gyroid function's typical gradient on its zero set, which converts it to a rough distance.
_GYROID_SLOPE = 1.5

# Clamps that keep the Mandelbulb's iteration finite, on its axis and after an orbit escapes.
_BULB_MIN_AXIS_DISTANCE = 1e-9  # avoids 0 / 0 in the azimuth
_BULB_MAX_COORDINATE = 2  # the greatest escape radius, that of power 2
_BULB_MAX_ESCAPE_RADII = 3


@record
class Sphere(Primitive):
    radius: float

    def value(self, p: Point) -> Term:
        return length(*p, minus=self.radius)

    def bounds(self, level: float) -> Floats:
        return centered_box(self.radius + level)


@record
class RoundedBox(Primitive):
    """The points within `radius` of a box, which may degenerate to a rectangle or a segment."""

    half: Vector
    radius: float

    def value(self, p: Point) -> Term:
        return distance_to_box(p, self.half, self.radius)

    def bounds(self, level: float) -> Floats:
        return centered_box(np.add(self.half, self.radius + level))


@record
class Cylinder(Primitive):
    radius: float
    height: float

    def value(self, p: Point) -> Term:
        return distance_to_box((length(*p[:2]), p[2]), (self.radius, self.height / 2))

    def bounds(self, level: float) -> Floats:
        return centered_box(np.add((self.radius, self.radius, self.height / 2), level))


@record
class Cone(Cylinder):
    def value(self, p: Point) -> Term:
        """In the (radial, z) plane, the section lies within a half-strip behind the slant side, and
        within the quadrant at the base's rim. Its distance is the greater of those two."""
        slant = math.hypot(self.radius, self.height)
        sine, cosine = self.radius / slant, self.height / slant
        radial, z = length(*p[:2]), p[2]
        middle = radial - self.radius / 2
        strip = distance_to_quadrant(
            middle * cosine + z * sine, abs(z * cosine - middle * sine) - slant / 2
        )
        return maximum(strip, distance_to_quadrant(-z - self.height / 2, radial - self.radius))


@record
class Torus(Primitive):
    major: float
    minor: float

    def value(self, p: Point) -> Term:
        return length(length(*p[:2]) - self.major, p[2], minus=self.minor)

    def bounds(self, level: float) -> Floats:
        return centered_box(np.add((self.major, self.major, 0), self.minor + level))


@record
class Plane(Primitive):
    normal: Vector

    def value(self, p: Point) -> Term:
        return dot(self.normal, p)

    def own_extent(self, level: float) -> Extent:
        box = centered_box(HUGE)
        if np.count_nonzero(self.normal) == 1:
            axis = int(np.flatnonzero(self.normal)[0])
            box[int(self.normal[axis] > 0), axis] = level * self.normal[axis]
        return Extent(box, None)


@record
class Gyroid(Primitive):
    period: float
    thickness: float

    def value(self, p: Point) -> Term:
        k = math.tau / self.period
        x, y, z = (term * k for term in p)
        level = sin(x) * cos(y) + sin(y) * cos(z) + sin(z) * cos(x)
        return abs(level / (_GYROID_SLOPE * k)) - self.thickness / 2

    def own_extent(self, level: float) -> Extent:
        return Extent(centered_box(HUGE), centered_box(self.period))


@record
class Menger(Primitive):
    half: float
    iterations: int

    def value(self, p: Point) -> Term:
        value, half = distance_to_box(p, (self.half,) * 3), self.half
        x, y, z = map(abs, p)  # folded about the centre of the current cube
        for remaining in range(self.iterations - 1, -1, -1):
            half /= 3
            median = maximum(minimum(x, y), minimum(maximum(x, y), z))
            value = maximum(value, half - median)
            if remaining:
                x, y, z = (abs(abs(term - half) - half) for term in (x, y, z))
        return value

    def bounds(self, level: float) -> Floats:
        return centered_box(self.half + level)


def _complex_power(real: Term, imaginary: Term, power: int) -> tuple[Term, Term]:
    """By repeated squaring, for a power of at least 1."""
    a, b = real, imaginary
    for bit in bin(power)[3:]:
        a, b = a * a - b * b, a * b * 2
        if bit == "1":
            a, b = a * real - b * imaginary, a * imaginary + b * real
    return a, b


@record
class Mandelbulb(Primitive):
    """The points whose orbits stay within the escape radius.

    The value is a distance estimate: the maximum, over the iterations, of the orbit's distance
    beyond that radius divided by its running derivative.
    """

    power: int
    iterations: int

    @property
    def _escape_radius(self) -> float:
        return float(2 ** (1 / (self.power - 1)))

    def value(self, p: Point) -> Term:
        (x, y, z), one, escape = p, p[0].tape.constant(1), self._escape_radius
        radius, derivative = length(*p), one
        value = radius - escape
        for _ in range(self.iterations):
            rho = maximum(length(x, y), _BULB_MIN_AXIS_DISTANCE)
            inverse_rho = one / rho
            cosine, sine = _complex_power(x * inverse_rho, y * inverse_rho, self.power)
            z = minimum(maximum(z, -_BULB_MAX_COORDINATE), _BULB_MAX_COORDINATE)
            z, rho = _complex_power(z, minimum(rho, _BULB_MAX_COORDINATE), self.power)
            x, y, z = rho * cosine + p[0], rho * sine + p[1], z + p[2]
            factor, _ = _complex_power(minimum(radius, escape), one * 0, self.power - 1)
            derivative, radius = factor * derivative * self.power + 1, length(x, y, z)
            excess = minimum(radius, _BULB_MAX_ESCAPE_RADII * escape) - escape
            value = maximum(value, excess / derivative)
        return value

    def bounds(self, level: float) -> Floats:
        return centered_box(self._escape_radius + level)


@record
class Grid(Primitive):
    values: NDArray[np.float32]
    half: Vector
    is_distance = False

    @cached_property
    def _spline(self) -> _splines.Spline:
        return _splines.interpolate(self.values)

    def value(self, p: Point) -> Term:
        x, y, z = (
            minimum(maximum((term / half + 1) * ((count - 1) / 2), 0), count - 1)
            for term, half, count in zip(p, self.half, self.values.shape, strict=True)
        )
        box = distance_to_box(p, self.half)
        return maximum(sample_spline(self._spline, (x, y, z)) + maximum(box, 0), box)

    def bounds(self, level: float) -> Floats:
        return centered_box(np.add(self.half, level))


@record
class Formula(Primitive):
    expression: Expression
    is_distance = False

    @property
    def size(self) -> int:
        return 1 + self.expression._size // TERMS_PER_PART

    def value(self, p: Point) -> Term:
        return self.expression._lower(p)

    @cached_property
    def _extent_cache(self) -> dict[float, Extent]:
        return {}

    def own_extent(self, level: float) -> Extent:
        if level not in self._extent_cache:
            box, is_finite = self.expression._evaluator.search_bounds(level)
            self._extent_cache[level] = bounded(box) if is_finite else Extent(box, None)
        return self._extent_cache[level]
