"""Shadow mapping."""

from __future__ import annotations

from functools import partial

import numpy as np

from caustica.base.values import integer, length, number
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.prepass import is_among_brightest
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.lights import Lamp

from .casters import MAX_SHADOWED_LIGHTS, casters
from .light_frusta import LightFrusta, default_reach


class ShadowMap(Technique):
    """Shadow maps (Williams 1978) with percentage-closer filtering (Reeves et al. 1987).

    Suns and beams get cascades, spot lights a perspective map, and other lights a cube map.

    Parameters
    ----------
    size : int, default 1024
        Texels across a map. Cube faces have half as many.
    kernel : int, default 3
        Width of the PCF kernel, in texels. 0 makes a single comparison.
    cascades : int, optional
        Maps for a sun or a beam. By default, one for each factor of 3 in view depth, up to 4.
    bias : float, default 0.5
        Constant depth bias, in texels.
    slope_bias : float, default 1
        Factor on the receiver-plane depth bias. 1 just prevents acne on a plane.
    normal_offset : float, default 0.5
        Offset of the receiver along its normal, in texels.
    reach : float, optional
        Shadow distance from the camera, in metres. By default, 10 times the median distance of the
        visible points.
    lamps : int, default 8
        Number of lights that cast shadows, brightest first.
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
            lamps=integer("lamps", self.lamps, 1, MAX_SHADOWED_LIGHTS),
        )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        viewpoints = view.once((self, lamp), partial(self._viewpoints, view, lamp))
        if not viewpoints:
            return None
        run = partial(view.run, light=lamp.packed, eye=view.main.eye, reach=self._reach(view))
        packed = [viewpoint.packed for viewpoint in viewpoints]
        choice = run(
            "choose_shadow_map", surfaces.shape, surfaces, viewpoints=packed, kernel=self.kernel
        )
        visibility = np.ones(surfaces.shape, np.float32)
        for n, viewpoint in enumerate(viewpoints):
            if (choice == n).any():  # maps are drawn on demand
                depths = view.once((self, lamp, n), partial(_render_depths, view, lamp, viewpoint))
                inputs = {"choice": choice, "index": n, "viewpoint": packed[n], "depths": depths}
                visibility -= run("shadow_map", surfaces.shape, surfaces, **inputs | self._filter)
        return visibility

    @property
    def _filter(self) -> dict[str, float]:
        return {n: getattr(self, n) for n in ("kernel", "bias", "slope_bias", "normal_offset")}

    def _reach(self, view: View) -> float:
        return self.reach or view.once("shadow reach", partial(default_reach, view))

    def _viewpoints(self, view: View, light: Lamp) -> list[Viewpoint]:
        if not casters(view, view.world.draws) or not is_among_brightest(view, light, self.lamps):
            return []
        border = self.kernel // 2 + 2
        return LightFrusta(view, light, self.size, border, self._reach(view)).viewpoints(
            self.cascades
        )


def _render_depths(view: View, light: Lamp, viewpoint: Viewpoint) -> Image:
    subview = view.subview(viewpoint, hidden=frozenset({light.object}))
    view.counts["shadow_maps"] += 1
    return Raster(subview).add(casters(view, subview.draws)).z
