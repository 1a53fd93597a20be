"""Portals by render-to-texture."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from caustica.base.values import integer, number
from caustica.geometry.shapes import affine
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import Draw
from caustica.scene.portals import Outline, Portal

from .render_targets import Mask, scissored

_DEPTH_OFFSET = 4e-6  # of the camera's distance: lifts a portal off a coplanar wall


class TexturePortals(Technique):
    """Draws each portal's view from the camera transformed through it. Portals pass no light.

    A scene with portals gets the default if none is given.

    Parameters
    ----------
    limit : int, default 4
        Recursion depth. Deeper portals are black.
    resolution : float, default 1
        Size of the render targets along each side, relative to the view.
    passes : int, default 64
        Total budget of passes for one view. The visible portals share it equally, recursively. If
        it runs out, the smallest on screen are black.
    """

    roles = ("portals",)

    limit: int = 4
    resolution: float = 1
    passes: int = 64

    def __post_init__(self) -> None:
        self._set(
            limit=integer("limit", self.limit, 0, 64),
            resolution=number("resolution", self.resolution, 0, 1, above=True),
            passes=integer("passes", self.passes, 0, 4096),
        )

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        objects = view.world.scene.objects
        return [
            _offset_draw(draw, portal._ends[0], view.viewpoint)
            if 0 <= draw.id < len(objects) and isinstance(portal := objects[draw.id], Portal)
            else draw
            for draw in draws
        ]

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """Sets each portal's emission to the view through it.

        This hook is used so that passes that are never shaded do not pay for it. Traced rays cross
        portals by themselves.
        """
        if surfaces.raster is None or surfaces.is_clear or not self.limit:
            return irradiance
        visible = _visible_portals(view, surfaces)[: self.passes]
        for rank, (i, portal) in enumerate(visible):
            budget = len(range(rank, self.passes, len(visible)))
            nested = replace(self, limit=self.limit - 1, resolution=1, passes=budget - 1)
            mask = surfaces.object == i
            surfaces.emission[mask] = self._render_through(view, portal, mask, nested)
        return irradiance

    def _render_through(self, view: View, portal: Portal, mask: Mask, nested: Technique) -> Image:
        """The (n, 3) radiance through the portal, for the pixels of `mask`."""
        (entrance, exit), (rotation, scale) = portal._ends, portal._similarity
        film, needed = scissored(view.viewpoint, mask, self.resolution)
        forward = _visible_side(entrance, film) * exit.axes[2]
        clip_offset = 2 * scale * _depth_offset(entrance, film)
        beyond = view.subview(
            film.moved(affine(scale * rotation, exit.center - scale * rotation @ entrance.center)),
            techniques=tuple(nested if t is self else t for t in view.techniques if t.in_subviews),
            clip=np.append(forward, -forward @ exit.center - clip_offset),
            where=needed,
        )
        view.counts["portal_passes"] += 1
        image = beyond.draw()
        full = view.viewpoint.scaled(self.resolution)
        if full.shape == mask.shape:
            return image[needed]
        rows, columns = np.nonzero(mask)
        positions = film.places(view.viewpoint.points(columns + 0.5, rows + 0.5, 1))[None, :, :2]
        colors: Image = view.run(
            "portal_texture", (1, len(rows)), coordinates=positions, texture=image
        )[0]
        return colors


def _visible_portals(view: View, surfaces: GBuffer) -> list[tuple[int, Portal]]:
    """(id, portal) pairs, largest on screen first. The back of a paired portal shows nothing."""
    objects = view.world.scene.objects
    areas = np.bincount(surfaces.object.ravel() + 1)[1 : len(objects) + 1]
    return [
        (i, portal)
        for i in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)].tolist()
        if isinstance(portal := objects[i], Portal)
        and (portal.exit is None or _visible_side(portal._ends[0], view.viewpoint) > 0)
    ]


def _visible_side(outline: Outline, viewpoint: Viewpoint) -> int:
    """1 if the front is seen, and −1 if the back is."""
    is_parallel = viewpoint.is_parallel
    toward = -viewpoint.from_film[:, 2] if is_parallel else viewpoint.origin - outline.center
    return 1 if toward @ outline.axes[2] > 0 else -1


def _depth_offset(outline: Outline, viewpoint: Viewpoint) -> float:
    return _DEPTH_OFFSET * (float(np.linalg.norm(viewpoint.origin - outline.center)) + outline.size)


def _offset_draw(draw: Draw, outline: Outline, viewpoint: Viewpoint) -> Draw:
    matrix = draw.matrix.copy()
    matrix[:, 3] += (
        _visible_side(outline, viewpoint) * _depth_offset(outline, viewpoint) * outline.axes[2]
    )
    return draw._replace(matrix=matrix)
