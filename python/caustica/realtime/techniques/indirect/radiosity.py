"""Patch radiosity (Goral et al. 1984), with form factors from rays (Malley 1988)."""

from __future__ import annotations

import numpy as np

from caustica.base import runtime
from caustica.base.values import integer, length
from caustica.realtime.baking.atlas import Atlas
from caustica.realtime.baking.baked_light import BakedLight
from caustica.realtime.baking.static_scene import Stage, publish
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_MOST_BOUNCES = 500
_SETTLED = 1e-4  # what a bounce may still add, as a share of all the light


class Radiosity(Technique):
    """Every surface, even a mirror, is matt patches that each give off one even light. What they
    give each other is solved once, by Jacobi's iteration, and interpolated between their centres.

    patch_size: in metres. By default, what gives about `patches` of them.
    rays: from each patch. Its form factor to another is the share of them that lands there.
    bounces: by default, as many as make a difference.
    """

    roles = ("ambient light",)
    order = -10

    patch_size: float | None = None
    patches: int = 6000
    rays: int = 512
    bounces: int | None = None

    def __post_init__(self) -> None:
        self._set(
            patches=integer("patches", self.patches, 1, 1 << 22),
            rays=integer("rays", self.rays, 1, 1 << 16),
        )
        if self.patch_size is not None:
            self._set(patch_size=length("patch_size", self.patch_size))
        if self.bounces is not None:
            self._set(bounces=integer("bounces", self.bounces, 0, _MOST_BOUNCES))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        baked = view.baked(self, lambda: self._solved(view))
        view.counts["patches"] = baked.atlas.count
        light = baked.on(view, surfaces)
        publish(view, surfaces, light)
        return irradiance + light

    def _solved(self, view: View) -> BakedLight:
        stage = Stage(view)
        atlas = Atlas.of(stage, self.patch_size, self.patches)
        runtime.check_memory(f"{atlas.count:,} patches", 8 * atlas.count * self.rays)
        direct, albedo = atlas.direct(), atlas.mean(atlas.surfels.color)
        radiosity = np.zeros_like(direct)
        skies, landings = [], []
        for hits in atlas.looks(self.rays):
            skies.append(np.pi * stage.sky_in(hits).mean(axis=1))
            landings.append(atlas.read_hits(radiosity, hits)[1])
        sky, seen = np.concatenate(skies), np.concatenate(landings)

        irradiance, shape = sky, (1, atlas.count)
        for _ in range(_MOST_BOUNCES if self.bounces is None else self.bounces):
            before, radiosity = radiosity, albedo * (direct + irradiance)
            bounced = view.run("gather_patches", shape, seen=seen, rays=self.rays, values=radiosity)
            irradiance = sky + bounced[0]
            if self.bounces is None and (radiosity - before).sum() <= _SETTLED * radiosity.sum():
                break

        def radiance(hits: GBuffer) -> Image:
            return stage.sky_in(hits) + atlas.read_hits(radiosity / np.pi, hits)[0]

        return BakedLight(view.world, atlas, irradiance, radiance)
