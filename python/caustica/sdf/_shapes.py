"""The public constructors of primitives. Each is centred on the origin, with its axis along z."""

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
from ._boxes import MAX_FINITE
from ._expression import Expression, as_expression
from ._field import Field

_MAX_SAMPLES = 1 << 28  # of a grid: with its padding, the core still indexes it in int32
_MAX_MENGER_ITERATIONS = 10  # the holes, 3^-10 of the size, are then near the hit tolerance
_MAX_BULB_POWER, _MAX_BULB_ITERATIONS = 16, 12  # each lengthens the tape and loosens its bounds


def _half_sides(size: ArrayLike, inset: float = 0) -> Vector:
    x, y, z = (side / 2 - inset for side in lengths("size", size, 3))
    return x, y, z


def sphere(radius: float) -> Field:
    """A sphere about the origin.

    Parameters
    ----------
    radius : float
        In metres.

    Returns
    -------
    Field
        An exact signed distance.
    """
    return Field(_primitives.Sphere(length("radius", radius)))


def box(size: ArrayLike) -> Field:
    """An axis-aligned box about the origin.

    Parameters
    ----------
    size : float or array_like, shape (3,)
        The full edge lengths in metres. One number gives a cube.

    Returns
    -------
    Field
        An exact signed distance.
    """
    return Field(_primitives.RoundedBox(_half_sides(size), 0.0))


def rounded_box(size: ArrayLike, radius: float) -> Field:
    """A box with rounded edges, of the same overall size as ``box(size)``.

    Parameters
    ----------
    size : float or array_like, shape (3,)
        The full edge lengths in metres. One number gives a cube.
    radius : float
        Of the edges, in metres: at most half the shortest side.

    Returns
    -------
    Field
        An exact signed distance.
    """
    radius = number("radius", radius, 0, min(_half_sides(size)))
    return Field(_primitives.RoundedBox(_half_sides(size, radius), radius))


def cylinder(radius: float, height: float) -> Field:
    """A capped cylinder about the origin, along z.

    Parameters
    ----------
    radius, height : float
        In metres.

    Returns
    -------
    Field
        An exact signed distance.
    """
    return Field(_primitives.Cylinder(length("radius", radius), length("height", height)))


def capsule(radius: float, height: float) -> Field:
    """A cylinder with hemispherical ends, about the origin and along z.

    Parameters
    ----------
    radius : float
        In metres.
    height : float
        The distance between the centres of the two ends, in metres.

    Returns
    -------
    Field
        An exact signed distance.
    """
    half = number("height", height, 0, MAX_LENGTH) / 2
    return Field(_primitives.RoundedBox((0.0, 0.0, half), length("radius", radius)))


def cone(radius: float, height: float) -> Field:
    """A cone along z, with its base at ``-height / 2`` and its apex at ``height / 2``.

    Parameters
    ----------
    radius : float
        Of the base, in metres.
    height : float
        In metres.

    Returns
    -------
    Field
        An exact signed distance.
    """
    return Field(_primitives.Cone(length("radius", radius), length("height", height)))


def torus(major: float, minor: float) -> Field:
    """A torus about the z axis.

    Parameters
    ----------
    major : float
        The radius of its centre line, in metres.
    minor : float
        The radius of its tube, in metres.

    Returns
    -------
    Field
        An exact signed distance.
    """
    return Field(_primitives.Torus(length("major", major), length("minor", minor)))


def ellipsoid(radii: ArrayLike) -> Field:
    """An axis-aligned ellipsoid about the origin.

    Parameters
    ----------
    radii : float or array_like, shape (3,)
        The semi-axes along x, y and z, in metres.

    Returns
    -------
    Field
        A scaled sphere, whose value is a lower bound on the distance.
    """
    return sphere(1).scale(lengths("radii", radii, 3))


def plane(normal: ArrayLike = (0, 0, 1)) -> Field:
    """The infinite half-space behind a plane through the origin.

    Parameters
    ----------
    normal : array_like, shape (3,), default (0, 0, 1)
        Points out of the solid. It need not have unit length.

    Returns
    -------
    Field
        An exact signed distance.
    """
    x, y, z = unit(direction("normal", normal)).tolist()
    return Field(_primitives.Plane((x, y, z)))


def gyroid(period: float, thickness: float) -> Field:
    """An infinite, triply periodic shell about Schoen's gyroid.

    Parameters
    ----------
    period : float
        Along each axis, in metres.
    thickness : float
        In metres. It varies by a sixth over the surface.

    Returns
    -------
    Field
    """
    return Field(_primitives.Gyroid(length("period", period), length("thickness", thickness)))


def menger(size: float, iterations: int = 3) -> Field:
    """A Menger sponge about the origin.

    Parameters
    ----------
    size : float
        The edge length of its cube, in metres.
    iterations : int, default 3
        The levels of holes, from 0 to 10.

    Returns
    -------
    Field
    """
    return Field(
        _primitives.Menger(
            length("size", size) / 2, integer("iterations", iterations, 0, _MAX_MENGER_ITERATIONS)
        )
    )


def mandelbulb(power: int = 8, iterations: int = 4) -> Field:
    """White and Nylander's Mandelbulb fractal, about 1.1 m in radius at power 8.

    Parameters
    ----------
    power : int, default 8
        From 2 to 16.
    iterations : int, default 4
        From 1 to 12. More give finer detail, and are slower.

    Returns
    -------
    Field
    """
    return Field(
        _primitives.Mandelbulb(
            integer("power", power, 2, _MAX_BULB_POWER),
            integer("iterations", iterations, 1, _MAX_BULB_ITERATIONS),
        )
    )


def grid(values: ArrayLike, size: ArrayLike) -> Field:
    """A field interpolated from samples by a tricubic spline, smoothed where it would ring.

    Parameters
    ----------
    values : array_like, shape (nx, ny, nz)
        Negative inside and positive outside; they need not be distances. The axes run along x, y
        and z, from corner to corner of ``box(size)``. For a mask, pass ``0.5 - (mask > 0)``.
    size : float or array_like, shape (3,)
        The full edge lengths in metres. One number gives a cube.

    Returns
    -------
    Field
        Clipped to the box.

    Raises
    ------
    ValueError
        If the values are Boolean or unsigned, or are zero throughout a cell.
    """
    array = real_array("values", values)
    if array.ndim != 3 or min(array.shape) < 2 or array.size > _MAX_SAMPLES:
        raise ValueError(
            f"values must be 3-D, with at least 2 along each axis "
            f"and at most {_MAX_SAMPLES:,} in all, not shape {array.shape}"
        )
    is_zero = array == 0  # reduced to the cells whose eight corners are all zero
    for _ in range(3):
        is_zero = np.moveaxis(is_zero[1:] & is_zero[:-1], 0, -1)
    if array.dtype.kind in "bu" or is_zero.any():
        raise ValueError(
            "values must be negative inside and positive outside, with no region of zeros; "
            "for a mask or a density, pass 0.5 - (mask > 0) or level - density"
        )
    samples = finite_array("values", array, np.float32)
    if np.abs(samples).max() > MAX_FINITE:
        raise ValueError(f"values must be within {MAX_FINITE:g} of zero")
    return Field(_primitives.Grid(samples, _half_sides(size)))


def formula(expression: Expression) -> Field:
    """The region where a formula is negative. Its bounds are found by interval arithmetic.

    Parameters
    ----------
    expression : Expression
        In `sdf.x`, `sdf.y` and `sdf.z`. It need not be a distance, or even continuous.

    Returns
    -------
    Field
    """
    return Field(_primitives.Formula(as_expression("expression", expression)))
