"""A field's surface as triangles: marching tetrahedra, which is always closed, and then a split of
the triangles that straddle a sharp edge."""

from __future__ import annotations

import itertools
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..geometry.mesh import Mesh, unit_rows
from ._probe import CORNERS, Probe

if TYPE_CHECKING:
    from ._field import Field

Indices: TypeAlias = NDArray[np.intp]

_SHARP = 0.85  # the cosine between the normals on the two sides of an edge
_BLOCK, _MAX_BLOCKS = 8, 1 << 17  # cells along a block's side
_IN_BLOCK = np.moveaxis(np.indices((_BLOCK + 1,) * 3), 0, -1)


def mesh_of(field: Field, resolution: int) -> Mesh:
    space = field._space
    if space.is_endless:
        raise ValueError(
            "the field has no end; cut a piece out of it first, as field & sdf.box(size)"
        )
    if space.bounds is None:
        return Mesh([], [])
    probe, sides = Probe(field._tape({}), (0, 0, 0), **space.cells), np.ptp(space.bounds, axis=0)
    shape = np.maximum(np.ceil(resolution * sides / sides.max()), 2).astype(np.intp) + 3
    cell = sides / (shape - 3)
    low = space.bounds[0] - cell * (0.5731, 0.6173, 0.6529)  # off any plane of symmetry

    def place(index: Indices) -> Floats:
        points: Floats = low + cell * np.stack(np.unravel_index(index, shape), axis=-1)
        return points

    def is_inside(points: Floats) -> NDArray[np.bool_]:
        return probe.values(points) < -space.tolerance / 16

    crossings = [np.empty((0, 3, 2), np.intp)]
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    blocks = _blocks_on_surface(probe, low, cell, shape, space.band)
    for first in range(0, len(blocks), 1024):
        points = blocks[first : first + 1024, None, None, None] + _IN_BLOCK
        inside = is_inside(low + cell * points) & ((points > 0) & (points < shape - 1)).all(axis=-1)
        crossings.append((points @ strides).ravel()[_crossings(inside)])
    ends = np.concatenate(crossings)
    offsets = np.unique(np.append(CORNERS @ strides, -CORNERS @ strides))  # along an edge
    keys = 16 * ends[..., 0] + np.searchsorted(offsets, ends[..., 1] - ends[..., 0])
    edges, faces = np.unique(keys, return_inverse=True)
    within, without = place(edges // 16), place(edges // 16 + offsets[edges % 16])
    for _ in range(16):
        middle = (within + without) / 2
        is_in = is_inside(middle)[:, None]
        within, without = np.where(is_in, middle, within), np.where(is_in, without, middle)
    vertices, faces = _sharpened(probe, (within + without) / 2, faces.reshape(-1, 3), cell.max())
    return Mesh(vertices + space.center, faces)


@cache
def _cases() -> list[tuple[Indices, Indices]]:
    """For each of a cube's six tetrahedra: its corners; and, by which of them are inside, up to two
    triangles, each as three edges from a corner inside to one outside. -1 is none."""
    result = []
    for order in itertools.permutations((4, 2, 1)):
        corners, table = np.cumsum((0, *order)), np.full((16, 2, 3, 2), -1)
        for case in range(1, 15):
            inner, outer = (
                [c for i, c in enumerate(corners) if (case >> i & 1) == b] for b in (1, 0)
            )
            ring = np.array(list(itertools.product(inner, outer)))
            ring = ring[[0, 1, 3, 2]] if len(ring) == 4 else ring
            a, b, c = CORNERS[ring[:3]].sum(axis=1)
            if np.cross(b - a, c - a) @ (CORNERS[outer[0]] - CORNERS[inner[0]]) < 0:
                ring = ring[::-1]
            table[case, : len(ring) - 2] = ring[[[0, 1, 2], [0, 2, 3]][: len(ring) - 2], :]
        result.append((corners, table))
    return result


def _blocks_on_surface(
    probe: Probe, low: Floats, cell: Floats, shape: Indices, band: float
) -> Indices:
    """The first grid point of each block that the field's bounds cannot rule out."""
    firsts, size = np.zeros((1, 3), np.intp), _BLOCK << int(shape.max() // _BLOCK).bit_length()
    while size > _BLOCK and len(firsts):
        size //= 2
        firsts = (firsts[:, None] + size * CORNERS).reshape(-1, 3)
        firsts = firsts[(firsts < shape - 1).all(axis=1)]
        least, most = probe.ranges(low + cell * np.stack([firsts, firsts + size], axis=1)).T
        firsts = firsts[(least <= band) & (most >= -band)]
        if len(firsts) > _MAX_BLOCKS:
            raise ValueError("the mesh would be too large; lower the resolution")
    return firsts


def _crossings(inside: NDArray[np.bool_]) -> Indices:
    """(faces, 3, 2): for each corner of each triangle, the places in some blocks' flattened points
    that are inside and outside it."""
    count, side = np.zeros((len(inside), _BLOCK, _BLOCK, _BLOCK), np.int8), _BLOCK + 1
    for i, j, k in CORNERS:
        count += inside[:, i : i + _BLOCK, j : j + _BLOCK, k : k + _BLOCK]
    strides = side ** np.arange(3, -1, -1)
    cubes = np.argwhere((count > 0) & (count < 8)) @ strides
    offsets, found = CORNERS @ strides[1:], []
    for corners, table in _cases():
        triangles = table[inside.ravel()[cubes[:, None] + offsets[corners]] @ (1, 2, 4, 8)]
        cube, which = np.nonzero(triangles[:, :, 0, 0] >= 0)
        found.append(cubes[cube, None, None] + offsets[triangles[cube, which]])
    return np.concatenate(found)


def _sharpened(
    probe: Probe, vertices: Floats, faces: Indices, cell: float
) -> tuple[Floats, Indices]:
    """An edge whose ends face apart gets a vertex where their tangent planes meet, and each face
    beside it becomes a fan."""
    normals = unit_rows(
        np.nan_to_num(probe.slopes(vertices)[:, 1:].astype(np.float64), posinf=0, neginf=0)
    )

    def meeting(ends: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        middle, planes = vertices[ends].mean(axis=1), normals[ends]
        heights = (planes * (vertices[ends] - middle[:, None])).sum(axis=2, keepdims=True)
        shift = (np.linalg.pinv(planes, rcond=0.05) @ heights)[..., 0]
        at = probe.slopes(middle + shift)
        is_on = np.abs(at[:, 0]) < 0.02 * cell * np.linalg.norm(at[:, 1:], axis=1)
        is_good = is_on & (np.linalg.norm(shift, axis=1) < 2 * cell)
        return middle + shift * is_good[:, None], is_good

    sides = np.stack([faces, np.roll(faces, -1, axis=1)], axis=2)
    is_split = (normals[sides[..., 0]] * normals[sides[..., 1]]).sum(axis=2) < _SHARP
    edges, edge_of = np.unique(np.sort(sides[is_split]), axis=0, return_inverse=True)
    on_edges, is_good = meeting(edges)
    splits = np.full(faces.shape, -1)
    splits[is_split] = np.where(is_good, len(vertices) + np.cumsum(is_good) - 1, -1)[
        edge_of.ravel()
    ]
    points, is_fan = np.vstack([vertices, on_edges[is_good]]), (splits >= 0).any(axis=1)

    corners, splits = faces[is_fan], splits[is_fan]
    count = (splits >= 0).sum(axis=1, keepdims=True)
    hubs = (points[splits] * (splits >= 0)[..., None]).sum(axis=1) / count
    hubs = np.where(count == 1, (hubs + vertices[corners].sum(axis=1)) / 4, hubs)
    apexes, is_apex = meeting(corners)
    hubs = np.where((count == 3) & is_apex[:, None], apexes, hubs)
    rim = np.stack([corners, np.where(splits >= 0, splits, corners)], axis=2).reshape(-1, 6)
    hub = np.broadcast_to(len(points) + np.arange(len(rim))[:, None], rim.shape)
    fans = np.stack([rim, np.roll(rim, -1, axis=1), hub], axis=2).reshape(-1, 3)
    return np.vstack([points, hubs]), np.vstack([faces[~is_fan], fans[fans[:, 0] != fans[:, 1]]])
