"""Ray-traced ambient occlusion."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.compile import compiled
from caustica.compile.knots import Knots
from caustica.instruments.rays import cast_rays
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.world import World
from caustica.scene.scene import Object, Scene

from .ambient_occlusion import AmbientOcclusion

_NOT_ANALYTIC = -2  # an id that no hit has, since a miss is −1
_VIEW_OFFSET = 1e-4  # of the distance from the eye: ray offset against self-intersection
_MAX_OFFSET_DISTANCE = 10  # radii; caps that distance, so that the offset stays below the radius
_ROUNDING_OFFSET = 1e-6  # of the distance from the origin: added for float32 rounding

_Cast = Callable[[Image, Image], NDArray[Any]]


class TracedOcclusion(AmbientOcclusion):
    """Ray-traced ambient occlusion: the ground truth that `SSAO` and `SSDO` estimate.

    It scales the ambient light by the fraction of rays that hit nothing opaque within the radius.
    That fraction is the AOV "occlusion". It needs an ambient light, such as `Ambient`.

    Parameters
    ----------
    radius : float, optional
        Occlusion radius in metres. By default, a fifth of the image's height at the median depth.
    samples : int, default 16
        Rays per pixel.
    blur : int, default 2
        Radius of the bilateral blur, in pixels.
    """

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        if surfaces.is_clear:
            return irradiance
        visibility = np.ones(surfaces.shape, np.float32)
        if surfaces.mask.any():
            visibility[surfaces.mask] = self._traced(view, surfaces)
        return irradiance * self._blur_and_publish(view, surfaces, visibility)[..., None]

    def _traced(self, view: View, surfaces: GBuffer) -> Image:
        scene, shapes = view.baked("opaque scene", partial(_opaque, view.world))
        tables = compiled(scene, 0, Knots(), "none", exact=True)

        def cast(origins: Image, directions: Image) -> NDArray[Any]:
            view.counts["rays"] += len(origins)
            return cast_rays(tables, origins, directions, view.threads)

        radius, (rows, columns) = self._radius(view), np.nonzero(surfaces.mask)
        origins, true_normal = _ray_origins(view, surfaces, shapes, radius, cast)
        inputs = {"normal": surfaces.normal[rows, columns], "true_normal": true_normal}
        tile, count = rows % 4 * 4 + columns % 4, np.zeros(len(rows), np.float32)
        for local in self._kernel().swapaxes(0, 1):
            directions = view.run("orient_samples", (1, len(rows)), local=local[tile], **inputs)
            count += cast(origins, directions[0])["t"] > radius
        return count / np.float32(self.samples)


def _opaque(world: World) -> tuple[Scene, NDArray[np.intp]]:
    """The scene without glass, water and portals, and the new id of each analytic shape."""
    objects: list[Object] = []
    shapes = np.full(len(world.scene.objects), _NOT_ANALYTIC)
    for draw in world.draws:
        item = draw.marched if draw.kind == "field" else world.scene.objects[draw.id]
        if isinstance(item, Object) and not draw.is_clear:
            shapes[draw.id] = len(objects) if draw.kind == "shape" else _NOT_ANALYTIC
            objects.append(item)
    return Scene(objects), shapes


def _ray_origins(
    view: View, surfaces: GBuffer, shapes: NDArray[np.intp], radius: float, cast: _Cast
) -> tuple[Image, Image]:
    """Points just off the exact surfaces, and their normals. A curved shape encloses its model."""
    points, normals = surfaces.position[surfaces.mask], surfaces.true_normal[surfaces.mask]
    scales = np.linalg.norm(points - view.main.eye, axis=1).clip(max=_MAX_OFFSET_DISTANCE * radius)
    offsets = (_VIEW_OFFSET * scales + _ROUNDING_OFFSET * np.linalg.norm(points, axis=1)).astype(
        np.float32
    )[:, None]
    hits = cast(points + offsets * normals, normals)
    is_inside = hits["object"] == shapes[surfaces.object[surfaces.mask]]
    is_inside &= surfaces.is_front[surfaces.mask] > 0
    points[is_inside], normals[is_inside] = hits["position"][is_inside], hits["normal"][is_inside]
    return points + offsets * normals, normals
