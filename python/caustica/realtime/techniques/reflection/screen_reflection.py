"""Screen-space reflection."""

from __future__ import annotations

from caustica.base.values import integer, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_THICKNESS = 0.03  # of the depth, by default


class ScreenSpaceReflection(Technique):
    """Each reflected ray is marched across the depth buffer, in even steps on the screen (McGuire
    and Mara 2014). One that finds nothing keeps what it had: the sky, or a CubeMap.

    steps: the most from a pixel to the edge of the screen.
    thickness: how far behind the depth buffer things are taken to be solid, in metres. By default
        3% of their depth.
    refinement: the times that the last step is halved.
    edge_fade: hits fade out over this share of the screen's shorter side, at its edges.
    max_roughness: reflections are sharp, so they fade out from half of this roughness up to it.
    """

    roles = ("screen-space reflection",)
    order = 10
    in_subviews = False

    steps: int = 48
    thickness: float | None = None
    refinement: int = 6
    edge_fade: float = 0.1
    max_roughness: float = 0.3

    def __post_init__(self) -> None:
        self._set(
            steps=integer("steps", self.steps, 1, 4096),
            refinement=integer("refinement", self.refinement, 0, 20),
            edge_fade=number("edge_fade", self.edge_fade, 0, 0.5),
            max_roughness=number("max_roughness", self.max_roughness, 0, 2, above=True),
        )
        if self.thickness is not None:
            self._set(thickness=length("thickness", self.thickness))

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if surfaces.raster is None:
            return radiance
        lit = view.lit
        if not surfaces.is_clear:  # a mirror that is seen in another shows what it had
            assert surfaces.reflectance is not None
            lit = lit + surfaces.reflectance * radiance
        outputs: list[Image] = view.run(
            "screen_reflection",
            surfaces.shape,
            surfaces,
            given=radiance,
            viewpoint=view.viewpoint.packed,
            depths=view.opaque.z,
            normals=view.opaque.true_normal,
            lit=lit,
            steps=self.steps,
            refinement=self.refinement,
            thickness=(self.thickness, 0) if self.thickness else (0, _THICKNESS),
            edge_fade=self.edge_fade,
            max_roughness=self.max_roughness,
        )
        reflection, share = outputs
        view.publish("screen_reflection", share, surfaces.mask)
        return reflection
