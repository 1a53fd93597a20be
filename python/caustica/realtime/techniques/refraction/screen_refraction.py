"""Refraction as an offset into the picture behind (Sousa 2005)."""

from __future__ import annotations

import numpy as np

from caustica.base.values import flag, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .lookup import Passage


class ScreenSpaceRefraction(Technique):
    """Each pixel reads the picture behind a little to one side, against the tilt of its normal.
    Ripples wobble the floor and a ball magnifies, but calm water bends nothing.

    strength: at 1, the offset is Snell's for one interface and a small tilt.
    depth: how far the bent ray is taken to go, in metres; by default, each pixel's own depth of
        water or thickness of glass.
    mask: whether to refuse what is in front of the surface, and read straight through instead.
    """

    roles = ("refraction",)

    strength: float = 1
    depth: float | None = None
    mask: bool = True

    def __post_init__(self) -> None:
        self._set(
            strength=number("strength", self.strength, 0, 100),
            depth=None if self.depth is None else length("depth", self.depth),
            mask=flag("mask", self.mask),
        )

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        passage = Passage.of(view, surfaces)
        offsets = view.run(
            "tilt_offsets",
            surfaces.shape,
            surfaces,
            facing=passage.facing,
            distance=np.full(surfaces.shape, self.depth) if self.depth else passage.thickness,
            strength=self.strength,
            viewpoint=view.viewpoint.packed,
        )
        return passage.shift(view, surfaces, offsets, self.mask)
