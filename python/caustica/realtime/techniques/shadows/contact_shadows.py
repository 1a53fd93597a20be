"""Screen-space contact shadows."""

from __future__ import annotations

from caustica.base.values import integer, length
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.prepass import is_among_brightest
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.lights import Lamp

from .casters import MAX_SHADOWED_LIGHTS


class ContactShadows(Technique):
    """Marches a short ray toward each light through the depth buffer.

    Parameters
    ----------
    reach : float, optional
        Length of the ray, in metres. The shadow fades over its last quarter. By default, a twelfth
        of the image's height at the pixel's depth.
    steps : int, default 16
        Samples along the ray.
    thickness : float, optional
        Assumed thickness of surfaces, in metres. By default, half of `reach`.
    lamps : int, default 8
        Number of lights that cast shadows, brightest first.
    """

    roles = ("contact shadows",)
    in_subviews = False

    reach: float | None = None
    steps: int = 16
    thickness: float | None = None
    lamps: int = 8

    def __post_init__(self) -> None:
        self._set(
            reach=None if self.reach is None else length("reach", self.reach),
            steps=integer("steps", self.steps, 1, 1024),
            thickness=None if self.thickness is None else length("thickness", self.thickness),
            lamps=integer("lamps", self.lamps, 1, MAX_SHADOWED_LIGHTS),
        )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        if surfaces.raster is None or not is_among_brightest(view, lamp, self.lamps):
            return None
        depths = view.opaque.z.copy()
        depths[view.opaque.object == lamp.object] = float("inf")
        visibility: Image = view.run(
            "contact_shadows",
            surfaces.shape,
            surfaces,
            viewpoint=view.viewpoint.packed,
            depths=depths,
            positions=view.opaque.position,
            light=lamp.packed,
            reach=self.reach or 0,
            steps=self.steps,
            thickness=self.thickness or 0,
        )
        return visibility
