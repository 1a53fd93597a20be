"""Screen-space refraction."""

from __future__ import annotations

import numpy as np

from caustica.base.values import flag, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .lookup import RefractionLookup


class ScreenSpaceRefraction(Technique):
    """Refraction as an offset lookup into the image behind (Sousa 2005).

    The offset opposes the tilt of the normal. Ripples distort the floor and a ball magnifies, but
    calm water bends nothing.

    Parameters
    ----------
    strength : float, default 1
        Factor on the offset. 1 is Snell's law for one interface and a small tilt.
    depth : float, optional
        Assumed length of the refracted ray, in metres. By default, each pixel's depth of water or
        thickness of glass.
    mask : bool, default True
        Reject lookups that land on something in front of the surface, and use no offset there.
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
        lookup = RefractionLookup.of(view, surfaces)
        offsets = view.run(
            "tilt_offsets",
            surfaces.shape,
            surfaces,
            flat_normal=lookup.flat_normal,
            distance=np.full(surfaces.shape, self.depth) if self.depth else lookup.thickness,
            strength=self.strength,
            viewpoint=view.viewpoint.packed,
        )
        return lookup.shift(view, surfaces, offsets, self.mask)
