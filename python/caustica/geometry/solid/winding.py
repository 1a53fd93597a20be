"""Which way each face of a surface must point to bound a solid.

Faces joined two to an edge form a *patch*, which is wound one way throughout. Side 2p is the
front of patch p and side 2p + 1 its back. Sides that look onto the same region of space form a
*shell*: a lone ball has two, its inside and its outside, and two cubes with a wall between them
have three. A patch points away from a shell that encloses a volume.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from caustica.base.values import Floats
from caustica.geometry.solid.grouping import (
    Flags,
    Ints,
    argsort,
    changes,
    components,
    couples,
    group,
    total,
)
from caustica.geometry.solid.surface import TOLERANCE, Surface, Triangles, cross, dot

# A shell counts as closed while its holes have less than this share of its area. A cube that
# lacks one triangle (1/11) is closed, and a box without a lid (1/5) is open.
MAX_HOLES = 1 / 8
# Faces on one edge lie in one plane if they are within this many radians of each other.
COPLANAR = 1e-4


class Winding(NamedTuple):
    """For each face: whether to flip it, and the closed piece then on each side of it, or -1."""

    flip: Flags
    behind: Ints
    ahead: Ints


def wind(points: Floats, surface: Surface, triangles: Triangles) -> Winding:
    """Turn closed pieces outward, and open ones the way that most of their area points."""
    patch, flip = _patches(points, surface)
    flip ^= (total(patch, np.where(flip, -triangles.area, triangles.area)) < 0)[patch]
    count = int(patch.max()) + 1

    # The rims of patches. A patch that goes both ways along an edge is closed there.
    rim = surface.loose
    rim_patch, rising = patch[rim % surface.count], surface.rising[rim] ^ flip[rim % surface.count]
    edge = group(surface.edge[rim])[0]
    visit = group(edge * count + rim_patch)[0]
    keep = total(visit, np.where(rising, 1.0, -1.0))[visit] != 0
    rim, rim_patch, rising, edge = rim[keep], rim_patch[keep], rising[keep], edge[keep]
    # The side that leads when a face turns right-handedly about its edge, from low to high vertex.
    leading = 2 * rim_patch + ~rising
    border = np.bincount(edge)[edge] == 1

    facing = _facing_sides(points, surface, rim[~border], leading[~border])
    shell = components(2 * count, *facing)[0]
    front, back = shell[0::2], shell[1::2]
    area, volume = _measure(triangles, patch, flip, front, back)
    holes = _hole_area(points, surface, rim[border], leading[border], shell)
    # 1 for the inside of a closed piece, -1 for its outside, 0 for a sheet or a gap of no width.
    rank = np.sign(volume) * (holes < MAX_HOLES * area) * (np.abs(volume) > TOLERANCE / 4 * area)
    turn = rank[front] > rank[back]
    piece = np.where(rank > 0, np.cumsum(rank > 0) - 1, -1)
    behind, ahead = piece[np.where(turn, front, back)], piece[np.where(turn, back, front)]
    return Winding(flip ^ turn[patch], behind[patch], ahead[patch])


def _patches(points: Floats, surface: Surface) -> tuple[Ints, Flags]:
    """The patch of each face, and flips that make each patch consistent."""
    one, other = surface.twins
    clash = surface.rising[one] == surface.rising[other]

    # Across a T-junction, two border edges leave one vertex in the same direction.
    edge = group(surface.edge[surface.loose])[0]
    border = surface.loose[np.bincount(edge)[edge] == 1]
    if len(border):
        tail, head = surface.tail[border], surface.head[border]
        along = points.take(head, axis=1) - points.take(tail, axis=1)
        along *= 499 / np.sqrt(dot(along, along))
        x, y, z = (np.hstack([along, -along]) + 512.3).astype(np.int64)
        i, j = couples(np.append(tail, head) << 30 | x << 20 | y << 10 | z)
        one = np.append(one, border[i % len(border)])
        other = np.append(other, border[j % len(border)])
        clash = np.append(clash, (i < len(border)) == (j < len(border)))
    return components(surface.count, one % surface.count, other % surface.count, clash)


def _ends(surface: Surface, half_edges: Ints) -> tuple[Ints, Ints]:
    tail, head = surface.tail[half_edges], surface.head[half_edges]
    return np.minimum(tail, head), np.maximum(tail, head)


def _facing_sides(points: Floats, surface: Surface, rim: Ints, leading: Ints) -> tuple[Ints, Ints]:
    """The pairs of sides that look at each other around edges where several patches meet."""
    low, high = (points.take(end, axis=1) for end in _ends(surface, rim))
    axis, wing = high - low, points.take(surface.apex(rim), axis=1) - low
    u = cross(axis, np.array([[0.5377], [0.3183], [0.7807]]))  # any direction that no model uses
    angle = np.arctan2(dot(wing, cross(axis, u)), dot(wing, u) * np.sqrt(dot(axis, axis)))
    edge = group(surface.edge[rim])[0]
    position = edge << 20 | ((angle + np.pi) / COPLANAR).astype(np.int64)
    order = argsort(position)
    plane = np.cumsum(np.diff(position[order], prepend=0) > 1)
    # Patches in one plane are stacked in the same way at all their edges: front to front if
    # they can be, and otherwise by number.
    leading, span = leading[order], 2 * leading.max(initial=0) + 1
    leading = leading[argsort(plane * span + np.where(leading & 1, span - leading, leading))]
    begins = changes(edge[order])
    following = np.roll(leading, -1)
    following[np.roll(begins, -1)] = leading[begins]
    return leading, following ^ 1


def _measure(
    triangles: Triangles, patch: Ints, flip: Flags, front: Ints, back: Ints
) -> tuple[Floats, Floats]:
    """The area of each shell, and the volume that it looks into: negative for an outside."""
    count = int(max(front.max(), back.max())) + 1

    def over_shells(values: Floats, sign: int) -> Floats:
        per_patch = total(patch, values) if len(front) > 1 else values.sum(keepdims=True)
        return total(back, per_patch, count) + sign * total(front, per_patch, count)

    area = over_shells(triangles.area, 1)
    signed = np.where(flip, -triangles.area, triangles.area)
    volume = over_shells(dot(triangles.anchor, triangles.normal) * signed, -1)
    # Taken about the shell's own centre, so that holes matter little.
    for anchor, normal in zip(triangles.anchor, triangles.normal, strict=True):
        centre = over_shells(anchor * triangles.area, 1) / np.maximum(area, 1e-300)
        volume -= centre * over_shells(normal * signed, -1)
    return area, volume / 3


def _hole_area(
    points: Floats, surface: Surface, border: Ints, leading: Ints, shell: Ints
) -> Floats:
    """The area spanned by the border loops of each shell. A crack spans none."""
    low, high = _ends(surface, border)
    owner = shell[np.append(leading, leading ^ 1)]
    tail, head = np.append(low, high), np.append(high, low)
    node, first = group(np.append(tail, head) * len(shell) + np.tile(owner, 2))
    loop = components(len(first), node[: len(tail)], node[len(tail) :])[0][node[: len(tail)]]
    swept = cross(points.take(tail, axis=1), points.take(head, axis=1))
    spanned = np.array([total(loop, part) for part in swept]) / 2
    share = np.sqrt(dot(spanned, spanned))[loop] / np.bincount(loop)[loop]
    return total(owner, share, int(shell.max()) + 1)
