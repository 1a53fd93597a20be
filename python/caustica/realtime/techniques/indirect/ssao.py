"""Screen-space ambient occlusion."""

from __future__ import annotations

from caustica.base.values import integer
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.view import View

from .ambient_occlusion import AmbientOcclusion


class SSAO(AmbientOcclusion):
    """Screen-space ambient occlusion (after Mittring 2007), over the normal's hemisphere.

    It scales the ambient light by the fraction of directions that stay in front of the depth
    buffer. That fraction is the AOV "occlusion". It needs an ambient light, such as `Ambient`.

    Parameters
    ----------
    radius : float, optional
        Occlusion radius in metres. By default, a fifth of the image's height at the median depth.
    samples : int, default 16
        Directions per pixel.
    blur : int, default 2
        Radius of the bilateral blur, in pixels.
    steps : int, default 2
        Depth tests along each direction.
    """

    in_subviews = False

    steps: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(steps=integer("steps", self.steps, 1, 256))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        if surfaces.is_clear or surfaces.raster is None:
            return irradiance
        inputs = self._screen_inputs(view, surfaces)
        visibility = view.run("ssao", surfaces.shape, surfaces, steps=self.steps, **inputs)
        return irradiance * self._blur_and_publish(view, surfaces, visibility)[..., None]
