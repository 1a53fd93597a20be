"""The primitives. Each is centred on the origin, with its axis along z."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import (
    MAX_LENGTH,
    Vector,
    direction,
    finite_array,
    integer,
    length,
    lengths,
    number,
    real_array,
    unit,
)
from . import _primitives
from ._expression import Expression, as_expression
from ._field import Field

_MAX_SAMPLES = 1 << 28


def _half(size: ArrayLike, less: float = 0) -> Vector:
    x, y, z = (side / 2 - less for side in lengths("size", size, 3))
    return x, y, z


def sphere(radius: float) -> Field:
    return Field(_primitives.Sphere(length("radius", radius)))


def box(size: ArrayLike) -> Field:
    """`size` is the full edge lengths, or one number for a cube."""
    return Field(_primitives.RoundedBox(_half(size), 0.0))


def rounded_box(size: ArrayLike, radius: float) -> Field:
    """As large as `box(size)`, with its edges rounded to `radius`."""
    radius = number("radius", radius, 0, min(_half(size)))
    return Field(_primitives.RoundedBox(_half(size, radius), radius))


def cylinder(radius: float, height: float) -> Field:
    return Field(_primitives.Cylinder(length("radius", radius), length("height", height)))


def capsule(radius: float, height: float) -> Field:
    """`height` is between the centres of its two ends."""
    half = number("height", height, 0, MAX_LENGTH) / 2
    return Field(_primitives.RoundedBox((0.0, 0.0, half), length("radius", radius)))


def cone(radius: float, height: float) -> Field:
    """With its base at -height / 2, and its point on top."""
    return Field(_primitives.Cone(length("radius", radius), length("height", height)))


def torus(major: float, minor: float) -> Field:
    """A tube of radius `minor` about a circle of radius `major`."""
    return Field(_primitives.Torus(length("major", major), length("minor", minor)))


def ellipsoid(radii: ArrayLike) -> Field:
    return sphere(1).scale(lengths("radii", radii, 3))


def plane(normal: ArrayLike = (0, 0, 1)) -> Field:
    """All that lies behind a plane through the origin."""
    x, y, z = unit(direction("normal", normal)).tolist()
    return Field(_primitives.Plane((x, y, z)))


def gyroid(period: float, thickness: float) -> Field:
    """An endless sheet about Schoen's surface. Its thickness varies by a sixth."""
    return Field(_primitives.Gyroid(length("period", period), length("thickness", thickness)))


def menger(size: float, iterations: int = 3) -> Field:
    """Menger's sponge, in a cube with edges of `size`."""
    return Field(
        _primitives.Menger(length("size", size) / 2, integer("iterations", iterations, 0, 10))
    )


def mandelbulb(power: int = 8, iterations: int = 4) -> Field:
    """White and Nylander's fractal, about 1.1 m in radius at the power of 8."""
    return Field(
        _primitives.Mandelbulb(
            integer("power", power, 2, 16), integer("iterations", iterations, 1, 12)
        )
    )


def grid(values: ArrayLike, size: ArrayLike) -> Field:
    """A smooth field through `values[i, j, k]`, which run along x, y and z from corner to corner of
    `box(size)`. They are negative inside, and need not be distances."""
    array = real_array("values", values)
    if array.ndim != 3 or min(array.shape) < 2 or array.size > _MAX_SAMPLES:
        raise ValueError(
            f"values must be 3-D, with at least 2 along each axis "
            f"and at most {_MAX_SAMPLES:,} in all, not shape {array.shape}"
        )
    is_level = array == 0
    for _ in range(3):
        is_level = np.moveaxis(is_level[1:] & is_level[:-1], 0, -1)
    if array.dtype.kind in "bu" or is_level.any():
        raise ValueError(
            "values must be negative inside and positive outside, with no region of zeros; "
            "for a mask or a density, pass 0.5 - (mask > 0) or level - density"
        )
    samples = finite_array("values", array, np.float32)
    if np.abs(samples).max() > 1e15:
        raise ValueError("values must be within 1e+15 of zero")
    return Field(_primitives.Grid(samples, _half(size)))


def formula(expression: Expression) -> Field:
    """Where a formula in `sdf.x`, `sdf.y` and `sdf.z` is negative. It need not be a distance."""
    return Field(_primitives.Formula(as_expression("expression", expression)))
