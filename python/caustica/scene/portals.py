"""Portals: flat shapes that teleport rays by a similarity transform."""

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
from ..geometry.mesh import Triangles, area_vectors, normalize_rows
from ..geometry.shapes import Shape
from ..shading.materials import Diffuse

_UNIT_SQUARE = np.array([[-1.0, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
_HALF_TURN = np.array([-1.0, 1, -1])  # the diagonal of a rotation by 180° about the up axis
_MAX_SCALE_FACTOR = 1000  # between paired doors; an entrance's rounding error grows by as much
_TOLERANCE = 1e-5  # relative to a shape's size: for flatness, and for coinciding positions
_OUTLINE_TOLERANCE = 10 * _TOLERANCE  # relative, between the outlines of paired doors
_MIN_RELATIVE_AREA = 1e-12  # of the squared size; below it a mesh is degenerate
_MIN_CORNER_BEND = 1e-3  # of the sharpest corner's; below it a vertex lies on a straight edge
# Generic 2-D directions, as columns. Equal sorted projections on them mean equal sets of corners.
_PROJECTIONS = np.array([[1, 0.31, -0.77], [0.17, 1, 0.64]])


class PortalSurface(Diffuse):
    """The black material of a portal's surface, for rays that it does not teleport."""


class Outline(NamedTuple):
    """The boundary of a flat shape, in world space."""

    center: Floats
    axes: Floats  # rows (right, up, front normal)
    corners: Floats  # (n, 3); for a disk or an ellipse, of the circumscribed parallelogram
    is_round: bool

    @property
    def size(self) -> float:
        """The RMS distance of the corners from the centre, in metres."""
        return float(np.sqrt(((self.corners - self.center) ** 2).sum(axis=1).mean()))


def outline_of(name: str, shape: Shape) -> Outline:
    """Raises ValueError, naming the argument `name`, if the shape is not flat."""
    base, matrix = instance(name, shape, Shape)._placement()  # type: ignore[type-abstract]
    if isinstance(base, Triangles):
        (_, up, front), points = _axes_of(name, base), _corners_of(base)
    elif base in (_core.SHAPE_RECTANGLE, _core.SHAPE_DISK):
        points, (_, up, front) = _UNIT_SQUARE, np.eye(3)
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
    """The boundary vertices at which the boundary bends, independent of the triangulation."""
    points, ids = np.unique(mesh.vertices[mesh.faces].reshape(-1, 3), axis=0, return_inverse=True)
    starts, ends = ids.ravel(), np.roll(ids.reshape(-1, 3), -1, axis=1).ravel()
    is_boundary = ~np.isin(starts * len(points) + ends, ends * len(points) + starts)
    starts, ends = starts[is_boundary], ends[is_boundary]
    tangents = normalize_rows((points[ends] - points[starts]).astype(float))
    tangent_change = np.zeros(points.shape)
    np.add.at(tangent_change, starts, tangents)
    np.add.at(tangent_change, ends, -tangents)
    bend = np.linalg.norm(tangent_change, axis=1)
    corners: Floats = points[bend > _MIN_CORNER_BEND * bend.max()]
    return corners


def _axes_of(name: str, mesh: Triangles) -> Floats:
    areas = area_vectors(mesh.vertices, mesh.faces)
    total = np.linalg.norm(areas, axis=1).sum()
    if not len(areas) or total <= _MIN_RELATIVE_AREA * np.ptp(mesh.bounds, axis=0).max() ** 2:
        raise ValueError(f"{name} is a mesh with no area")
    front = areas.sum(axis=0) / total
    if (
        front @ front < 1 - _TOLERANCE
        or np.ptp(mesh.vertices[mesh.faces] @ front)
        > _TOLERANCE * np.ptp(mesh.bounds, axis=0).max()
    ):
        raise ValueError(f"{name} must be flat, with all its faces toward one side")
    return axes_facing(front, None)


@value_type
class Portal(Value):
    """A one-way window onto another part of the scene. `Portal.pair` makes two-way doors.

    A ray that hits `shape`, from either side, is translated by `offset` and keeps its direction.
    Light travels the other way, out of the window. Nothing is visible at the far end.

    Parameters
    ----------
    shape : Shape
        A `Rectangle`, a `Disk` or a flat `Mesh`.
    offset : (3,) array_like
        The translation, in metres. It must not be zero.
    name : str, optional
        For `Scene.object_id`.

    Attributes
    ----------
    exit : Shape or None
        For a door, the shape of the other door; its `offset` is then None.
    """

    shape: Shape
    offset: Vector | None
    exit: Shape | None
    name: str | None

    def __init__(self, shape: Shape, offset: ArrayLike, name: str | None = None) -> None:
        size, offset = outline_of("shape", shape).size, vector("offset", offset)
        if np.linalg.norm(offset) < _TOLERANCE * size:
            raise ValueError(f"offset must lead somewhere else, and {offset} does not")
        self._set(shape=shape, offset=offset, exit=None, name=_checked_name(name))

    @classmethod
    def pair(cls, a: Shape, b: Shape, name: str | None = None) -> tuple[Portal, Portal]:
        """Two linked doors: a ray that enters the front of one leaves the front of the other.

        It is rotated so that the doors' up axes agree, and scaled by the ratio of their sizes.
        The backs of the doors are black.

        Parameters
        ----------
        a, b : Shape
            Flat shapes with the same outline, within a factor of 1,000 in size. If the outline is
            not symmetric from left to right, one must be the mirror image of the other.
        name : str, optional
            Given to both.

        Returns
        -------
        (Portal, Portal)

        Raises
        ------
        ValueError
            If the outlines do not match, or the doors coincide.
        """
        _check_outlines_match(outline_of("a", a), outline_of("b", b))
        doors = cls.__new__(cls), cls.__new__(cls)
        for door, shape, other in zip(doors, (a, b), (b, a), strict=True):
            door._set(shape=shape, offset=None, exit=other, name=_checked_name(name))
        return doors

    @cached_property
    def _ends(self) -> tuple[Outline, Outline]:
        """The entrance and the exit. Rays that enter at the front leave along the exit's normal."""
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
    def _similarity(self) -> tuple[Floats, float]:
        """The rotation and the scale factor, about the centres of the entrance and the exit."""
        a, b = self._ends
        return b.axes.T * _HALF_TURN @ a.axes, b.size / a.size


def _checked_name(name: str | None) -> str | None:
    return None if name is None else instance("name", name, str)


def _check_outlines_match(a: Outline, b: Outline) -> None:
    if not 1 / _MAX_SCALE_FACTOR <= b.size / a.size <= _MAX_SCALE_FACTOR:
        raise ValueError(f"a and b may differ in size by a factor of {_MAX_SCALE_FACTOR} at most")
    if (
        np.linalg.norm(a.center - b.center) < _TOLERANCE * a.size
        and a.axes[2] @ b.axes[2] > 1 - _TOLERANCE
    ):
        raise ValueError("a and b are in the same place, and face the same way")
    first, second = ((o.corners - o.center) @ o.axes[:2].T / o.size for o in (a, b))
    first = first * _HALF_TURN[:2]
    if a.is_round and b.is_round:
        matches = np.allclose(first.T @ first, second.T @ second, atol=_OUTLINE_TOLERANCE)
    else:
        matches = (a.is_round, first.shape) == (b.is_round, second.shape) and np.allclose(
            np.sort(first @ _PROJECTIONS, axis=0),
            np.sort(second @ _PROJECTIONS, axis=0),
            atol=_OUTLINE_TOLERANCE,
        )
    if not matches:
        raise ValueError(
            "a and b must have the same outline, in the same proportions; "
            "if it is not symmetric from left to right, b must be the mirror image of a"
        )
