"""A triangle mesh read as the boundary of a solid, however it was wound or split at seams."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry.solid.grouping import Flags, Ints, chunks, group
from caustica.geometry.solid.nesting import cavities
from caustica.geometry.solid.surface import Surface, Triangles, cross, dot, weld
from caustica.geometry.solid.winding import wind

# The longest `outward`, which a wedge of 29 degrees reaches.
MAX_OUTWARD = 4.0
# Keeps a vertex from sliding along a surface whose normals hardly differ.
DAMPING = 0.01


class Solid(NamedTuple):
    #: The given faces in the given order, each counter-clockwise as seen from outside.
    faces: NDArray[np.int32]
    #: The displacement of each vertex that moves the faces around it outward by about 1.
    outward: NDArray[np.float32]
    #: The given vertices, with all the copies of a welded one at the position of one of them.
    vertices: Floats


def as_solid(vertices: Floats, faces: NDArray[np.int32]) -> Solid:
    """Weld seams, turn closed pieces outward and cavities inward, and find how to swell them.

    `vertices` must be finite and `faces` in range. Neither is changed.
    """
    corners = np.ascontiguousarray(faces.T, dtype=np.int64)
    points = _normalised(vertices, corners)
    leader, surface = weld(points, corners)
    faces, vertices = faces.astype(np.int32), vertices.take(leader, axis=0)
    if not surface.count:
        return Solid(faces, np.zeros(vertices.shape, dtype=np.float32), vertices)

    triangles = Triangles(points, surface.corners)
    flip, piece, ahead = wind(points, surface, triangles)
    normal = triangles.normal
    counted: Flags | slice = slice(None)
    if surface.face_of is not None:
        flip, piece, normal, counted = _share_with_repeats(
            surface, leader[corners], flip, piece, ahead, normal
        )
    members = surface.members
    if len(members) < len(faces):
        corners = corners.take(members, axis=1)

    if piece.max() > 0:
        closed = np.zeros(len(piece), dtype=bool)
        closed[counted] = piece[counted] >= 0
        wound = leader[np.where(flip, corners[::-1], corners).compress(closed, axis=1)]
        owned, first = group(piece[closed])
        hollow = np.zeros(piece.max() + 2, dtype=bool)  # the last is for open sheets
        hollow[piece[closed][first]] = cavities(points, wound, owned)
        flip ^= hollow[piece]

    flipped = members[flip]
    faces[flipped, 1], faces[flipped, 2] = faces[flipped, 2], faces[flipped, 1]
    joint = _joints(leader, corners, piece)
    np.negative(normal, out=normal, where=flip)
    outward = _swell(joint[corners], normal, int(joint.max()) + 1)
    return Solid(faces, outward.take(joint, axis=0), vertices)


def _normalised(vertices: Floats, corners: Ints) -> Floats:
    """The vertices as (3, n), with those in use fitted into a unit cube about the origin."""
    points = np.array(vertices.T, dtype=np.float64, order="C")
    if corners.size:
        unused = np.ones(len(vertices), dtype=bool)
        unused[corners] = False
        points[:, unused] = points[:, corners[0, :1]]
        low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
        points -= (low + high) / 2
        points /= (high - low).max() or 1
    return points


def _share_with_repeats(
    surface: Surface, corners: Ints, flip: Flags, behind: Ints, ahead: Ints, normal: Floats
) -> tuple[Flags, Ints, Floats, Flags]:
    """Flips, pieces and normals for all the surface's members, and which of them are not surplus.

    A repeated face follows its original, except in a wall between two pieces, where the first
    repeat belongs to the other piece.
    """
    face = surface.face_of
    assert face is not None
    a, b, c = corners
    even = (a < b) ^ (b < c) ^ (c < a)
    reverse = even[surface.members] != even[surface.sources][face]
    original = surface.members == surface.sources[face]
    repeats = np.flatnonzero(~original & (ahead[face] >= 0))
    other = np.zeros(len(face), dtype=bool)
    other[repeats[group(face[repeats])[1]]] = True
    return (
        flip[face] ^ reverse ^ other,
        np.where(other, ahead[face], behind[face]),
        normal.take(face, axis=1) * np.where(reverse, -1.0, 1.0),
        original | other,
    )


def _joints(leader: Ints, corners: Ints, piece: Ints) -> Ints:
    """Number the sets of vertices that move as one: welded copies in the same closed piece.

    Pieces that touch swell into each other, unless they share the very same vertex.
    """
    if piece.min() == piece.max():
        number: Ints = np.cumsum(leader == np.arange(len(leader))) - 1
        return number.take(leader)
    owner = np.full(len(leader), -1)
    owner[leader[corners]] = piece
    owner = owner[leader]  # for copies that only faces without area use
    owner[corners] = piece
    shared = np.zeros(len(leader), dtype=bool)
    shared[leader[corners[owner[corners] != piece]]] = True
    owner[shared[leader]] = -1
    return group(leader * (piece.max() + 2) + owner + 1)[0]


def _swell(corners: Ints, normal: Floats, count: int) -> NDArray[np.float32]:
    """For each vertex, the least-squares d with n . d = 1 for the normal n of each of its faces."""
    sums = np.zeros((9, count))
    x, y, z = normal
    for row, values in zip(sums, (x, y, z, x * x, y * y, z * z, x * y, x * z, y * z), strict=True):
        for corner in corners:
            np.add.at(row, corner, values)
    sums[3:6] += DAMPING

    outward = np.empty((count, 3), dtype=np.float32)
    for part in chunks(count):
        pull, (xx, yy, zz, xy, xz, yz) = sums[:3, part], sums[3:, part]
        a, b, c = np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]])
        inverse = np.array([cross(b, c), cross(c, a), cross(a, b)])
        inverse /= dot(inverse[0], a)
        # Damping towards the previous answer, not towards zero, leaves true corners exact.
        d = np.zeros_like(pull)
        for _ in range(4):
            d = np.einsum("ijn,jn->in", inverse, pull + DAMPING * d)
        outward[part] = (d * (MAX_OUTWARD / np.maximum(np.sqrt(dot(d, d)), MAX_OUTWARD))).T
    return outward
