"""Screen-space reflection."""

from __future__ import annotations

from caustica.base.values import integer, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_RELATIVE_THICKNESS = 0.03  # of the depth, by default: depth steps between pixels grow with it


class ScreenSpaceReflection(Technique):
    """Marches reflected rays through the depth buffer (McGuire and Mara 2014).

    Steps are uniform in screen space. A ray that misses falls back to the environment or a
    `CubeMap`. The weight of the screen-space result is the AOV "screen_reflection".

    Parameters
    ----------
    steps : int, default 48
        Most steps from a pixel to the edge of the screen.
    thickness : float, optional
        Assumed thickness of surfaces, in metres. By default, 3% of their depth.
    refinement : int, default 6
        Bisections of the last step.
    edge_fade : float, default 0.1
        Width of the border in which hits fade out, relative to the screen's shorter side.
    max_roughness : float, default 0.3
        Reflections are sharp, so they fade out between half this roughness and this roughness.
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
        if not surfaces.is_clear:  # a mirror seen in another shows its fallback reflection
            assert surfaces.reflectance is not None
            lit = lit + surfaces.reflectance * radiance
        outputs: list[Image] = view.run(
            "screen_reflection",
            surfaces.shape,
            surfaces,
            fallback=radiance,
            viewpoint=view.viewpoint.packed,
            depths=view.opaque.z,
            normals=view.opaque.true_normal,
            lit=lit,
            steps=self.steps,
            refinement=self.refinement,
            thickness=(self.thickness, 0) if self.thickness else (0, _RELATIVE_THICKNESS),
            edge_fade=self.edge_fade,
            max_roughness=self.max_roughness,
        )
        reflection, weight = outputs
        view.publish("screen_reflection", weight, surfaces.mask)
        return reflection
