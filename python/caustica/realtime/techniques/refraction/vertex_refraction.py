"""Refraction by rays at a mesh's vertices."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats, integer
from caustica.geometry.mesh import area_vectors, unit_rows
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.models import SQUARE_FACED, gridded

from ..geometry.tessellation import Tessellation, meshed_water
from .lookup import Passage
from .paths import Crossings, follow

_SKY = 1e6  # metres away


class VertexRefraction(Technique):
    """Each vertex sends a true refracted ray, and notes where in the picture behind it lands. That
    lookup is interpolated across the triangles, so Tessellation decides how good it is. Rays
    that leave for sky off the picture read the environment.

    interfaces: how many more a ray may meet after the first.
    """

    roles = ("refraction",)

    interfaces: int = 6

    def __post_init__(self) -> None:
        self._set(interfaces=integer("interfaces", self.interfaces, 0, 64))

    def check(self, view: View) -> None:
        if any(draw.is_clear and draw.kind == "field" for draw in view.world.draws):
            raise ValueError(
                "VertexRefraction cannot bend light through a field of glass, which has no "
                "vertices; use its to_mesh(), or another refraction"
            )

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        return [_with_cells(view, draw) if draw.is_clear else draw for draw in draws]

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        raster, mask = surfaces.raster, surfaces.mask
        assert raster is not None
        assert surfaces.weights is not None
        keys = raster.draw[mask].astype(np.int64) << 32 | raster.face[mask]
        keys, pixel, triangle = np.unique(keys, return_index=True, return_inverse=True)
        is_front, parts, corners, count = surfaces.is_front[mask][pixel], [], [], 0
        for number in np.unique(keys >> 32):
            own = keys >> 32 == number
            part, indices = _vertices(view, raster.draws[number], keys[own] % 2**32, is_front[own])
            parts.append(part)
            corners.append(indices + count)
            count += len(part.object)
        found = self._landings(view, Crossings(*map(np.concatenate, zip(*parts, strict=True))))
        a, b, c = (found[corner][triangle] for corner in np.concatenate(corners).T)
        weights, pixels = surfaces.weights[mask], np.zeros((*surfaces.shape, 6), np.float32)
        pixels[mask] = a + weights[:, :1] * (b - a) + weights[:, 1:] * (c - a)
        color = Passage.of(view, surfaces).shift(view, surfaces, pixels[..., :2])
        color *= 1 - pixels[..., 2:3].clip(0, 1)
        color += pixels[..., 3:].clip(0)
        return color

    def _landings(self, view: View, vertices: Crossings) -> Image:
        """(n, 6): the pixels from each vertex to where its ray lands; then 1 and the sky's radiance
        if it leaves for a part of the sky that is off the picture."""
        ends, stretches = follow(view, vertices, self.interfaces)
        viewpoint, is_hit = view.viewpoint, ends.mask[0]
        places = viewpoint.places(
            np.where(is_hit[:, None], ends.position[0], -_SKY * ends.toward[0])
        )[:, :2]
        size = np.array([viewpoint.width, viewpoint.height])
        offsets = np.nan_to_num(places - viewpoint.places(vertices.position)[:, :2]).clip(
            -size, size
        )
        leaves = ~is_hit & ~((places >= 0) & (places <= size)).all(axis=1)
        offsets[leaves] = 0
        for stretch in stretches:  # rays that end in the deep, as from a vertex under a beach
            lost = stretch.rays[(stretch.medium > 0) & np.isinf(stretch.distance)]
            offsets[lost], leaves[lost] = 0, False
        sky = view.sky(-ends.toward)[0] * leaves[:, None]
        return np.column_stack([offsets, leaves, sky]).astype(np.float32)


def _vertices(
    view: View, draw: Draw, faces: NDArray[np.int64], is_front: NDArray[np.int32]
) -> tuple[Crossings, NDArray[np.intp]]:
    """Those of some faces, and each face's three among them. Flat faces share none."""
    model, corners = draw.model, draw.model.faces[faces]
    if model.normals is None:
        names = np.arange(corners.size).reshape(-1, 3)
        normals: Floats = area_vectors(model.vertices.astype(float), corners).repeat(3, axis=0)
    else:
        names = 2 * corners.astype(np.int64) + is_front[:, None]
        normals = model.normals[corners.ravel()].astype(float)
    _, first, indices = np.unique(names, return_index=True, return_inverse=True)
    linear, is_front = draw.matrix[:, :3], is_front[first // 3]
    points = model.vertices[corners.ravel()[first]] @ linear.T + draw.matrix[:, 3]
    normals = unit_rows(normals[first] @ np.linalg.inv(linear)) * (2 * is_front[:, None] - 1)
    viewpoint = view.viewpoint
    away = viewpoint.from_film[:, 2] if viewpoint.is_parallel else points - viewpoint.origin
    toward = unit_rows(np.zeros_like(points) - away)
    toward = np.where(toward.any(axis=1, keepdims=True), toward, (0, 0, 1))  # from the eye itself
    ids = np.full(len(points), draw.id)
    return Crossings(ids, is_front, points, toward, normals, normals), indices.reshape(-1, 3)


def _with_cells(view: View, draw: Draw) -> Draw:
    """Flat faces and calm water are drawn as one cell, but here they need as many as curves do."""
    tessellation = next((t for t in view.techniques if isinstance(t, Tessellation)), Tessellation())
    if draw.kind == "shape" and draw.base in SQUARE_FACED:
        return draw._replace(model=gridded(draw.base, tessellation.segments // 2))
    return meshed_water(view, draw, tessellation.wave_cells) if draw.kind == "water" else draw
