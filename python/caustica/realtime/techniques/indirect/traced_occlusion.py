"""Ambient occlusion by true rays."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caustica.compile import compiled
from caustica.compile.knots import Knots
from caustica.instruments.rays import cast_rays
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.world import World
from caustica.scene.scene import Object, Scene

from .ambient_occlusion import Occlusion

_Cast = Callable[[Image, Image], NDArray[Any]]


class TracedOcclusion(Occlusion):
    """Scales the ambient light by the share of rays that meet nothing opaque within the radius.
    That share is the layer "occlusion": the truth that SSAO and SSDO estimate.

    radius, samples, blur: as for SSAO.
    """

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        if surfaces.is_clear:
            return irradiance
        openness = np.ones(surfaces.shape, np.float32)
        if surfaces.mask.any():
            openness[surfaces.mask] = self._traced(view, surfaces)
        return irradiance * self._finished(view, surfaces, openness)[..., None]

    def _traced(self, view: View, surfaces: GBuffer) -> Image:
        scene, shapes = view.baked("opaque scene", partial(_opaque, view.world))
        tables = compiled(scene, 0, Knots(), "none", exact=True)

        def cast(origins: Image, directions: Image) -> NDArray[Any]:
            view.counts["rays"] += len(origins)
            return cast_rays(tables, origins, directions, view.threads)

        radius, (rows, columns) = self._radius(view), np.nonzero(surfaces.mask)
        origins, true_normal = _starts(view, surfaces, shapes, radius, cast)
        inputs = {"normal": surfaces.normal[rows, columns], "true_normal": true_normal}
        tile, count = rows % 4 * 4 + columns % 4, np.zeros(len(rows), np.float32)
        for ways in self._kernel().swapaxes(0, 1):
            directions = view.run("about_normals", (1, len(rows)), way=ways[tile], **inputs)
            count += cast(origins, directions[0])["t"] > radius
        return count / np.float32(self.samples)


def _opaque(world: World) -> tuple[Scene, NDArray[np.intp]]:
    """The scene with no glass, water or portals; and by the whole scene's ids, each exact shape's
    id in this one, or else −2."""
    objects: list[Object] = []
    shapes = np.full(len(world.scene.objects), -2)
    for draw in world.draws:
        item = draw.marched if draw.kind == "field" else world.scene.objects[draw.id]
        if isinstance(item, Object) and not draw.is_clear:
            shapes[draw.id] = len(objects) if draw.kind == "shape" else -2
            objects.append(item)
    return Scene(objects), shapes


def _starts(
    view: View, surfaces: GBuffer, shapes: NDArray[np.intp], radius: float, cast: _Cast
) -> tuple[Image, Image]:
    """Just off the true surfaces, with their normals. A round shape's triangles lie within it."""
    points, normals = surfaces.position[surfaces.mask], surfaces.true_normal[surfaces.mask]
    scales = np.linalg.norm(points - view.main.eye, axis=1).clip(max=10 * radius)
    lifts = (1e-4 * scales + 1e-6 * np.linalg.norm(points, axis=1)).astype(np.float32)[:, None]
    hits = cast(points + lifts * normals, normals)
    is_within = hits["object"] == shapes[surfaces.object[surfaces.mask]]
    is_within &= surfaces.is_front[surfaces.mask] > 0
    points[is_within], normals[is_within] = hits["position"][is_within], hits["normal"][is_within]
    return points + lifts * normals, normals
