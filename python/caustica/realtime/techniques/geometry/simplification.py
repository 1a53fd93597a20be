"""Coarser models of a mesh, by clustering its vertices (Rossignac and Borrel 1993)."""

from __future__ import annotations

import numpy as np

from caustica.realtime.scene.models import Model, model

_FINEST = 12  # halvings of the mesh's size
_MOST_KEPT = 0.6  # of its triangles, for a level to be worth having


def simplified(mesh: Model) -> list[tuple[Model, float]]:
    """From the finest, each with the farthest that it moves a vertex."""
    points = mesh.vertices.astype(float)
    offsets = points - points.min(axis=0)
    shares = offsets / (1.0001 * offsets.max() or 1)
    levels = []
    for halvings in range(1, _FINEST + 1):
        cells = (shares * 2**halvings).astype(np.int64) @ (1, 1 << _FINEST, 1 << 2 * _FINEST)
        _, clusters, counts = np.unique(cells, return_inverse=True, return_counts=True)
        a, b, c = clusters[mesh.faces].T
        faces = mesh.faces[(a != b) & (b != c) & (c != a)]
        if len(faces) > _MOST_KEPT * len(mesh.faces):
            break
        if len(faces):
            means = np.array([np.bincount(clusters, axis) / counts for axis in points.T]).T
            moved = means[clusters]
            # Vertices that meet stay apart in all but place, which keeps seams and creases.
            used, renumbered = np.unique(faces, return_inverse=True)
            rest = (None if values is None else values[used] for values in (mesh.normals, mesh.uv))
            error = float(np.linalg.norm(moved - points, axis=1).max())
            levels.append((model(moved[used], renumbered, *rest), error))
    return levels[::-1]
