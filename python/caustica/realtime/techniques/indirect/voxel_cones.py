"""Voxel cone tracing."""

from __future__ import annotations

from typing import Any

import numpy as np

from caustica.base import runtime
from caustica.base.values import Vector, flag, integer, length, vector
from caustica.realtime.baking.static_scene import LINE_OFFSET, StaticScene, publish_ambient
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

_LINES = 2  # surfel lines along each side of a voxel
_BYTES_PER_VOXEL = 250  # peak, while the mip chain is built
_MIN_SIDE = 8  # voxels across the coarsest level; with fewer, a room's walls blur into the sky
_GROUND_EXTENT = 2  # default extent in sizes of the focus, to include some of a ground plane
_PADDED_EXTENT = 1.05  # the same without one, so that the outermost walls lie inside
_SKY_SIDE = 24  # texels across the blurred environment map
_SKY_SAMPLES = 4  # across each of those texels
_SKY_BLUR_DEG = 40  # angular radius of the blur, to match a diffuse cone
_NO_COARSE_PASS: dict[str, Any] = {"traced": np.zeros((1, 1, 9), np.float32), "spacing": 1}


class VoxelConeTracing(Technique):
    """Voxel cone tracing (Crassin et al. 2011).

    The lit scene is baked into a mip chain of anisotropic, six-faced voxels. Each pixel gathers
    from it with twelve diffuse cones, and from the environment as far as they escape. The
    irradiance that it adds is the AOV "ambient".

    Parameters
    ----------
    resolution : int, default 64
        Voxels along a side of the cube; a power of two.
    extent : float, optional
        Side of the cube, in metres. By default it encloses all but a ground plane.
    center : (3,) array_like, optional
        Of the cube, in metres. By default, the centre of those objects.
    bounces : int, default 3
        Each after the first traces cones from the voxels themselves.
    glossy : bool, default True
        Also trace a specular cone, whose aperture follows the roughness.
    spacing : int, default 4
        Diffuse cones are traced at every n-th pixel, and at edges.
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
        volume, coarse = self._volume(view), _NO_COARSE_PASS
        if surfaces.raster is not None and self.spacing > 1:
            subsampled = {
                name: getattr(surfaces, name)[:: self.spacing, :: self.spacing]
                for name in ("object", "position", "normal", "true_normal")
            }
            indirect = view.run(
                "diffuse_cones", subsampled["object"].shape, **subsampled, **volume, **coarse
            )
            traced = np.dstack([subsampled["position"], subsampled["normal"], indirect])
            coarse = {"traced": traced, "spacing": self.spacing}
        indirect = view.run("diffuse_cones", surfaces.shape, surfaces, **volume, **coarse)
        publish_ambient(view, surfaces, indirect)
        total: Image = irradiance + indirect
        return total

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if self.glossy:
            volume = self._volume(view)
            radiance = view.run(
                "glossy_cone", surfaces.shape, surfaces, background=radiance, **volume
            )
        return radiance

    def _volume(self, view: View) -> dict[str, Any]:
        """The baked voxels, as shader inputs."""
        key = "voxels", self.resolution, self.extent, self.center, self.bounces
        return view.baked(key, lambda: self._voxelised(view))

    def _voxelised(self, view: View) -> dict[str, Any]:
        static, n = StaticScene(view), self.resolution
        runtime.check_memory(f"a resolution of {n}", _BYTES_PER_VOXEL * n**3)
        extent = self.extent or static.size * (
            _GROUND_EXTENT if static.has_ground else _PADDED_EXTENT
        )
        low = np.subtract(self.center or static.focus.mean(axis=0), extent / 2)
        fractions = (np.arange(_LINES * n) + LINE_OFFSET) / (_LINES * n)
        surfels = static.surfels(
            [x + extent * fractions for x in low], np.array([low, low + extent])
        )

        coordinates = (surfels.position - low) * (n / extent)
        filled = *coordinates.min(axis=0, initial=n), *coordinates.max(axis=0, initial=0)
        x, y, z = np.clip(coordinates, 0, n - 1).astype(int).T
        keys = ((z * n + y) * n + x) * 6 + 2 * surfels.axis + surfels.is_forward
        faces, first, face, counts = np.unique_all(keys)
        position, normal = surfels.position[first], surfels.normal[first]
        coverage = np.minimum(counts / _LINES**2, 1)

        def premultiplied(values: Image) -> Image:
            """The mean over each voxel face, times its coverage."""
            sums = np.column_stack([np.bincount(face, column) for column in values.T])
            return np.asarray(sums * (coverage / counts)[:, None], np.float32)

        color = premultiplied(surfels.color)
        direct = premultiplied(surfels.color * static.direct(surfels.position, surfels.normal))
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
            inputs = volume | points | _NO_COARSE_PASS | {"voxels": _mip_chain(view, finest, n)}
            gathered = view.run("diffuse_cones", (1, len(faces)), **inputs)[0]
            finest[faces, :3] = (direct + color * gathered) / np.pi
        return volume | {"voxels": _mip_chain(view, finest, n)}


def _mip_chain(view: View, finest: Image, side: int) -> Image:
    levels = [finest]
    while side > _MIN_SIDE:
        levels.append(
            view.run("downsample_voxels", (1, side**3 // 8), voxels=levels[-1], side=side)
        )
        side //= 2
    return np.concatenate([level.ravel() for level in levels])


def _blurred_sky(view: View) -> Image:
    """The environment as an octahedral map, prefiltered to about a diffuse cone's aperture."""
    coarse, fine = (
        view.run("sphere_directions", (side, side), side=side)
        for side in (_SKY_SIDE, _SKY_SAMPLES * _SKY_SIDE)
    )
    radiance = (
        view.sky(fine)
        .reshape(_SKY_SIDE, _SKY_SAMPLES, _SKY_SIDE, _SKY_SAMPLES, 3)
        .mean(axis=(1, 3))
    )
    weights = np.maximum(coarse @ coarse.reshape(-1, 3).T - np.cos(np.radians(_SKY_BLUR_DEG)), 0)
    blurred: Image = weights @ radiance.reshape(-1, 3) / weights.sum(axis=-1, keepdims=True)
    return blurred.astype(np.float32)
