"""A scene's glass and water as a table for shaders: see csrc/raster/medium.h."""

from __future__ import annotations

import numpy as np

from caustica.shading.materials import Glass

from ..scene.draws import Draw
from ..scene.materials import IOR_COLUMN
from ..scene.world import World
from .view import View

_MAX_COORDINATE = 1e18  # metres, in place of infinity; its square is finite in float32


class Media:
    """The transparent media. Index 0 is air, and where two overlap the higher index wins.

    Attributes
    ----------
    materials : list of Glass
        Of each medium but air.
    table : (n, 8) float32 ndarray
        The shaders' `RasterMedium`: a water's bounds, whether it is water, and the IOR.
    bounds, is_water, iors : ndarray
        Views of those columns.
    indices : int32 ndarray
        The medium of each object id; 0 for opaque objects and for the id −1.
    """

    def __init__(self, world: World) -> None:
        def rank(draw: Draw) -> tuple[int, bool, float]:
            priority = getattr(world.scene.objects[draw.id], "priority", 0)
            return priority, draw.kind != "water", -float(np.ptp(draw.bounds, axis=0).sum())

        draws = sorted((draw for draw in world.draws if draw.is_clear), key=rank)
        self.materials = [draw.material for draw in draws if isinstance(draw.material, Glass)]
        self.indices = np.zeros(len(world.scene.objects) + 1, np.int32)
        self.table = np.zeros((len(draws) + 1, 8), np.float32)
        self.bounds, self.is_water, self.iors = self.table[:, :6], *self.table[:, 6:].T
        self.iors[0] = 1
        for index, draw in enumerate(draws, 1):
            self.indices[draw.id] = index
            self.iors[index] = world.materials.table[
                world.materials.rows[draw.material], IOR_COLUMN
            ]
            if draw.kind == "water":
                water, box = (
                    world.waters[draw.id].water,
                    draw.bounds.clip(-_MAX_COORDINATE, _MAX_COORDINATE),
                )
                box[:, 2] = box[0, 2] if water.size else -_MAX_COORDINATE, water.level
                self.bounds[index], self.is_water[index] = box.ravel(), 1

    @classmethod
    def of(cls, view: View) -> Media:
        return view.once("media", lambda: cls(view.world))
