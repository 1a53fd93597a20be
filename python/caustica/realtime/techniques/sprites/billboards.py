"""Billboards: camera-facing impostors in place of distant models."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import MAX_LENGTH, Floats, integer, number
from caustica.realtime.pipeline.bounds import max_scales
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.world import World, object_names
from caustica.scene.portals import PortalSurface

from .impostors import Impostor, axes_from, impostor_of, write_texels
from .quads import quad_inputs


class Billboards(Technique):
    """Replaces opaque shapes and meshes with camera-facing impostors.

    Each quad shows the nearest of a set of baked views. These store normals, depths and uv, so
    impostors are lit like any surface, and all instances of a model share them. Shadows and
    reflections still use the models.

    Parameters
    ----------
    objects : str or iterable of str, optional
        Replace only objects with these names.
    distance : float, optional
        Replace only objects that are wholly beyond this distance, in metres. If neither this nor
        `objects` is given, those at most `resolution` / 2 pixels across are replaced.
    resolution : int, default 64
        Side of an impostor, in texels.
    views : int, default 16
        Baked azimuths about the model's z axis, from +x. Elevations have the same spacing. The
        directions are in model space, so they rotate and scale with each instance.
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
        right, up = (2 * cards.radii[:, None, None] * sides).swapaxes(0, 1)
        depth = view.viewpoint.to_film[2]
        card, texel, depths = view.run(
            "find_impostors",
            surfaces.shape,
            ceiling=surfaces.raster.z,
            points=np.array([impostor.points for impostor in impostors]),
            layers=layers,
            to_depth=depth[:3] @ cards.matrices + (0, 0, 0, depth[3]),
            **quad_inputs(view, cards.matrices[:, :, 3], right, up),
        )
        pixels = np.nonzero(card >= 0)
        indices, texel_indices = card[pixels], texel[pixels]
        texels, shown = np.empty(len(indices), impostors[0].texels.dtype), layers[indices]
        for layer in np.unique(shown):
            texels[shown == layer] = impostors[layer].texels[texel_indices[shown == layer]]
        write_texels(view, surfaces, pixels, texels, depths[pixels], cards.draws, indices)

    def _chosen(self, view: View) -> _Instances:
        def choose() -> _Instances:
            instances = view.baked("billboard models", lambda: _instances_of(view.world))
            radii = instances.radii * max_scales(instances.matrices[:, :, :3])
            distances = np.linalg.norm(instances.matrices[:, :, 3] - view.main.eye, axis=1) - radii
            ids = np.array([draw.id for draw in instances.draws], int)
            selected = (distances > (self.distance or 0)) & ~np.isin(ids, list(view.hidden))
            if self.objects is not None:
                selected &= np.isin(ids, list(view.world.ids_named(self.objects)))
            else:  # a rectangle is already a quad
                selected &= np.array([len(draw.model.faces) > 2 for draw in instances.draws], bool)
            if self.objects is None and self.distance is None:
                selected &= 4 * radii <= self.resolution * view.main.pixel_width(distances)
            return _Instances(
                list(compress(instances.draws, selected)), *(a[selected] for a in instances[1:])
            )

        return view.once((self, view.hidden), choose)

    def _impostors(
        self, view: View, cards: _Instances, angles: Floats
    ) -> tuple[list[Impostor], NDArray[np.intp]]:
        """The impostors that are needed, and the index among them of each quad's."""
        step = 2 * np.pi / self.views
        azimuths, elevations = np.rint(angles / step).astype(int).T
        keys = np.c_[cards.groups, azimuths % self.views, elevations]
        _, firsts, layers = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        impostors, bake = [], ("impostors", self.resolution, self.views)
        for n in firsts:
            axes = axes_from(
                step * azimuths[n], np.clip(step * elevations[n], -np.pi / 2, np.pi / 2)
            )
            make = functools.partial(
                impostor_of, view, cards.draws[n], cards.radii[n], axes, self.resolution
            )
            impostors.append(_baked_impostor(view, bake, tuple(keys[n]), make))
        return impostors, layers.ravel()


class _Instances(NamedTuple):
    """`radii` are in model units. Instances with equal `groups` can share impostors."""

    draws: list[Draw]
    matrices: Floats
    radii: Floats
    groups: NDArray[np.intp]


def _baked_impostor(
    view: View, key: Hashable, part: Hashable, make: Callable[[], Impostor]
) -> Impostor:
    """Like `view.baked`, but all parts under `key` take up one entry of the scene's cache."""
    parts: dict[Hashable, Impostor] = view.baked(key, dict)
    if part not in parts:
        parts[part] = view.baked((key, part), make)
        del view.world.bakes[key, part]
    return parts[part]


def _can_replace(draw: Draw) -> bool:
    is_opaque = not draw.is_clear and not isinstance(draw.material, PortalSurface)
    return is_opaque and draw.kind in ("shape", "mesh")


def _instances_of(world: World) -> _Instances:
    draws = list(filter(_can_replace, world.draws))
    first_instance: dict[tuple[int, object], int] = {}
    keys = ((id(draw.model), getattr(draw.material, "normal_map", None)) for draw in draws)
    groups = [first_instance.setdefault(key, n) for n, key in enumerate(keys)]
    radii = {
        n: np.linalg.norm(draws[n].model.vertices, axis=1).max() for n in first_instance.values()
    }
    return _Instances(
        draws,
        np.reshape([draw.matrix for draw in draws], (-1, 3, 4)),
        np.array([radii[group] or 1 for group in groups], float),
        np.array(groups, np.intp),
    )


def _toward_eye(view: View, cards: _Instances) -> Floats:
    """The direction to the eye, in each instance's model space."""
    toward = view.main.eye - cards.matrices[:, :, 3]
    if view.main.is_parallel:
        toward[:] = -view.main.from_film[:, 2]
    return np.linalg.solve(cards.matrices[:, :, :3], toward[..., None])[..., 0].astype(float)
