"""Screen-space contact shadows."""

from __future__ import annotations

from ..base.values import integer, length
from ._casters import MOST_LAMPS
from ._gbuffer import GBuffer, Image
from ._lamps import Lamp
from ._seen import is_among_brightest
from ._technique import Technique
from ._view import View


class ContactShadows(Technique):
    """Each pixel marches a short way to the lamp, and is dark if it goes behind the z-buffer.

    reach: of the march in metres, with the shadow fading over its last quarter; by default a
        twelfth of the picture's height, at the pixel's depth.
    steps: along it.
    thickness: in metres, that every surface is taken to have; by default half the reach.
    lamps: how many cast shadows, brightest first.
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
            lamps=integer("lamps", self.lamps, 1, MOST_LAMPS),
        )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        if surfaces.raster is None or not is_among_brightest(view, lamp, self.lamps):
            return None
        depths = view.opaque.z.copy()
        depths[view.opaque.object == lamp.object] = float("inf")
        light: Image = view.run(
            "contact_shadows",
            surfaces.shape,
            surfaces,
            viewpoint=view.viewpoint.packed,
            depths=depths,
            positions=view.opaque.position,
            lamp=lamp.packed,
            reach=self.reach or 0,
            steps=self.steps,
            thickness=self.thickness or 0,
        )
        return light
