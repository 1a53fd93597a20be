"""Which faces of a mesh are neighbours, once its seams are welded.

Coordinates come first here: points are (3, n), scaled to a mesh of size 1, and the corners of
faces are (3, m). Half-edge k * m + f runs from corner k of face f to the next corner.
"""

from __future__ import annotations

import numpy as np

from caustica.base.values import Floats
from caustica.geometry.solid.grouping import Flags, Ints, chunks, couples, group

# Copies of a vertex that are this close in every coordinate are welded. It covers float32
# rounding and text with six decimals.
TOLERANCE = 1e-6


class Surface:
    """The distinct faces of a mesh that have three distinct corners, and how they join."""

    def __init__(self, corners: Ints, vertex_count: int, seam: Flags | None = None) -> None:
        """Repeats are looked for among the faces whose vertices are all on a `seam`."""
        a, b, c = corners
        distinct = (a != b) & (b != c) & (c != a)
        #: The faces of the mesh that have three distinct corners.
        self.members = np.flatnonzero(distinct)
        original = np.arange(len(a))
        if seam is not None:
            suspects = np.flatnonzero(distinct & seam[a] & seam[b] & seam[c])
            a, b, c = np.sort(corners.take(suspects, axis=1), axis=0)
            label, first = group(group(a * vertex_count + b)[0] * vertex_count + c)
            original[suspects] = suspects[first][label]
            distinct[suspects] = original[suspects] == suspects
        #: The face of the mesh that each face here is, and the face here that each member is.
        self.sources = self.members if seam is None else np.flatnonzero(distinct)
        self.count = len(self.sources)
        repeats = self.count < len(self.members)
        self.face_of = (np.cumsum(distinct) - 1)[original[self.members]] if repeats else None
        self.vertex_count = vertex_count
        self.corners = corners if distinct.all() else corners.take(self.sources, axis=1)
        self.tail = self.corners.ravel()
        self.head = np.roll(self.tail, -self.count)
        self.rising: Flags = self.tail < self.head
        self.edge: Ints = np.minimum(self.tail, self.head) * vertex_count
        self.edge += np.maximum(self.tail, self.head)
        #: The two half-edges of each edge that has exactly two faces.
        self.twins = couples(self.edge)
        loose = np.ones(len(self.edge), dtype=bool)
        loose[self.twins[0]] = loose[self.twins[1]] = False
        #: The other half-edges: on borders, and where three or more faces meet.
        self.loose = np.flatnonzero(loose)

    def apex(self, half_edges: Ints) -> Ints:
        """The corner across from each half-edge."""
        return self.tail[half_edges - self.count]

    def seam_vertices(self) -> Flags:
        """Which vertices may have copies: those on an edge without two distinct faces."""
        one, other = self.twins
        seam = np.append(self.loose, one[self.apex(one) == self.apex(other)])
        flags = np.zeros(self.vertex_count, dtype=bool)
        flags[self.tail[seam]] = flags[self.head[seam]] = True
        return flags


def weld(points: Floats, corners: Ints) -> tuple[Ints, Surface]:
    """The vertex that stands for each vertex, and the surface made of those.

    Only vertices on seams are welded. A piece that is closed as given keeps its finest detail,
    and stays apart from the pieces that it touches.
    """
    count = points.shape[1]
    leader = np.arange(count)
    surface = Surface(corners, count)
    on_seam = surface.seam_vertices()
    seam = np.flatnonzero(on_seam)
    if not len(seam):
        return leader, surface
    # A cluster a quarter of a cell wide straddles at most one of these grids along each axis,
    # so it lies within a single cell of at least one of the four.
    left, slot = seam, np.arange(len(seam))
    for shift in (0.1, 0.35, 0.6, 0.85):
        x, y, z = (((p[left] + 1) / (4 * TOLERANCE) + shift).astype(np.int64) for p in points)
        cell, first = group(x << 40 | y << 20 | z)
        left, slot = left[first], cell[slot]
    leader[seam] = left[slot]
    return leader, Surface(leader[corners], count, on_seam)


def cross(a: Floats, b: Floats) -> Floats:
    result = np.empty(np.broadcast_shapes(a.shape, b.shape))
    for k in range(3):
        np.multiply(a[k - 2], b[k - 1], out=result[k])
        result[k] -= a[k - 1] * b[k - 2]
    return result


def dot(a: Floats, b: Floats) -> Floats:
    result: Floats = np.einsum("ij,ij->j", a, b)
    return result


class Triangles:
    """The measurements of faces."""

    def __init__(self, points: Floats, corners: Ints) -> None:
        count = corners.shape[1]
        #: The first corner of each face.
        self.anchor = points.take(corners[0], axis=1)
        #: Of unit length, or zero if the face is no wider than the rounding of its corners.
        self.normal, self.area = np.empty((3, count)), np.empty(count)
        for part in chunks(count):
            u, v = (points.take(c, axis=1) - self.anchor[:, part] for c in corners[1:, part])
            normal = cross(u, v)
            twice_area = np.sqrt(dot(normal, normal))
            wide = twice_area > TOLERANCE / 4 * np.sqrt(np.maximum(dot(u, u), dot(v, v)))
            self.normal[:, part] = normal / np.where(wide, twice_area, np.inf)
            self.area[part] = twice_area / 2
