"""Dispersion as three lookups."""

from __future__ import annotations

import numpy as np

from caustica.base.values import Floats, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import PRIMARIES_NM
from caustica.shading import optics
from caustica.shading.materials import Glass

from .lookup import Passage


class ColorFringe(Technique):
    """Red and blue are read to either side of green, as far as their own indices would take them
    at the first interface. It adds to any refraction, or to none.

    exaggeration: a factor on the material's dispersion.
    spread: blue's index less red's, for every material, in place of that.
    """

    roles = ("colour fringe",)
    order = 10

    exaggeration: float = 3
    spread: float | None = None

    def __post_init__(self) -> None:
        self._set(
            exaggeration=number("exaggeration", self.exaggeration, 0, 1000),
            spread=None if self.spread is None else number("spread", self.spread, 0, 1),
        )

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        media = Media.of(view)
        excess = {glass: self._excess(glass) for glass in set(media.materials)}
        excesses = np.array([np.zeros(3), *map(excess.get, media.materials)])
        if not excesses.any():
            return radiance
        ratios = np.maximum(1 + excesses / media.iors[:, None], 0.1).astype(np.float32)
        passage, fringed = Passage.of(view, surfaces), radiance.copy()
        for channel in (0, 2):
            offsets = view.run(
                "fringe_offsets",
                surfaces.shape,
                surfaces,
                ratio=ratios[media.numbers, channel][surfaces.object],
                distance=passage.straight,
                viewpoint=view.viewpoint.packed,
            )
            color, _ = passage.look(view, surfaces, passage.places + offsets, radiance)
            np.copyto(fringed[..., channel], color[..., channel], where=offsets.any(axis=-1))
        return fringed

    def _excess(self, glass: Glass) -> Floats:
        """Each primary's index, less green's."""
        if self.spread is not None:
            return np.array([-self.spread / 2, 0, self.spread / 2])
        indices = optics.ior(glass, PRIMARIES_NM)
        excess: Floats = self.exaggeration * (indices - indices[1])
        return excess
