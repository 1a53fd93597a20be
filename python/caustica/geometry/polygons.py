"""Polygons cut into triangles."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats


def triangulate(
    vertices: Floats, corners: NDArray[np.int64], sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """The triangles, in order, of polygons that each take the next `sizes` of `corners`."""
    if (sizes == 3).all():
        return corners.reshape(-1, 3)
    first_corner = np.cumsum(sizes) - sizes
    first_face = first_corner - 2 * np.arange(len(sizes))
    polygon = np.repeat(np.arange(len(sizes)), sizes - 2)
    second = np.arange(len(polygon)) + 2 * polygon + 1
    fans = np.column_stack([first_corner[polygon], second, second + 1])
    faces: NDArray[np.int64] = corners[fans]

    # A fan covers its polygon exactly unless one of its triangles is turned over.
    a, b, c = vertices[faces.T]
    areas = np.cross(b - a, c - a)
    normals = np.add.reduceat(areas, first_face)
    for i in np.unique(polygon[(areas * normals[polygon]).sum(axis=1) < 0]):
        ring = corners[first_corner[i] :][: sizes[i]]
        k = int(np.abs(normals[i]).argmax())
        flat = vertices[ring, k - 2] + 1j * np.sign(normals[i, k]) * vertices[ring, k - 1]
        faces[first_face[i] :][: sizes[i] - 2] = ring[_clip_ears(flat.tolist())]
    return faces


def _clip_ears(points: list[complex]) -> NDArray[np.int64]:
    """The triangles of a counter-clockwise polygon, which may touch itself around holes."""

    def turn(a: complex, b: complex, c: complex) -> float:
        return ((b - a).conjugate() * (c - a)).imag

    def is_ear(a: complex, b: complex, c: complex) -> bool:
        return turn(a, b, c) > 0 and not any(
            turn(c, a, p) >= 0 and turn(a, b, p) >= 0 and turn(b, c, p) >= 0 and p not in (a, b, c)
            for p in map(points.__getitem__, ring)
        )

    ring = list(range(len(points)))
    faces = []
    at = misses = 0
    while len(ring) > 3:
        at %= len(ring)
        face = ring[at - 1], ring[at], ring[(at + 1) % len(ring)]
        a, b, c = (points[i] for i in face)
        # A polygon that crosses itself may have no ear at all.
        if turn(a, b, c) == 0 or is_ear(a, b, c) or misses >= len(ring):
            faces.append(face)
            del ring[at]
            misses = 0
        else:
            misses += 1
        at += 1
    return np.array([*faces, ring])
