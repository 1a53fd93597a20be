"""Voxel cone tracing (Crassin et al. 2011)."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base import runtime
from caustica.base.values import Vector, flag, integer, length, vector
from caustica.realtime.baking.static_scene import Stage, publish
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_LINES = 2  # across a voxel, when surfaces are found
_BYTES_PER_VOXEL = 250
_FEWEST_ACROSS = 8  # voxels: any coarser, and a room's walls would blur into the sky
_SKY_SIDE = 24
_NOTHING_TRACED: dict[str, Any] = {"traced": np.zeros((1, 1, 9), np.float32), "spacing": 1}


class VoxelConeTracing(Technique):
    """The lit scene as a mip chain of voxels with six faces each, made once. A pixel gathers from
    it with twelve wide cones, and from the sky as far as they escape.

    resolution: voxels along a side of the cube, a power of two.
    extent, center: that side in metres, and its middle. By default it holds all but a vast ground.
    bounces: each after the first traces cones from the voxels themselves.
    glossy: whether reflections take a cone too, as wide as the surface is rough.
    spacing: the wide cones are traced at every so-manyth pixel, and at edges.
    """

    roles = ("ambient light",)
    order = -10

    resolution: int = 64
    extent: float | None = None
    center: Vector | None = None
    bounces: int = 3
    glossy: bool = True
    spacing: int = 4

    def __post_init__(self) -> None:
        self._set(
            resolution=integer("resolution", self.resolution, 2, 256),
            bounces=integer("bounces", self.bounces, 0, 64),
            glossy=flag("glossy", self.glossy),
            spacing=integer("spacing", self.spacing, 1, 64),
        )
        if self.resolution.bit_count() != 1:
            raise ValueError(f"resolution must be a power of two, not {self.resolution}")
        if self.extent is not None:
            self._set(extent=length("extent", self.extent))
        if self.center is not None:
            self._set(center=vector("center", self.center))

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        volume, coarse = self._volume(view), _NOTHING_TRACED
        if surfaces.raster is not None and self.spacing > 1:
            few = {
                name: getattr(surfaces, name)[:: self.spacing, :: self.spacing]
                for name in ("object", "position", "normal", "true_normal")
            }
            light = view.run("diffuse_cones", few["object"].shape, **few, **volume, **coarse)
            traced = np.dstack([few["position"], few["normal"], light])
            coarse = {"traced": traced, "spacing": self.spacing}
        light = view.run("diffuse_cones", surfaces.shape, surfaces, **volume, **coarse)
        publish(view, surfaces, light)
        total: Image = irradiance + light
        return total

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if self.glossy:
            volume = self._volume(view)
            radiance = view.run("glossy_cone", surfaces.shape, surfaces, beyond=radiance, **volume)
        return radiance

    def _volume(self, view: View) -> dict[str, Any]:
        """The shaders' inputs."""
        key = "voxels", self.resolution, self.extent, self.center, self.bounces
        return view.baked(key, lambda: self._voxelised(view))

    def _voxelised(self, view: View) -> dict[str, Any]:
        stage, n = Stage(view), self.resolution
        runtime.check_memory(f"a resolution of {n}", _BYTES_PER_VOXEL * n**3)
        extent = self.extent or stage.size * (2 if stage.has_ground else 1.05)
        low = np.subtract(self.center or stage.focus.mean(axis=0), extent / 2)
        shares = (np.arange(_LINES * n) + 0.499) / (_LINES * n)
        surfels = stage.surfels([x + extent * shares for x in low], np.array([low, low + extent]))

        places = (surfels.position - low) * (n / extent)
        filled = *places.min(axis=0, initial=n), *places.max(axis=0, initial=0)
        x, y, z = np.clip(places, 0, n - 1).astype(int).T
        keys = ((z * n + y) * n + x) * 6 + 2 * surfels.axis + surfels.is_forward
        faces, first, face, counts = np.unique_all(keys)
        position, normal = surfels.position[first], surfels.normal[first]
        coverage = np.minimum(counts / _LINES**2, 1)

        def covered(values: Image) -> Image:
            """Each face's mean, times its coverage."""
            sums = np.column_stack([np.bincount(face, column) for column in values.T])
            return np.asarray(sums * (coverage / counts)[:, None], np.float32)

        color = covered(surfels.color)
        direct = covered(surfels.color * stage.direct(surfels.position, surfels.normal))
        finest = np.zeros((6 * n**3, 4), np.float32)
        finest[faces, 3] = coverage
        volume = {"cube": (*low, extent / n, n, *filled), "sky": _blurred_sky(view)}
        points = {
            "object": 0 * faces,
            "position": position,
            "normal": normal,
            "true_normal": normal,
        }
        for _ in range(self.bounces):
            inputs = volume | points | _NOTHING_TRACED | {"voxels": _chain(view, finest, n)}
            gathered = view.run("diffuse_cones", (1, len(faces)), **inputs)[0]
            finest[faces, :3] = (direct + color * gathered) / np.pi
        return volume | {"voxels": _chain(view, finest, n)}


def _chain(view: View, finest: Image, side: int) -> Image:
    levels = [finest]
    while side > _FEWEST_ACROSS:
        levels.append(view.run("halve_voxels", (1, side**3 // 8), voxels=levels[-1], side=side))
        side //= 2
    return np.concatenate([level.ravel() for level in levels])


def _blurred_sky(view: View) -> Image:
    """An octahedral map of the mean over about a cone's width."""
    coarse, fine = (
        view.run("sphere_directions", (side, side), side=side)
        for side in (_SKY_SIDE, 4 * _SKY_SIDE)
    )
    radiance = view.sky(fine).reshape(_SKY_SIDE, 4, _SKY_SIDE, 4, 3).mean(axis=(1, 3))
    weights = np.maximum(coarse @ coarse.reshape(-1, 3).T - np.cos(np.radians(40)), 0)
    blurred: Image = weights @ radiance.reshape(-1, 3) / weights.sum(axis=-1, keepdims=True)
    return blurred.astype(np.float32)
