"""Isosurface extraction: marching tetrahedra, which always gives a closed mesh, followed by
splitting the triangles that straddle a sharp edge."""

from __future__ import annotations

import itertools
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..geometry.mesh import Mesh, normalize_rows
from ._space import Space
from ._tape_evaluator import CORNERS, TapeEvaluator

Indices: TypeAlias = NDArray[np.intp]

# The grid is sparse: only blocks of cells that interval arithmetic cannot reject are sampled.
_BLOCK = 8  # cells along a block's side
_BLOCK_POINTS = np.moveaxis(np.indices((_BLOCK + 1,) * 3), 0, -1)
_MAX_BLOCKS = 1 << 17  # limits memory
_BLOCKS_PER_BATCH = 1024  # limits the size of temporary arrays

_GRID_OFFSET = (0.5731, 0.6173, 0.6529)  # in cells: keeps grid points off planes of symmetry
_GRID_PADDING = 3  # points added to the cell count, so that the outermost lie beyond the bounds
_ISOLEVEL = -1 / 16  # in tolerances: below zero, so that faces flush with each other cancel
_EDGE_CODES = 16  # an edge's key is this times its first point, plus one of 15 directions
_BISECTIONS = 16  # places a vertex to 2^-17 of its edge

_SHARP_COSINE = 0.85  # normals further apart than this, 32 degrees, are across a sharp edge
_PLANE_RCOND = 0.05  # tangent planes that are nearly parallel count as one
# A feature vertex is rejected if it is further than these, in cells, from the surface or from the
# vertices that it was derived from.
_MAX_FEATURE_ERROR = 0.02
_MAX_FEATURE_SHIFT = 2


def extract_mesh(evaluator: TapeEvaluator, space: Space, resolution: int) -> Mesh:
    """The surface of a finite, non-empty field. `evaluator` takes points in field space."""
    assert space.bounds is not None
    sides = np.ptp(space.bounds, axis=0)
    cell_counts = np.maximum(np.ceil(resolution * sides / sides.max()), 2).astype(np.intp)
    shape, cell = cell_counts + _GRID_PADDING, sides / cell_counts
    low = space.bounds[0] - cell * _GRID_OFFSET

    def position(index: Indices) -> Floats:
        points: Floats = low + cell * np.stack(np.unravel_index(index, shape), axis=-1)
        return points

    def is_inside(points: Floats) -> NDArray[np.bool_]:
        return evaluator.values(points) < _ISOLEVEL * space.tolerance

    triangles = [np.empty((0, 3, 2), np.intp)]
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    blocks = _blocks_on_surface(evaluator, low, cell, shape, space.band)
    for first in range(0, len(blocks), _BLOCKS_PER_BATCH):
        points = blocks[first : first + _BLOCKS_PER_BATCH, None, None, None] + _BLOCK_POINTS
        inside = is_inside(low + cell * points) & ((points > 0) & (points < shape - 1)).all(axis=-1)
        triangles.append((points @ strides).ravel()[_triangulate(inside)])
    ends = np.concatenate(triangles)

    # One vertex for each crossed edge, found by bisection.
    offsets = np.unique(np.append(CORNERS @ strides, -CORNERS @ strides))
    keys = _EDGE_CODES * ends[..., 0] + np.searchsorted(offsets, ends[..., 1] - ends[..., 0])
    edges, faces = np.unique(keys, return_inverse=True)
    starts, directions = np.divmod(edges, _EDGE_CODES)
    inner, outer = position(starts), position(starts + offsets[directions])
    for _ in range(_BISECTIONS):
        middle = (inner + outer) / 2
        is_in = is_inside(middle)[:, None]
        inner, outer = np.where(is_in, middle, inner), np.where(is_in, outer, middle)
    vertices, faces = _split_sharp_edges(
        evaluator, (inner + outer) / 2, faces.reshape(-1, 3), cell.max()
    )
    return Mesh(vertices + space.center, faces)


@cache
def _tetrahedron_tables() -> list[tuple[Indices, Indices]]:
    """The corners and case table of each of a cube's six tetrahedra.

    A table is indexed by the bit mask of inside corners. It gives up to two triangles, each as
    three edges from an inside corner to an outside one, and -1 where there is no triangle.
    """
    result = []
    for order in itertools.permutations((4, 2, 1)):
        corners, table = np.cumsum((0, *order)), np.full((16, 2, 3, 2), -1)
        for case in range(1, 15):
            inner, outer = (
                [c for i, c in enumerate(corners) if (case >> i & 1) == b] for b in (1, 0)
            )
            polygon = np.array(list(itertools.product(inner, outer)))
            polygon = polygon[[0, 1, 3, 2]] if len(polygon) == 4 else polygon
            a, b, c = CORNERS[polygon[:3]].sum(axis=1)
            if np.cross(b - a, c - a) @ (CORNERS[outer[0]] - CORNERS[inner[0]]) < 0:
                polygon = polygon[::-1]
            count = len(polygon) - 2
            table[case, :count] = polygon[[[0, 1, 2], [0, 2, 3]][:count], :]
        result.append((corners, table))
    return result


