"""Triangles for exact shapes and for waves."""

from __future__ import annotations

import functools

import numpy as np

from caustica.base.values import flag, integer
from caustica.geometry.lens import Faces
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import SEGMENTS, Draw
from caustica.realtime.scene.models import tessellated


class Tessellation(Technique):
    """Every frame has one; by default, this.

    segments: round a sphere, a cylinder, a disk or a lens.
    wave_cells: along a pool's longer side, or across a sea, where they grow away from the eye.
    wave_normals: whether each pixel has the waves' true normal, as if from a normal map. If not, it
        is interpolated between the vertices.
    """

    roles = ("tessellation",)
    order = -100

    segments: int = SEGMENTS
    wave_cells: int = 128
    wave_normals: bool = True

    def __post_init__(self) -> None:
        self._set(
            segments=integer("segments", self.segments, 3, 2048),
            wave_cells=integer("wave_cells", self.wave_cells, 1, 2048),
            wave_normals=flag("wave_normals", self.wave_normals),
        )

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        return [self._tessellated(view, draw) for draw in draws]

    def surface(self, view: View, surfaces: GBuffer) -> None:
        for water, waves in view.world.waves.items():
            if self.wave_normals and surfaces.is_clear and waves.water.waves:
                on_top = (surfaces.object == water) & (surfaces.true_normal[..., 2] != 0)
                normals = waves.at(surfaces.position[on_top], view.time, view.threads)[1]
                surfaces.normal[on_top] = normals * np.sign(surfaces.true_normal[on_top, 2:])

    def _tessellated(self, view: View, draw: Draw) -> Draw:
        if draw.kind == "water":
            is_calm = not view.world.waves[draw.id].water.waves
            return meshed_water(view, draw, 1 if is_calm else self.wave_cells)
        if draw.kind == "shape" and self.segments != SEGMENTS:
            assert isinstance(draw.base, int | Faces)
            return draw._replace(model=tessellated(draw.base, self.segments))
        return draw


def meshed_water(view: View, draw: Draw, cells: int) -> Draw:
    waves = view.world.waves[draw.id]
    mesh = functools.partial(waves.mesh, cells, view.main.eye, view.time, view.threads)
    return draw._replace(model=view.once((waves, cells, view.time), mesh))
