"""Triangles with whatever a file gives at their vertices, and ways to cut and thicken them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..geometry.mesh import area_vectors
from ..geometry.solid import as_solid

Ints: TypeAlias = NDArray[np.int64]

# The corners of a triangle's quarters, as weights of its own.
_POINTS = np.array([(2, 0, 0), (0, 2, 0), (0, 0, 2), (1, 1, 0), (0, 1, 1), (1, 0, 1)]) / 2
_QUARTERS = np.array([(0, 3, 5), (3, 1, 4), (5, 4, 2), (3, 4, 5)])


class Geometry(NamedTuple):
    faces: Ints
    #: By vertex: "position", and any of "normal", "color", "alpha", "uv0", "uv1"...
    data: dict[str, Floats]

    @property
    def areas(self) -> Floats:
        areas: Floats = np.linalg.norm(area_vectors(self.data["position"], self.faces), axis=1)
        return areas

    def select(self, which: NDArray[np.bool_] | Ints | slice = slice(None)) -> Geometry:
        """Some of the faces, with just the vertices that they use."""
        used, faces = np.unique(self.faces[which], return_inverse=True)
        return Geometry(faces.reshape(-1, 3), {k: v[used] for k, v in self.data.items()})

    def quartered(self) -> Geometry:
        faces = 6 * np.arange(len(self.faces))[:, None, None] + _QUARTERS
        data = {k: (_POINTS @ v[self.faces]).reshape(-1, v.shape[1]) for k, v in self.data.items()}
        return Geometry(faces.reshape(-1, 3), data)

    def reversed(self) -> Geometry:
        data = {k: -v if k == "normal" else v for k, v in self.data.items()}
        return Geometry(self.faces[:, ::-1], data)


def joined(pieces: Sequence[Geometry]) -> Geometry:
    """The pieces must have the same kinds of data."""
    if len(pieces) == 1:
        return pieces[0]
    starts = np.cumsum([0, *(len(piece.data["position"]) for piece in pieces)])
    faces = [piece.faces + start for piece, start in zip(pieces, starts, strict=False)]
    data = {k: np.concatenate([piece.data[k] for piece in pieces]) for k in pieces[0].data}
    return Geometry(np.concatenate(faces), data)


def _places(geometry: Geometry) -> Ints:
    """The faces, with one index for all the vertices at a position."""
    _, place = np.unique(geometry.data["position"] + 0.0, axis=0, return_inverse=True)
    faces: Ints = place.ravel()[geometry.faces]
    return faces


def border(geometry: Geometry) -> Ints:
    """(n, 2): the edges that have a face on one side only, in that face's order."""
    places = _places(geometry)
    a, b = places, np.roll(places, -1, axis=1)
    has_area = (a != b).all(axis=1)
    keys = (np.minimum(a, b) << 32 | np.maximum(a, b))[has_area]
    _, first, count = np.unique(keys, return_index=True, return_counts=True)
    faces = geometry.faces[has_area]
    edges = np.stack([faces, np.roll(faces, -1, axis=1)], axis=2).reshape(-1, 2)
    single: Ints = edges[first[count == 1]]
    return single


def wall(geometry: Geometry, thickness: float) -> Geometry:
    """A closed solid just behind a surface, whether that is open or closed."""
    solid = as_solid(geometry.data["position"], geometry.faces.astype(np.int32))
    front = Geometry(solid.faces.astype(np.int64), {**geometry.data, "position": solid.vertices})
    # Some files give a sheet its second side by repeating its faces.
    _, distinct = np.unique(np.sort(_places(front), axis=1), axis=0, return_index=True)
    if len(distinct) < len(front.faces):
        return wall(front.select(np.sort(distinct)), thickness)
    back = front.reversed()
    back.data["position"] = solid.vertices - thickness * solid.outward
    a, b = border(front).T
    n = len(solid.vertices)
    faces, data = joined([front, back])
    rim = np.column_stack([b, a, a + n, b, a + n, b + n]).reshape(-1, 3)
    return Geometry(np.concatenate([faces, rim]), data)


def mean_chord(geometry: Geometry) -> float:
    """The mean length of a straight path through a solid, by Cauchy's formula 4 V / A."""
    points = geometry.data["position"] - geometry.data["position"].mean(axis=0)
    volume = (area_vectors(points, geometry.faces) * points[geometry.faces[:, 0]]).sum() / 3
    return float(4 * abs(volume) / geometry.areas.sum())
