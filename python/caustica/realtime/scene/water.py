"""Water as a mesh, and its true surface at any points."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Floats
from caustica.instruments.rays import intersect
from caustica.scene.scene import Scene
from caustica.scene.water import Water

from .models import Model, grid_faces, joined, model

_HORIZON = 4000  # times the eye's height: where a sea's mesh ends
_GROWTH = 9  # its cells grow by e to this power, from under the eye to there


class Waves:
    """reach: the most by which the surface leaves its level. bottom: how low its sides go."""

    def __init__(self, water: Water, lowest: float) -> None:
        self.water, self.reach = water, sum(wave._reach for wave in water.waves)
        self.bottom = (
            water.level - water.depth if water.depth else min(lowest, water.level - 2 * self.reach)
        )
        sea = copy.copy(water)
        sea._set(size=None, foam=None)
        self._sea = Scene(sea)

    def at(
        self, places: ArrayLike, time: float, threads: int
    ) -> tuple[Floats, NDArray[np.float32]]:
        """The points and the upward normals of the surface, over places (..., 2 or 3)."""
        xy = np.asarray(places)[..., :2]
        above = np.empty((*xy.shape[:-1], 3))
        above[..., :2], above[..., 2] = xy, self.water.level + 2 * self.reach + 1
        hits = intersect(self._sea, above, (0, 0, -1), time=time, threads=threads)
        return hits.position, hits.normal

    def holds(self, point: Floats) -> bool:
        """Whether a point may be in the water."""
        water = self.water
        is_over = not water.size or (2 * abs(point[:2] - water.center) < water.size).all()
        return bool(is_over and point[2] < water.level + self.reach)

    def mesh(self, cells: int, eye: Floats, time: float, threads: int) -> Model:
        """A pool has even cells, and sides. A sea's cells grow with their distance from the eye."""
        water = self.water
        if water.size:
            counts = (max(round(cells * side / max(water.size)), 1) + 1 for side in water.size)
            lines = [
                middle + np.linspace(-0.5, 0.5, count) * side
                for middle, side, count in zip(water.center, water.size, counts, strict=True)
            ]
        else:
            height = max(abs(eye[2] - water.level), 8 * self.reach, 1)
            steps = np.sinh(np.linspace(-_GROWTH, _GROWTH, cells + 1)) / np.sinh(_GROWTH)
            lines = [middle + _HORIZON * height * steps for middle in eye[:2]]
        points, normals = self.at(np.stack(np.meshgrid(*lines), axis=-1), time, threads)
        top = model(points, grid_faces(*points.shape[:2]), normals, points[..., :2])
        if not water.size:
            return top
        rims = points[0], points[:, -1], points[-1, ::-1], points[::-1, 0]
        return joined([top, *map(self._side, rims, [(0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)])])

    def _side(self, rim: Floats, normal: tuple[int, int, int]) -> Model:
        points = np.array([rim, rim])
        points[0, :, 2] = self.bottom
        normals = np.broadcast_to(normal, points.shape)
        return model(points, grid_faces(2, len(rim)), normals, points[..., :2])
