"""Polygon triangulation: fans where they are valid, and ear clipping elsewhere."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats


def triangulate(
    vertices: Floats, corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Triangulate polygons, preserving their order, into an (m, 3) array of vertex indices.

    `corners` concatenates the vertex indices of all polygons, and `sizes` has their lengths.
    """
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    first_corner = np.cumsum(sizes) - sizes
    first_face = first_corner - 2 * np.arange(len(sizes))
    polygon = np.repeat(np.arange(len(sizes)), sizes - 2)
    second = np.arange(len(polygon)) + 2 * polygon + 1
    fans = np.column_stack([first_corner[polygon], second, second + 1])
    faces: NDArray[np.int64] = corners[fans]

    # A fan covers its polygon exactly unless one of its triangles is flipped.
    a, b, c = vertices[faces.T]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, first_face)
    for i in np.unique(polygon[(areas * normals[polygon]).sum(axis=1) < 0]):
        ring = corners[first_corner[i] :][: sizes[i]]
        # Project along the normal's dominant axis, onto the complex plane.
        axis = int(np.abs(normals[i]).argmax())
        projected = (
            vertices[ring, axis - 2] + 1j * np.sign(normals[i, axis]) * vertices[ring, axis - 1]
        )
        faces[first_face[i] :][: sizes[i] - 2] = ring[_clip_ears(projected.tolist())]
    return faces


def _clip_ears(points: list[complex]) -> NDArray[np.int64]:
    """Triangulate a counter-clockwise polygon. It may touch itself, as at a bridge to a hole."""

    def orient(a: complex, b: complex, c: complex) -> float:
        """Twice the signed area of a triangle: positive if it is counter-clockwise."""
        return ((b - a).conjugate() * (c - a)).imag

    def is_ear(a: complex, b: complex, c: complex) -> bool:
        return orient(a, b, c) > 0 and not any(
            orient(c, a, p) >= 0
            and orient(a, b, p) >= 0
            and orient(b, c, p) >= 0
            and p not in (a, b, c)
            for p in map(points.__getitem__, ring)
        )

    ring = list(range(len(points)))
    faces = []
    cursor = misses = 0
    while len(ring) > 3:
        cursor %= len(ring)
        face = ring[cursor - 1], ring[cursor], ring[(cursor + 1) % len(ring)]
        a, b, c = (points[i] for i in face)
        # A self-intersecting polygon may have no ear, so clip regardless after a full circuit.
        if orient(a, b, c) == 0 or is_ear(a, b, c) or misses >= len(ring):
            faces.append(face)
            del ring[cursor]
            misses = 0
        else:
            misses += 1
        cursor += 1
    return np.array([*faces, ring])