def _blocks_on_surface(
    evaluator: TapeEvaluator, low: Floats, cell: Floats, shape: Indices, band: float
) -> Indices:
    """The first grid point of each block that may hold surface, by octree subdivision."""
    firsts, size = np.zeros((1, 3), np.intp), _BLOCK << int(shape.max() // _BLOCK).bit_length()
    while size > _BLOCK and len(firsts):
        size //= 2
        firsts = (firsts[:, None] + size * CORNERS).reshape(-1, 3)
        firsts = firsts[(firsts < shape - 1).all(axis=1)]
        lower, upper = evaluator.intervals(low + cell * np.stack([firsts, firsts + size], axis=1)).T
        firsts = firsts[(lower <= band) & (upper >= -band)]
        if len(firsts) > _MAX_BLOCKS:
            raise ValueError("the mesh would be too large; lower the resolution")
    return firsts


def _triangulate(inside: NDArray[np.bool_]) -> Indices:
    """Shape (faces, 3, 2): each vertex as the inside and outside ends of its grid edge, which are
    flat indices into the blocks of points `inside`."""
    count, side = np.zeros((len(inside), _BLOCK, _BLOCK, _BLOCK), np.int8), _BLOCK + 1
    for i, j, k in CORNERS:
        count += inside[:, i : i + _BLOCK, j : j + _BLOCK, k : k + _BLOCK]
    strides = side ** np.arange(3, -1, -1)
    cubes = np.argwhere((count > 0) & (count < len(CORNERS))) @ strides
    offsets, found = CORNERS @ strides[1:], []
    for corners, table in _tetrahedron_tables():
        triangles = table[inside.ravel()[cubes[:, None] + offsets[corners]] @ (1, 2, 4, 8)]
        cube, which = np.nonzero(triangles[:, :, 0, 0] >= 0)
        found.append(cubes[cube, None, None] + offsets[triangles[cube, which]])
    return np.concatenate(found)


def _split_sharp_edges(
    evaluator: TapeEvaluator, vertices: Floats, faces: Indices, cell: float
) -> tuple[Floats, Indices]:
    """Restores sharp features. A mesh edge whose ends have very different normals gets a vertex
    where their tangent planes meet, and each adjacent face becomes a triangle fan."""
    gradients = evaluator.duals(vertices)[:, 1:].astype(np.float64)
    normals = normalize_rows(np.nan_to_num(gradients, posinf=0, neginf=0))

    def feature_points(groups: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        """The least-squares intersection of each group's tangent planes, and if it is valid."""
        middle, planes = vertices[groups].mean(axis=1), normals[groups]
        heights = (planes * (vertices[groups] - middle[:, None])).sum(axis=2, keepdims=True)
        shift = (np.linalg.pinv(planes, rcond=_PLANE_RCOND) @ heights)[..., 0]
        duals = evaluator.duals(middle + shift)
        slopes = np.linalg.norm(duals[:, 1:], axis=1)
        is_on_surface = np.abs(duals[:, 0]) < _MAX_FEATURE_ERROR * cell * slopes
        is_valid = is_on_surface & (np.linalg.norm(shift, axis=1) < _MAX_FEATURE_SHIFT * cell)
        return middle + shift * is_valid[:, None], is_valid

    sides = np.stack([faces, np.roll(faces, -1, axis=1)], axis=2)
    is_sharp = (normals[sides[..., 0]] * normals[sides[..., 1]]).sum(axis=2) < _SHARP_COSINE
    edges, edge_of = np.unique(np.sort(sides[is_sharp]), axis=0, return_inverse=True)
    edge_points, is_valid = feature_points(edges)
    splits = np.full(faces.shape, -1)  # the new vertex on each side of each face, or -1
    new_indices = np.where(is_valid, len(vertices) + np.cumsum(is_valid) - 1, -1)
    splits[is_sharp] = new_indices[edge_of.ravel()]
    points, is_fan = np.vstack([vertices, edge_points[is_valid]]), (splits >= 0).any(axis=1)

    # A fan's centre is on the crease between its splits; with three, at the corner that they bound.
    corners, splits = faces[is_fan], splits[is_fan]
    count = (splits >= 0).sum(axis=1, keepdims=True)
    centers = (points[splits] * (splits >= 0)[..., None]).sum(axis=1) / count
    centers = np.where(count == 1, (centers + vertices[corners].sum(axis=1)) / 4, centers)
    apexes, is_apex = feature_points(corners)
    centers = np.where((count == 3) & is_apex[:, None], apexes, centers)
    rim = np.stack([corners, np.where(splits >= 0, splits, corners)], axis=2).reshape(-1, 6)
    center = np.broadcast_to(len(points) + np.arange(len(rim))[:, None], rim.shape)
    fans = np.stack([rim, np.roll(rim, -1, axis=1), center], axis=2).reshape(-1, 3)
    return np.vstack([points, centers]), np.vstack([faces[~is_fan], fans[fans[:, 0] != fans[:, 1]]])
