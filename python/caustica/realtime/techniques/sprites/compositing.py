"""Compositing of unlit quads between a view's layers, for sprites and tile maps."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View


class QuadTechnique(Technique):
    """Base class of techniques that draw unlit quads.

    The first in a view draws for all of them, so that they share a z-buffer. Quads behind a
    transparent layer are drawn before it is refracted, and the rest in `overlay`.
    """

    order = -20

    @property
    def _depth_write_alpha(self) -> float:
        """The alpha from which fragments write depth. Lower thresholds are drawn first."""
        raise NotImplementedError

    def _inputs(self, view: View) -> dict[str, Any] | None:
        """Inputs for csrc/raster/shaders/sprites.c, or None if there is nothing to draw."""
        raise NotImplementedError

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if surfaces.raster is None or not (group := self._group(view)):
            return radiance
        view.behind = _composite(view, group, radiance, surfaces.z)
        return view.behind.copy()

    def overlay(self, view: View, color: Image) -> Image:
        if not (group := self._group(view)):
            return color
        return _composite(view, group, color, np.zeros(color.shape[:2], np.float32))

    def _group(self, view: View) -> list[QuadTechnique]:
        """The techniques that this one draws for: all if it is the first, otherwise none."""
        group = [technique for technique in view.techniques if isinstance(technique, QuadTechnique)]
        return (
            sorted(group, key=lambda technique: technique._depth_write_alpha)
            if self is group[0]
            else []
        )


def _composite(view: View, group: list[QuadTechnique], color: Image, floor: Image) -> Image:
    """Blends over `color` the quads between the depth `floor` and the next layer behind it."""
    z = view.opaque.z
    for layer in view.clear:
        z = np.where(layer.z > floor, np.minimum(z, layer.z), z)
    for technique in group:
        if inputs := technique._inputs(view):
            targets = {
                "behind": color,
                "floor": floor,
                "ceiling": z,
                "depth_write_alpha": technique._depth_write_alpha,
            }
            color, z = view.run("draw_sprites", floor.shape, **targets, **inputs)
    return color
