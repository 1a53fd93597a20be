"""A constant ambient term."""

from __future__ import annotations

import numpy as np

from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.shading.textures import PlainColorLike, plain_color


class Ambient(Technique):
    """Lights every surface as if it were unoccluded under a uniform sky.

    Parameters
    ----------
    radiance : colour, optional
        Of that sky, in W/(m² sr). By default, the mean of the scene's environments.
    """

    roles = ("ambient light",)
    order = -10

    radiance: PlainColorLike | None = None

    def __post_init__(self) -> None:
        if self.radiance is not None:
            self._set(radiance=plain_color("radiance", self.radiance))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        radiance = view.world.mean_sky
        if self.radiance is not None:
            radiance = rgb_of(plain_color("radiance", self.radiance), is_radiance=True)
        return irradiance + (np.pi * radiance).astype(np.float32)
