"""Exact shapes, and how any shape is moved."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base.values import (
    MAX_LENGTH,
    MIN_LENGTH,
    Floats,
    Value,
    Vector,
    axes_facing,
    cross,
    direction,
    finite_array,
    flag,
    length,
    lengths,
    number,
    unit,
    value_type,
    vector,
)


class Shape(Value, ABC):
    """A surface in space. The methods return a new shape, turned and scaled about the origin."""

    _points: ClassVar[tuple[str, ...]] = ()  # the fields that a translation moves

    def translate(self, v: ArrayLike) -> Shape:
        offset = vector("v", v)
        if not self._points:
            return self._moved(affine(np.eye(3), offset))
        moved = copy.copy(self)
        moved._set(**{p: vector(p, np.add(getattr(self, p), offset)) for p in self._points})
        return moved

    def rotate(self, axis: ArrayLike, angle_deg: float) -> Shape:
        """Anticlockwise, seen from the tip of `axis`."""
        x, y, z = unit(direction("axis", axis))
        angle = math.radians(number("angle_deg", angle_deg) % 360)
        cos, sin = round(math.cos(angle), 15), round(math.sin(angle), 15)  # right angles are exact
        turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return self._moved(affine(np.eye(3) + sin * turn + (1 - cos) * turn @ turn))

    def scale(self, s: ArrayLike) -> Shape:
        """By one factor, or one for each axis. A negative factor mirrors."""
        factors = finite_array("s", s)
        lengths("s", np.abs(factors), 3)
        return self._moved(affine(np.eye(3) * factors))

    def _moved(self, matrix: Floats) -> Shape:
        return Transformed(self, matrix)

    @abstractmethod
    def _placement(self) -> tuple[int | Value, Floats]:
        """A unit shape of the core, `Triangles` or `Faces`; and the affine that places it."""


def affine(linear: ArrayLike, offset: ArrayLike = (0, 0, 0)) -> Floats:
    """The 3 x 4 matrix of p -> linear @ p + offset."""
    matrix = np.empty((3, 4))
    matrix[:, :3], matrix[:, 3] = linear, offset
    return matrix


def compose(outer: Floats, inner: Floats) -> Floats:
    matrix = outer[:, :3] @ inner
    matrix[:, 3] += outer[:, 3]
    return matrix


def checked_affine(matrix: ArrayLike) -> Floats:
    result: Floats = finite_array("matrix", matrix)
    if result.shape != (3, 4):
        raise ValueError(f"matrix must be 3 x 4, not shape {result.shape}")
    stretch = np.linalg.svd(result[:, :3], compute_uv=False)
    if np.abs(result).max() > MAX_LENGTH or stretch[-1] < 0.999 * MIN_LENGTH:
        raise ValueError(
            f"in all, a shape can be scaled by {MIN_LENGTH:g} to {MAX_LENGTH:g} "
            f"and moved by {MAX_LENGTH:g}"
        )
    return result


@value_type
class Transformed(Shape):
    """`shape` under a 3 x 4 affine `matrix`; still exact."""

    shape: Shape
    matrix: Floats

    def __init__(self, shape: Shape, matrix: ArrayLike) -> None:
        self._set(shape=shape, matrix=checked_affine(matrix))

    def _moved(self, matrix: Floats) -> Shape:
        return Transformed(self.shape, compose(matrix, self.matrix))

    def _placement(self) -> tuple[int | Value, Floats]:
        base, inner = self.shape._placement()
        return base, compose(self.matrix, inner)


@value_type
class Sphere(Shape):
    center: Vector
    radius: float
    _points = ("center",)

    def __init__(self, center: ArrayLike, radius: float) -> None:
        self._set(center=vector("center", center), radius=length("radius", radius))

    def _placement(self) -> tuple[int, Floats]:
        return _core.SHAPE_SPHERE, affine(np.eye(3) * self.radius, self.center)


@value_type
class Box(Shape):
    """`size` is the full edge lengths along x, y and z, or one number for a cube."""

    center: Vector
    size: Vector
    _points = ("center",)

    def __init__(self, center: ArrayLike, size: ArrayLike) -> None:
        self._set(center=vector("center", center), size=lengths("size", size, 3))

    def _placement(self) -> tuple[int, Floats]:
        return _core.SHAPE_BOX, affine(np.eye(3) * self.size / 2, self.center)


@value_type
class Cylinder(Shape):
    start: Vector
    end: Vector
    radius: float
    caps: bool
    _points = ("start", "end")

    def __init__(self, start: ArrayLike, end: ArrayLike, radius: float, caps: bool = True) -> None:
        start, end = vector("start", start), vector("end", end)
        length("the distance from start to end", math.dist(start, end))
        self._set(start=start, end=end, radius=length("radius", radius), caps=flag("caps", caps))

    def _placement(self) -> tuple[int, Floats]:
        half = np.subtract(self.end, self.start) / 2
        linear = axes_facing(half, None).T * self.radius
        linear[:, 2] = half
        kind = _core.SHAPE_CYLINDER if self.caps else _core.SHAPE_TUBE
        return kind, affine(linear, self.start + half)


def facing(normal: ArrayLike, up: ArrayLike | None) -> dict[str, Vector | None]:
    normal = direction("normal", normal)
    if up is None:
        return {"normal": normal, "up": None}
    up = direction("up", up)
    if np.abs(cross(unit(up), unit(normal))).max() < 1e-9:
        raise ValueError(f"up must not be parallel to normal, as {up} is")
    return {"normal": normal, "up": up}


@value_type
class Rectangle(Shape):
    """`size` is (width, height). `up` defaults to +z, or to +y where the normal is along z."""

    center: Vector
    size: tuple[float, float]
    normal: Vector
    up: Vector | None
    _points = ("center",)

    def __init__(
        self,
        center: ArrayLike,
        size: ArrayLike,
        normal: ArrayLike = (0, 0, 1),
        up: ArrayLike | None = None,
    ) -> None:
        center, size = vector("center", center), lengths("size", size, 2)
        self._set(center=center, size=size, **facing(normal, up))

    def _placement(self) -> tuple[int, Floats]:
        linear = axes_facing(self.normal, self.up).T * (*self.size, min(self.size)) / 2
        return _core.SHAPE_RECTANGLE, affine(linear, self.center)


@value_type
class Disk(Shape):
    """`up` only turns its texture."""

    center: Vector
    radius: float
    normal: Vector
    up: Vector | None
    _points = ("center",)

    def __init__(
        self,
        center: ArrayLike,
        radius: float,
        normal: ArrayLike = (0, 0, 1),
        up: ArrayLike | None = None,
    ) -> None:
        center, radius = vector("center", center), length("radius", radius)
        self._set(center=center, radius=radius, **facing(normal, up))

    def _placement(self) -> tuple[int, Floats]:
        linear = axes_facing(self.normal, self.up).T * self.radius
        return _core.SHAPE_DISK, affine(linear, self.center)
