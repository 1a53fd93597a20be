"""Screen-space ambient occlusion (after Mittring 2007), over the normal's hemisphere."""

from __future__ import annotations

from caustica.base.values import integer
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.view import View

from .ambient_occlusion import Occlusion


class SSAO(Occlusion):
    """Scales the ambient light by the share of directions that stay in front of the z-buffer.
    That share is the layer "occlusion".

    radius: in metres, within which things occlude; by default a fifth of the picture's height, at
        the median depth.
    samples: the directions for each pixel. steps: the points that are tested along each.
    blur: the radius in pixels of a blur that stops at edges.
    """

    in_subviews = False

    steps: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(steps=integer("steps", self.steps, 1, 256))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        if surfaces.is_clear or surfaces.raster is None:
            return irradiance
        inputs = self._screen(view, surfaces)
        openness = view.run("ssao", surfaces.shape, surfaces, steps=self.steps, **inputs)
        return irradiance * self._finished(view, surfaces, openness)[..., None]
