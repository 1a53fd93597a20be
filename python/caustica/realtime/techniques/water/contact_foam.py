"""Foam from the depth buffer."""

from __future__ import annotations

import numpy as np

from caustica.base.values import length, number
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.scene.water import Foam, Water
from caustica.shading.textures import PlainColorLike, plain_color


class ContactFoam(Technique):
    """Water turns to foam where something opaque is close behind it, along the line of sight.

    width: how close, in metres. scale: the size of the lace's cells. albedo: its colour. By default
        these are the water's own Foam's; or the usual one's, shrunk to suit a small pool.
    lace: how far the pattern eats into the band; at 0 it is solid.
    """

    roles = ("foam",)

    width: float | None = None
    scale: float | None = None
    albedo: PlainColorLike | None = None
    lace: float = 1

    def __post_init__(self) -> None:
        self._set(
            width=None if self.width is None else length("width", self.width),
            scale=None if self.scale is None else length("scale", self.scale),
            albedo=None if self.albedo is None else plain_color("albedo", self.albedo, 1),
            lace=number("lace", self.lace, 0, 1),
        )

    def surface(self, view: View, surfaces: GBuffer) -> None:
        total = np.zeros(surfaces.shape, np.float32)
        for water, waves in view.world.waves.items() if surfaces.is_clear else ():
            foam = self._foam_on(waves.water)
            if not foam.width:
                continue
            cover = view.run(
                "contact_foam",
                surfaces.shape,
                surfaces,
                opaque_z=view.opaque.z,
                id=water,
                width=foam.width,
                cell=foam.scale,
                lace=self.lace,
                viewpoint=view.viewpoint.packed,
            )
            surfaces.albedo[cover > 0] = rgb_of(foam.albedo)
            surfaces.clarity -= cover
            total += cover
        view.publish("foam", total, total > 0)

    def _foam_on(self, water: Water) -> Foam:
        shrink = float(np.clip(min(water.size or [np.inf]) / 8, 1e-6, 1))
        own = water.foam or Foam(shrink * Foam().width, scale=shrink * Foam().scale)
        albedo = own.albedo if self.albedo is None else self.albedo
        return Foam(self.width or own.width, albedo=albedo, scale=self.scale or own.scale)
