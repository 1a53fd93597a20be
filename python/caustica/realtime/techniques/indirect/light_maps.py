"""Light maps: the light that is not direct, gathered once and kept on the surfaces."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from caustica.base.values import instance, integer, length
from caustica.realtime.baking.atlas import Atlas
from caustica.realtime.baking.baked_light import BakedLight
from caustica.realtime.baking.static_scene import Stage, publish
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.world import World, object_names
from caustica.scene.scene import Scene

_MIRRORS = 2  # in a row, that a ray follows
_EARLY_SHARE = 24  # the noise of the passes before the last is averaged away, so they take fewer


class LightMaps(Technique):
    """Each texel gathers the sky and the other surfaces with true rays, a pass for each bounce.

    texel_size: in metres. By default, what gives about `texels` of them.
    samples: rays from each texel. bounces: 0 leaves only the sky, with its occlusion.
    dynamic: names of objects to leave out of the bake. They are lit from a coarse grid of probes,
        as are glass, water and anything too small to have a texel.
    baked_for: another scene to take the bake from, with the same objects in the same order.
    """

    roles = ("ambient light",)
    order = -10

    texel_size: float | None = None
    texels: int = 20_000
    samples: int = 256
    bounces: int = 5
    dynamic: str | Sequence[str] = ()
    baked_for: Scene | None = None

    def __post_init__(self) -> None:
        self._set(
            texels=integer("texels", self.texels, 1, 1 << 22),
            samples=integer("samples", self.samples, 1, 1 << 16),
            bounces=integer("bounces", self.bounces, 0, 256),
            dynamic=object_names("dynamic", self.dynamic),
        )
        if self.texel_size is not None:
            self._set(texel_size=length("texel_size", self.texel_size))
        if self.baked_for is not None:
            instance("baked_for", self.baked_for, Scene)

    def check(self, view: View) -> None:
        view.world.ids_named(self.dynamic)
        count = len(view.world.scene.objects)
        if self.baked_for is not None and len(self.baked_for.objects) != count:
            raise ValueError(
                "baked_for must have the same objects as the scene, "
                f"but has {len(self.baked_for.objects)} and not {count}"
            )

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        then = view if self.baked_for is None else view.but(world=World.of(self.baked_for))
        baked = then.baked(dataclasses.replace(self, baked_for=None), lambda: self._bake(then))
        view.counts["texels"] = baked.atlas.count
        light = baked.on(view, surfaces)
        publish(view, surfaces, light)
        return irradiance + light

    def _bake(self, view: View) -> BakedLight:
        atlas = Atlas.of(Stage(view, tuple(self.dynamic)), self.texel_size, self.texels)
        direct = atlas.direct()
        whole = np.zeros_like(direct)
        for left in range(self.bounces, -1, -1):
            rays = -(-self.samples // _EARLY_SHARE) if left else self.samples
            radiance = functools.partial(_radiance, atlas, whole)
            means = [radiance(hits).mean(axis=1) for hits in atlas.looks(rays, left)]
            gathered = np.pi * np.concatenate(means)
            whole = direct + gathered
        return BakedLight(view.world, atlas, atlas.smoothed(gathered), radiance)


def _radiance(atlas: Atlas, irradiance: Image, hits: GBuffer, mirrors: int = _MIRRORS) -> Image:
    """Back along rays, but for emission, which the pipeline's lamps stand for."""
    stage = atlas.stage
    radiance: Image = stage.sky_in(hits)
    radiance += hits.albedo * atlas.read_hits(irradiance, hits)[0] / np.pi
    if mirrors and hits.specular.any():
        shines = hits.specular.any(axis=-1)
        ways = stage.view.run("mirror", hits.shape, hits)[0][shines]
        starts = stage.lifted(hits.position[shines], hits.true_normal[shines])
        beyond = _radiance(atlas, irradiance, stage.view.cast(starts[None], ways), mirrors - 1)
        radiance[shines] += hits.specular[shines] * beyond[0]
    return radiance
