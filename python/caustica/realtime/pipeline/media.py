"""A scene's glass and water, numbered for shaders: see csrc/realtime/medium.h."""

from __future__ import annotations

import numpy as np

from caustica.shading.materials import Glass

from ..scene.draws import Draw
from ..scene.world import World
from .view import View

_FAR = 1e18
_IOR = 11  # the column of a finish


class Media:
    """Number 0 is the air. Where two overlap, the higher number fills the overlap.

    materials: of each but the air. table, iors: of each.
    numbers: by an object's id; 0 if it is opaque, or the id is −1.
    """

    def __init__(self, world: World) -> None:
        def rank(draw: Draw) -> tuple[int, bool, float]:
            priority = getattr(world.scene.objects[draw.id], "priority", 0)
            return priority, draw.kind != "water", -float(np.ptp(draw.bounds, axis=0).sum())

        draws = sorted((draw for draw in world.draws if draw.is_clear), key=rank)
        self.materials = [draw.material for draw in draws if isinstance(draw.material, Glass)]
        self.numbers = np.zeros(len(world.scene.objects) + 1, np.int32)
        self.table = np.zeros((len(draws) + 1, 8), np.float32)
        self.iors = self.table[:, 7]
        self.iors[0] = 1
        for number, draw in enumerate(draws, 1):
            self.numbers[draw.id] = number
            self.iors[number] = world.finishes.table[world.finishes.rows[draw.material], _IOR]
            if draw.kind == "water":
                water, box = world.waves[draw.id].water, draw.bounds.clip(-_FAR, _FAR)
                box[:, 2] = box[0, 2] if water.size else -_FAR, water.level
                self.table[number, :7] = *box.flat, 1

    @classmethod
    def of(cls, view: View) -> Media:
        return view.once("media", lambda: cls(view.world))
