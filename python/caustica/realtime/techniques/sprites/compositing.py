"""What sprites and tile maps share: unlit pictures, painted in among a view's layers."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View


class Painter(Technique):
    """The first of a view's painters paints for them all, so that they share a z-buffer. What lies
    behind a layer of glass or water is painted before that is refracted, and the rest at the end.
    """

    order = -20

    @property
    def _solid(self) -> float:
        """The alpha from which it writes depth. Those that write most go first."""
        raise NotImplementedError

    def _inputs(self, view: View) -> dict[str, Any] | None:
        """For csrc/realtime/sprites.c; None if it has nothing to paint."""
        raise NotImplementedError

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if surfaces.raster is None or not (painters := self._painters(view)):
            return radiance
        view.behind = _painted(view, painters, radiance, surfaces.z)
        return view.behind.copy()

    def overlay(self, view: View, color: Image) -> Image:
        if not (painters := self._painters(view)):
            return color
        return _painted(view, painters, color, np.zeros(color.shape[:2], np.float32))

    def _painters(self, view: View) -> list[Painter]:
        """Those that this one paints for."""
        painters = [technique for technique in view.techniques if isinstance(technique, Painter)]
        return sorted(painters, key=lambda painter: painter._solid) if self is painters[0] else []


def _painted(view: View, painters: list[Painter], color: Image, floor: Image) -> Image:
    """With all that lies between the depths `floor` and the next layer."""
    z = view.opaque.z
    for layer in view.clear:
        z = np.where(layer.z > floor, np.minimum(z, layer.z), z)
    for painter in painters:
        if inputs := painter._inputs(view):
            given = {"behind": color, "floor": floor, "ceiling": z, "solid": painter._solid}
            color, z = view.run("paint_sprites", floor.shape, **given, **inputs)
    return color
