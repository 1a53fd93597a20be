"""Light maps: indirect irradiance, baked onto surfaces."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from caustica.base.values import instance, integer, length
from caustica.realtime.baking.atlas import Atlas
from caustica.realtime.baking.baked_light import BakedLight
from caustica.realtime.baking.static_scene import StaticScene, publish_ambient
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.world import World, object_names
from caustica.scene.scene import Scene

_MAX_SPECULAR_BOUNCES = 2  # that a gather ray follows
_EARLY_PASS_DIVISOR = 24  # on the rays of all but the last pass, which averages their noise away


class LightMaps(Technique):
    """Bakes sky light and diffuse interreflection into texels, with one gather pass per bounce.

    The irradiance that it adds is the AOV "ambient".

    Parameters
    ----------
    texel_size : float, optional
        In metres. By default, the size that gives about `texels` texels.
    texels : int, default 20000
    samples : int, default 256
        Rays per texel.
    bounces : int, default 5
        0 leaves only the occluded sky light.
    dynamic : str or sequence of str, default ()
        Names of objects to leave out of the bake. They are lit by a coarse grid of probes, as are
        glass, water and anything too small to have a texel.
    baked_for : Scene, optional
        Use the bake of this scene, which must have the same objects in the same order.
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
        source = view if self.baked_for is None else view.but(world=World.of(self.baked_for))
        baked = source.baked(dataclasses.replace(self, baked_for=None), lambda: self._bake(source))
        view.counts["texels"] = baked.atlas.count
        indirect = baked.irradiance_at(view, surfaces)
        publish_ambient(view, surfaces, indirect)
        return irradiance + indirect

    def _bake(self, view: View) -> BakedLight:
        atlas = Atlas.of(StaticScene(view, tuple(self.dynamic)), self.texel_size, self.texels)
        direct = atlas.direct()
        total = np.zeros_like(direct)
        for remaining in range(self.bounces, -1, -1):
            rays = -(-self.samples // _EARLY_PASS_DIVISOR) if remaining else self.samples
            radiance = functools.partial(_radiance, atlas, total)
            means = [radiance(hits).mean(axis=1) for hits in atlas.gather(rays, remaining)]
            gathered = np.pi * np.concatenate(means)
            total = direct + gathered
        return BakedLight(view.world, atlas, atlas.smoothed(gathered), radiance)


def _radiance(
    atlas: Atlas, irradiance: Image, hits: GBuffer, bounces: int = _MAX_SPECULAR_BOUNCES
) -> Image:
    """Radiance leaving ray hits, without emission, which the punctual lights account for."""
    static = atlas.static
    radiance: Image = static.escaped_radiance(hits)
    radiance += hits.albedo * atlas.read_hits(irradiance, hits)[0] / np.pi
    if bounces and hits.specular.any():
        is_specular = hits.specular.any(axis=-1)
        directions = static.view.run("mirror", hits.shape, hits)[0][is_specular]
        origins = static.offset_points(hits.position[is_specular], hits.true_normal[is_specular])
        reflected = _radiance(
            atlas, irradiance, static.view.cast(origins[None], directions), bounces - 1
        )
        radiance[is_specular] += hits.specular[is_specular] * reflected[0]
    return radiance
