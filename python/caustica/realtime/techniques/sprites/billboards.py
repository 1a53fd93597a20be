"""Impostors: cards that face the camera, in place of models."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import MAX_LENGTH, Floats, integer, number
from caustica.realtime.pipeline.bounds import stretches
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.world import World, object_names
from caustica.scene.portals import Threshold

from .impostors import Impostor, axes_from, impostor_of, write_texels
from .part_bakes import baked_part
from .quads import quad_inputs


class Billboards(Technique):
    """Opaque shapes and meshes become cards, each with a picture from the nearest of a few
    directions. The pictures hold normals, depths and texture coordinates, so cards are lit as
    surfaces are, and all the copies of a model share them. Shadows and reflections keep the models.

    objects, distance: it replaces those that have one of these names, and are wholly beyond so
        many metres. Either may be left out; with neither, it replaces those that look no larger
        than half of `resolution`.
    resolution: the side of a picture, in texels.
    views: the directions round the model's own z axis, from +x; they are as far apart in elevation.
        They turn and stretch with each copy.
    """

    roles = ("billboards",)
    order = -80
    in_subviews = False

    objects: str | Iterable[str] | None = None
    distance: float | None = None
    resolution: int = 64
    views: int = 16

    def __post_init__(self) -> None:
        if self.objects is not None:
            self._set(objects=object_names("objects", self.objects))
        if self.distance is not None:
            self._set(distance=number("distance", self.distance, 0, MAX_LENGTH))
        self._set(
            resolution=integer("resolution", self.resolution, 1, 1024),
            views=integer("views", self.views, 1, 360),
        )

    def check(self, view: View) -> None:
        named = view.world.ids_named(self.objects) if self.objects else ()
        for draw in view.world.draws:
            if draw.id in named and not _can_replace(draw):
                raise ValueError(
                    f"Billboards cannot replace {view.world.scene.objects[draw.id].name!r}: "
                    "only opaque shapes and meshes, not glass, water, portals or fields"
                )

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        replaced = {draw.id for draw in self._chosen(view).draws}
        return [draw for draw in draws if draw.id not in replaced]

    def surface(self, view: View, surfaces: GBuffer) -> None:
        if surfaces.raster is None or surfaces.is_clear or not (cards := self._chosen(view)).draws:
            return
        view.counts.update(billboards=len(cards.draws), triangles=2 * len(cards.draws))
        x, y, z = _toward_eye(view, cards).T
        angles = np.c_[np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]
        impostors, layers = self._impostors(view, cards, angles)
        sides = axes_from(*angles.T)[:, :2] @ cards.matrices[:, :, :3].swapaxes(1, 2)
        across, up = (2 * cards.radii[:, None, None] * sides).swapaxes(0, 1)
        depth = view.viewpoint.to_film[2]
        card, texel, depths = view.run(
            "find_impostors",
            surfaces.shape,
            ceiling=surfaces.raster.z,
            points=np.array([impostor.points for impostor in impostors]),
            layers=layers,
            to_depth=depth[:3] @ cards.matrices + (0, 0, 0, depth[3]),
            **quad_inputs(view, cards.matrices[:, :, 3], across, up),
        )
        pixels = np.nonzero(card >= 0)
        numbers, places = card[pixels], texel[pixels]
        texels, shown = np.empty(len(numbers), impostors[0].texels.dtype), layers[numbers]
        for layer in np.unique(shown):
            texels[shown == layer] = impostors[layer].texels[places[shown == layer]]
        write_texels(view, surfaces, pixels, texels, depths[pixels], cards.draws, numbers)

    def _chosen(self, view: View) -> _Models:
        def choose() -> _Models:
            models = view.baked("billboard models", lambda: _models_of(view.world))
            radii = models.radii * stretches(models.matrices[:, :, :3])
            gaps = np.linalg.norm(models.matrices[:, :, 3] - view.main.eye, axis=1) - radii
            ids = np.array([draw.id for draw in models.draws], int)
            kept = (gaps > (self.distance or 0)) & ~np.isin(ids, list(view.hidden))
            if self.objects is not None:
                kept &= np.isin(ids, list(view.world.ids_named(self.objects)))
            else:  # a rectangle is a card already
                kept &= np.array([len(draw.model.faces) > 2 for draw in models.draws], bool)
            if self.objects is None and self.distance is None:
                kept &= 4 * radii <= self.resolution * view.main.pixel_width(gaps)
            return _Models(list(compress(models.draws, kept)), *(a[kept] for a in models[1:]))

        return view.once((self, view.hidden), choose)

    def _impostors(
        self, view: View, cards: _Models, angles: Floats
    ) -> tuple[list[Impostor], NDArray[np.intp]]:
        """Those that are needed, and which of them each card shows."""
        step = 2 * np.pi / self.views
        turns, tilts = np.rint(angles / step).astype(int).T
        keys = np.c_[cards.kinds, turns % self.views, tilts]
        _, firsts, layers = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        impostors, bake = [], ("impostors", self.resolution, self.views)
        for n in firsts:
            axes = axes_from(step * turns[n], np.clip(step * tilts[n], -np.pi / 2, np.pi / 2))
            make = functools.partial(
                impostor_of, view, cards.draws[n], cards.radii[n], axes, self.resolution
            )
            impostors.append(baked_part(view, bake, tuple(keys[n]), make))
        return impostors, layers.ravel()


class _Models(NamedTuple):
    """radii: in each model's own units. kinds: the same for those that can share pictures."""

    draws: list[Draw]
    matrices: Floats
    radii: Floats
    kinds: NDArray[np.intp]


def _can_replace(draw: Draw) -> bool:
    is_solid = not draw.is_clear and not isinstance(draw.material, Threshold)
    return is_solid and draw.kind in ("shape", "mesh")


def _models_of(world: World) -> _Models:
    draws = list(filter(_can_replace, world.draws))
    seen: dict[tuple[int, object], int] = {}
    keys = ((id(draw.model), getattr(draw.material, "normal_map", None)) for draw in draws)
    kinds = [seen.setdefault(key, n) for n, key in enumerate(keys)]
    radii = {n: np.linalg.norm(draws[n].model.vertices, axis=1).max() for n in seen.values()}
    return _Models(
        draws,
        np.reshape([draw.matrix for draw in draws], (-1, 3, 4)),
        np.array([radii[kind] or 1 for kind in kinds], float),
        np.array(kinds, np.intp),
    )


def _toward_eye(view: View, cards: _Models) -> Floats:
    """In each model's own coordinates."""
    toward = view.main.eye - cards.matrices[:, :, 3]
    if view.main.is_parallel:
        toward[:] = -view.main.from_film[:, 2]
    return np.linalg.solve(cards.matrices[:, :, :3], toward[..., None])[..., 0].astype(float)
