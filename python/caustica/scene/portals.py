"""Portals: flat shapes that join two places."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..base.values import (
    Floats,
    Value,
    Vector,
    axes_facing,
    cross,
    instance,
    unit,
    value_type,
    vector,
)
from ..geometry.mesh import Triangles, area_vectors, unit_rows
from ..geometry.shapes import Shape
from ..shading.materials import Diffuse

_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
_HALF_TURN = np.array([-1.0, 1, -1])
_MAX_ZOOM = 1000
_FIT = 1e-5  # of its size: how flat a shape must be, and how alike two doors


class Threshold(Diffuse):
    """What a portal is to a ray that it does not take."""


class Outline(NamedTuple):
    """axes: rows right, up and to the front.
    corners: of its outline; for a disk or an ellipse, those of the parallelogram about it.
    """

    center: Floats
    axes: Floats
    corners: Floats
    is_round: bool

    @property
    def size(self) -> float:
        return float(np.sqrt(((self.corners - self.center) ** 2).sum(axis=1).mean()))


def outline_of(name: str, shape: Shape) -> Outline:
    base, matrix = instance(name, shape, Shape)._placement()  # type: ignore[type-abstract]
    if isinstance(base, Triangles):
        (_, up, front), points = _axes_of(name, base), _corners_of(base)
    elif base in (_core.SHAPE_RECTANGLE, _core.SHAPE_DISK):
        points, (_, up, front) = _SQUARE, np.eye(3)
    else:
        raise ValueError(
            f"{name} must be flat: a Rectangle, a Disk or a flat Mesh, not a {type(shape).__name__}"
        )
    corners = points @ matrix[:, :3].T + matrix[:, 3]
    up, front = unit(matrix[:, :3] @ up), unit(front @ np.linalg.inv(matrix[:, :3]))
    return Outline(
        corners.mean(axis=0),
        np.array([cross(up, front), up, front]),
        corners,
        base == _core.SHAPE_DISK,
    )


def _corners_of(mesh: Triangles) -> Floats:
    """The vertices where its outline turns, however it is cut into triangles."""
    points, ids = np.unique(mesh.vertices[mesh.faces].reshape(-1, 3), axis=0, return_inverse=True)
    starts, ends = ids.ravel(), np.roll(ids.reshape(-1, 3), -1, axis=1).ravel()
    is_outer = ~np.isin(starts * len(points) + ends, ends * len(points) + starts)
    starts, ends = starts[is_outer], ends[is_outer]
    ways, turns = unit_rows((points[ends] - points[starts]).astype(float)), np.zeros(points.shape)
    np.add.at(turns, starts, ways)
    np.add.at(turns, ends, -ways)
    sizes = np.linalg.norm(turns, axis=1)
    corners: Floats = points[sizes > 1e-3 * sizes.max()]
    return corners


def _axes_of(name: str, mesh: Triangles) -> Floats:
    areas = area_vectors(mesh.vertices, mesh.faces)
    total = np.linalg.norm(areas, axis=1).sum()
    if not len(areas) or total <= 1e-12 * np.ptp(mesh.bounds, axis=0).max() ** 2:
        raise ValueError(f"{name} is a mesh with no area")
    front = areas.sum(axis=0) / total
    if (
        front @ front < 1 - _FIT
        or np.ptp(mesh.vertices[mesh.faces] @ front) > _FIT * np.ptp(mesh.bounds, axis=0).max()
    ):
        raise ValueError(f"{name} must be flat, with all its faces toward one side")
    return axes_facing(front, None)


@value_type
class Portal(Value):
    """A one-way window onto the place `offset` away: a ray that hits `shape`, from either side,
    goes on from there in the same direction. Light comes the other way, out of the window."""

    shape: Shape
    offset: Vector | None
    exit: Shape | None  # of a door
    name: str | None

    def __init__(self, shape: Shape, offset: ArrayLike, name: str | None = None) -> None:
        size, offset = outline_of("shape", shape).size, vector("offset", offset)
        if np.linalg.norm(offset) < _FIT * size:
            raise ValueError(f"offset must lead somewhere else, and {offset} does not")
        self._set(shape=shape, offset=offset, exit=None, name=_name(name))

    @classmethod
    def pair(cls, a: Shape, b: Shape, name: str | None = None) -> tuple[Portal, Portal]:
        """Two doors: what goes in at the front of one comes out at the front of the other, with
        their ups aligned. They must have the same outline, at any scale. Their backs are black."""
        _check_fit(outline_of("a", a), outline_of("b", b))
        doors = cls.__new__(cls), cls.__new__(cls)
        for door, shape, other in zip(doors, (a, b), (b, a), strict=True):
            door._set(shape=shape, offset=None, exit=other, name=_name(name))
        return doors

    @cached_property
    def _ends(self) -> tuple[Outline, Outline]:
        """The entrance, and the exit as it faces the rays that have gone in at the front."""
        entrance = outline_of("shape", self.shape)
        if self.exit is not None:
            return entrance, outline_of("exit", self.exit)
        shift = np.array(self.offset)
        return entrance, Outline(
            entrance.center + shift,
            entrance.axes * _HALF_TURN[:, None],
            entrance.corners + shift,
            entrance.is_round,
        )

    @cached_property
    def _leap(self) -> tuple[Floats, float]:
        """Its rotation and its zoom, about the centres of its ends."""
        a, b = self._ends
        return b.axes.T * _HALF_TURN @ a.axes, b.size / a.size


def _name(name: str | None) -> str | None:
    return None if name is None else instance("name", name, str)


def _check_fit(a: Outline, b: Outline) -> None:
    if not 1 / _MAX_ZOOM <= b.size / a.size <= _MAX_ZOOM:
        raise ValueError(f"a and b may differ in size by a factor of {_MAX_ZOOM} at most")
    if np.linalg.norm(a.center - b.center) < _FIT * a.size and a.axes[2] @ b.axes[2] > 1 - _FIT:
        raise ValueError("a and b are in the same place, and face the same way")
    first, second = ((o.corners - o.center) @ o.axes[:2].T / o.size for o in (a, b))
    first = first * _HALF_TURN[:2]
    if a.is_round and b.is_round:
        fits = np.allclose(first.T @ first, second.T @ second, atol=10 * _FIT)
    else:
        views = np.array([[1, 0.31, -0.77], [0.17, 1, 0.64]])
        fits = (a.is_round, first.shape) == (b.is_round, second.shape) and np.allclose(
            np.sort(first @ views, axis=0), np.sort(second @ views, axis=0), atol=10 * _FIT
        )
    if not fits:
        raise ValueError(
            "a and b must have the same outline, in the same proportions; "
            "if it is not symmetric from left to right, b must be the mirror image of a"
        )
