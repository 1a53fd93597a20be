"""Patch radiosity."""

from __future__ import annotations

import numpy as np

from caustica.base import runtime
from caustica.base.values import integer, length
from caustica.realtime.baking.atlas import Atlas
from caustica.realtime.baking.baked_light import BakedLight
from caustica.realtime.baking.static_scene import StaticScene, publish_ambient
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_MAX_BOUNCES = 500  # ends the iteration in a closed white room, where it does not converge
_TOLERANCE = 1e-4  # relative gain in total radiosity below which the iteration has converged
_BYTES_PER_RAY = 8  # its int32 patch index, in a batch and in the concatenated array


class Radiosity(Technique):
    """Radiosity (Goral et al. 1984) with ray-traced form factors (Malley 1988).

    Every surface, even a mirror, is divided into diffuse patches of constant radiosity. The system
    is solved once by Jacobi iteration, and interpolated between patch centres. The irradiance that
    it adds is the AOV "ambient".

    Parameters
    ----------
    patch_size : float, optional
        In metres. By default, the size that gives about `patches` patches.
    patches : int, default 6000
    rays : int, default 512
        Per patch. The form factor to another patch is the fraction of them that hit it.
    bounces : int, optional
        Iterations. By default, until convergence.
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
            self._set(bounces=integer("bounces", self.bounces, 0, _MAX_BOUNCES))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        baked = view.baked(self, lambda: self._solved(view))
        view.counts["patches"] = baked.atlas.count
        indirect = baked.irradiance_at(view, surfaces)
        publish_ambient(view, surfaces, indirect)
        return irradiance + indirect

    def _solved(self, view: View) -> BakedLight:
        static = StaticScene(view)
        atlas = Atlas.of(static, self.patch_size, self.patches)
        runtime.check_memory(f"{atlas.count:,} patches", _BYTES_PER_RAY * atlas.count * self.rays)
        direct, albedo = atlas.direct(), atlas.mean(atlas.surfels.color)
        radiosity = np.zeros_like(direct)
        skies, batches = [], []
        for hits in atlas.gather(self.rays):
            skies.append(np.pi * static.escaped_radiance(hits).mean(axis=1))
            batches.append(atlas.read_hits(radiosity, hits)[1])
        sky, hit_patches = np.concatenate(skies), np.concatenate(batches)

        irradiance, shape = sky, (1, atlas.count)
        for _ in range(_MAX_BOUNCES if self.bounces is None else self.bounces):
            before, radiosity = radiosity, albedo * (direct + irradiance)
            bounced = view.run(
                "gather_patches", shape, hit_patches=hit_patches, rays=self.rays, values=radiosity
            )
            irradiance = sky + bounced[0]
            if self.bounces is None and (radiosity - before).sum() <= _TOLERANCE * radiosity.sum():
                break

        def radiance(hits: GBuffer) -> Image:
            return static.escaped_radiance(hits) + atlas.read_hits(radiosity / np.pi, hits)[0]

        return BakedLight(view.world, atlas, irradiance, radiance)
