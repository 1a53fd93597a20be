"""Dispersion as one refraction lookup for each colour channel."""

from __future__ import annotations

import numpy as np

from caustica.base.values import Floats, number
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.media import Media
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import PRIMARIES_NM
from caustica.shading import optics
from caustica.shading.materials import Glass

from .lookup import RefractionLookup

_MIN_IOR_RATIO = 0.1  # a channel's IOR over green's; keeps exaggerated indices positive


class ColorFringe(Technique):
    """Offsets the red and blue lookups from green, by their refraction at the first interface.

    It works with any refraction technique, or with none.

    Parameters
    ----------
    exaggeration : float, default 3
        Factor on the material's dispersion.
    spread : float, optional
        Blue's IOR minus red's, for all materials. It overrides their dispersion.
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
        differences = {glass: self._ior_offsets(glass) for glass in set(media.materials)}
        table = np.array([np.zeros(3), *map(differences.get, media.materials)])
        if not table.any():
            return radiance
        ratios = np.maximum(1 + table / media.iors[:, None], _MIN_IOR_RATIO).astype(np.float32)
        lookup, fringed = RefractionLookup.of(view, surfaces), radiance.copy()
        for channel in (0, 2):
            offsets = view.run(
                "fringe_offsets",
                surfaces.shape,
                surfaces,
                ratio=ratios[media.indices, channel][surfaces.object],
                distance=lookup.unrefracted_thickness,
                viewpoint=view.viewpoint.packed,
            )
            color, _ = lookup.sample(view, surfaces, lookup.coordinates + offsets, radiance)
            np.copyto(fringed[..., channel], color[..., channel], where=offsets.any(axis=-1))
        return fringed

    def _ior_offsets(self, glass: Glass) -> Floats:
        """Each primary's IOR minus green's."""
        if self.spread is not None:
            return np.array([-self.spread / 2, 0, self.spread / 2])
        indices = optics.ior(glass, PRIMARIES_NM)
        differences: Floats = self.exaggeration * (indices - indices[1])
        return differences
