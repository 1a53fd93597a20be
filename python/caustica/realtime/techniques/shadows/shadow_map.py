"""Shadow maps (Williams 1978), with percentage-closer filtering (Reeves et al. 1987)."""

from __future__ import annotations

from functools import partial

import numpy as np

from caustica.base.values import integer, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.prepass import is_among_brightest
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.lights import Lamp

from .casters import MOST_LAMPS, casters
from .light_frusta import LightViews, default_reach


class ShadowMap(Technique):
    """A point is in shadow if the lamp's own z-buffer holds something nearer.

    size: the texels across a map; a cube's faces have half as many.
    kernel: the width in texels over which the comparisons are averaged; 0 makes just one.
    cascades: a sun's or a beam's maps, each for a range of the camera's depths. By default there is
        one for each factor of 3 in depth, up to 4.
    bias, normal_offset: the texels by which a point is moved to the lamp, and off its surface.
    slope_bias: how much of its surface's slope is allowed for; 1 just clears a plane.
    reach: in metres from the camera, where shadows end; by default 10 times the median distance
        of what it sees.
    lamps: how many cast shadows, brightest first.
    """

    roles = ("shadows",)

    size: int = 1024
    kernel: int = 3
    cascades: int | None = None
    bias: float = 0.5
    slope_bias: float = 1
    normal_offset: float = 0.5
    reach: float | None = None
    lamps: int = 8

    def __post_init__(self) -> None:
        self._set(
            size=integer("size", self.size, 2, 16384),
            kernel=integer("kernel", self.kernel, 0, 32),
            cascades=None if self.cascades is None else integer("cascades", self.cascades, 1, 8),
            bias=number("bias", self.bias, 0, 1e6),
            slope_bias=number("slope_bias", self.slope_bias, 0, 1e6),
            normal_offset=number("normal_offset", self.normal_offset, 0, 1e6),
            reach=None if self.reach is None else length("reach", self.reach),
            lamps=integer("lamps", self.lamps, 1, MOST_LAMPS),
        )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        viewpoints = view.once((self, lamp), partial(self._planned, view, lamp))
        if not viewpoints:
            return None
        run = partial(view.run, lamp=lamp.packed, eye=view.main.eye, reach=self._reach(view))
        packed = [viewpoint.packed for viewpoint in viewpoints]
        choice = run(
            "choose_shadow_map", surfaces.shape, surfaces, viewpoints=packed, kernel=self.kernel
        )
        light = np.ones(surfaces.shape, np.float32)
        for n, viewpoint in enumerate(viewpoints):
            if (choice == n).any():  # a map is drawn only once a point needs it
                depths = view.once((self, lamp, n), partial(_depths, view, lamp, viewpoint))
                inputs = {"choice": choice, "number": n, "viewpoint": packed[n], "depths": depths}
                light -= run("shadow_map", surfaces.shape, surfaces, **inputs | self._filter)
        return light

    @property
    def _filter(self) -> dict[str, float]:
        return {n: getattr(self, n) for n in ("kernel", "bias", "slope_bias", "normal_offset")}

    def _reach(self, view: View) -> float:
        return self.reach or view.once("shadow reach", partial(default_reach, view))

    def _planned(self, view: View, lamp: Lamp) -> list[Viewpoint]:
        if not casters(view, view.world.draws) or not is_among_brightest(view, lamp, self.lamps):
            return []
        border = self.kernel // 2 + 2
        return LightViews(view, lamp, self.size, border, self._reach(view)).planned(self.cascades)


def _depths(view: View, lamp: Lamp, viewpoint: Viewpoint) -> Image:
    within = view.subview(viewpoint, hidden=frozenset({lamp.object}))
    view.counts["shadow_maps"] += 1
    return Raster(within).add(casters(view, within.draws)).z
