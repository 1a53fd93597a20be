"""Portals by render-to-texture."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from caustica.base.values import integer, number
from caustica.geometry.shapes import affine
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import Draw
from caustica.scene.portals import Outline, Portal

from .render_targets import Mask, covering

_GAP = 4e-6  # of the camera's distance: how far a portal stands off a wall that it is flush with


class TexturePortals(Technique):
    """Each portal shows a picture from the camera as it would be beyond it. No light comes through.
    A scene with portals has one; by default, this.

    limit: the most portals in a row. The next is black.
    resolution: the textures' share of the pixels along each side.
    passes: the most pictures for one view, in all. The portals in sight share them equally, and so
        on within each; if there are too few, the smallest on screen are black.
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
            _stood_off(draw, portal._ends[0], view.viewpoint)
            if 0 <= draw.id < len(objects) and isinstance(portal := objects[draw.id], Portal)
            else draw
            for draw in draws
        ]

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """A portal is black, and emits its picture. That is drawn here, so that a pass which is
        never lit does not pay for it. Rays pass through portals by themselves."""
        if surfaces.raster is None or surfaces.is_clear or not self.limit:
            return irradiance
        in_sight = _in_sight(view, surfaces)[: self.passes]
        for rank, (i, portal) in enumerate(in_sight):
            share = len(range(rank, self.passes, len(in_sight)))
            within = replace(self, limit=self.limit - 1, resolution=1, passes=share - 1)
            mask = surfaces.object == i
            surfaces.emission[mask] = self._seen_through(view, portal, mask, within)
        return irradiance

    def _seen_through(self, view: View, portal: Portal, mask: Mask, within: Technique) -> Image:
        """A colour for each pixel of the mask."""
        (entrance, exit), (turn, zoom) = portal._ends, portal._leap
        film, needed = covering(view.viewpoint, mask, self.resolution)
        onward = _side_seen(entrance, film) * exit.axes[2]
        gap = 2 * zoom * _gap(entrance, film)
        beyond = view.subview(
            film.moved(affine(zoom * turn, exit.center - zoom * turn @ entrance.center)),
            techniques=tuple(within if t is self else t for t in view.techniques if t.in_subviews),
            clip=np.append(onward, -onward @ exit.center - gap),
            where=needed,
        )
        view.counts["portal_passes"] += 1
        picture = beyond.draw()
        whole = view.viewpoint.scaled(self.resolution)
        if whole.shape == mask.shape:
            return picture[needed]
        rows, columns = np.nonzero(mask)
        places = film.places(view.viewpoint.points(columns + 0.5, rows + 0.5, 1))[None, :, :2]
        colors: Image = view.run("portal_texture", (1, len(rows)), place=places, picture=picture)[0]
        return colors


def _in_sight(view: View, surfaces: GBuffer) -> list[tuple[int, Portal]]:
    """With their ids, from the largest on screen. The back of a door shows nothing."""
    objects = view.world.scene.objects
    areas = np.bincount(surfaces.object.ravel() + 1)[1 : len(objects) + 1]
    return [
        (i, portal)
        for i in np.argsort(-areas, kind="stable")[: np.count_nonzero(areas)].tolist()
        if isinstance(portal := objects[i], Portal)
        and (portal.exit is None or _side_seen(portal._ends[0], view.viewpoint) > 0)
    ]


def _side_seen(outline: Outline, viewpoint: Viewpoint) -> int:
    """1 for its front, and −1 for its back."""
    is_parallel = viewpoint.is_parallel
    toward = -viewpoint.from_film[:, 2] if is_parallel else viewpoint.origin - outline.center
    return 1 if toward @ outline.axes[2] > 0 else -1


def _gap(outline: Outline, viewpoint: Viewpoint) -> float:
    return _GAP * (float(np.linalg.norm(viewpoint.origin - outline.center)) + outline.size)


def _stood_off(draw: Draw, outline: Outline, viewpoint: Viewpoint) -> Draw:
    matrix = draw.matrix.copy()
    matrix[:, 3] += _side_seen(outline, viewpoint) * _gap(outline, viewpoint) * outline.axes[2]
    return draw._replace(matrix=matrix)
