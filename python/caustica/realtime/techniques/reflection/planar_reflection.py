"""Reflections in water and flat mirrors, from a mirrored camera."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from caustica import _core
from caustica.base.values import Floats, integer, length, number
from caustica.geometry.shapes import affine
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.lights import Lamp
from caustica.realtime.scene.world import object_names
from caustica.shading.materials import Diffuse, Emitter, Metal, Mirror
from caustica.shading.textures import PlainColorLike, plain_color

from .render_targets import Mask, covering

_POLISHED = 0.05  # the most roughness of a mirror that is chosen by default
_VOTERS = 64  # the pixels that are asked which plane is the largest
_CLIP_GAP = 1e-5  # of the camera's distance: what lies in the plane is not in its reflection


class PlanarReflection(Technique):
    """The scene is drawn again for each plane, from the camera's image in it.

    objects: the names of waters, rectangles, disks, boxes or flat meshes. By default every water,
        and every such mirror or metal that is polished.
    resolution: the texture's share of the pixels along each side.
    tint: a colour that multiplies the reflection, besides Fresnel's weight.
    distortion: how far off the reflected things are taken to be, where a wave or a bump turns the
        ray, as a share of the surface's own depth. With 0 they are not bent.
    max_distance, without: objects so many metres from the camera, or so named, are left out.
    every: the texture is drawn on every n-th frame, and reused in between.
    planes: the most that have a pass, in each layer: water, and then the largest on screen.
    """

    roles = ("planar reflection",)
    order = 20

    objects: str | Iterable[str] | None = None
    resolution: float = 0.5
    tint: PlainColorLike = 1
    distortion: float = 0.15
    max_distance: float | None = None
    without: str | Iterable[str] = ()
    every: int = 1
    planes: int = 4

    def __post_init__(self) -> None:
        self._set(
            resolution=number("resolution", self.resolution, 0, 1, above=True),
            tint=plain_color("tint", self.tint, 1),
            distortion=number("distortion", self.distortion, 0, 1000),
            without=object_names("without", self.without),
            every=integer("every", self.every, 1, 1_000_000),
            planes=integer("planes", self.planes, 1, 64),
        )
        if self.objects is not None:
            self._set(objects=object_names("objects", self.objects))
        if self.max_distance is not None:
            self._set(max_distance=length("max_distance", self.max_distance))

    def check(self, view: View) -> None:
        view.world.ids_named(self.without)
        named = view.world.ids_named(self.objects or ())
        for draw in (draw for draw in view.world.draws if draw.id in named):
            refusal = f"PlanarReflection cannot use {view.world.scene.objects[draw.id].name!r}"
            if isinstance(draw.material, Diffuse | Emitter):
                raise ValueError(f"{refusal}: its material has no mirror reflection")
            if not _is_flat(draw):
                raise ValueError(f"{refusal}: it is not water, a box or a flat shape")

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        """An emitter is in the mirror's picture, so its lamp must not add a highlight."""
        if lamp.object < 0 or lamp.object in self._dropped(view):
            return None
        if not (masks := [mask for _, mask in self._mirrors(view, surfaces)]):
            return None
        is_matt = surfaces.albedo.any(axis=-1) & (surfaces.clarity < 1)
        return np.asarray(is_matt | ~np.any(masks, axis=0), np.float32)

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        view.publish("planar_reflection", np.zeros_like(radiance), surfaces.mask)
        for plane, mask in self._mirrors(view, surfaces):
            assert surfaces.reflected is not None
            radiance = view.run(
                "planar_reflection",
                surfaces.shape,
                surfaces,
                is_mirror=mask,
                given=radiance,
                sky=view.sky(surfaces.reflected),
                plane=plane,
                tint=rgb_of(plain_color("tint", self.tint)),
                distortion=self.distortion,
                **self._texture(view, surfaces, plane, mask),
            )
            view.publish("planar_reflection", radiance, mask)
        return radiance

    def _mirrors(self, view: View, surfaces: GBuffer) -> list[tuple[Floats, Mask]]:
        """The planes that have a pass, and their pixels."""
        if surfaces.raster is None:
            return []
        known: WeakKeyDictionary[GBuffer, list[tuple[Floats, Mask]]]
        known = view.once((self, "mirrors"), WeakKeyDictionary)
        if surfaces not in known:
            ids = view.once((self, "reflectors"), lambda: self._reflectors(view))
            waters = ids & view.world.waves.keys()
            found = chain(_levels(view, surfaces, waters), _faces(surfaces, ids - waters))
            known[surfaces] = list(islice(found, self.planes))
        return known[surfaces]

    def _reflectors(self, view: View) -> frozenset[int]:
        if self.objects is not None:
            return view.world.ids_named(self.objects)
        return frozenset(view.world.waves) | {
            draw.id
            for draw in view.world.draws
            if isinstance(draw.material, Mirror | Metal)
            and draw.material.roughness <= _POLISHED
            and _is_flat(draw)
        }

    def _texture(self, view: View, surfaces: GBuffer, plane: Floats, mask: Mask) -> dict[str, Any]:
        """The main view's are kept from frame to frame, each with the camera that drew it."""
        if self.every == 1 or view.level:
            return self._drawn(view, surfaces, plane, mask, is_kept=False)
        key = self, surfaces.is_clear, *plane.round(4)
        is_stale = view.previous is not None and view.number % self.every
        old = view.previous.memory.get(key) if view.previous and is_stale else None
        texture: dict[str, Any] = old or self._drawn(view, surfaces, plane, mask, is_kept=True)
        view.memory[key] = texture
        return texture

    def _drawn(
        self, view: View, surfaces: GBuffer, plane: Floats, mask: Mask, *, is_kept: bool
    ) -> dict[str, Any]:
        """One that is kept is drawn whole, since later frames may show more of the mirror."""
        film, on_mirror = covering(view.viewpoint, mask, self.resolution)
        if is_kept:
            whole = view.viewpoint.scaled(self.resolution)
            left, top = whole.places(film.points(0, 0, 1))[:2].round().astype(int)
            below, right = whole.height - film.height - top, whole.width - film.width - left
            film, on_mirror = whole, np.pad(on_mirror, ((top, below), (left, right)))
        normal, offset = plane[:3], plane[3]
        gap = _CLIP_GAP * (float(surfaces.z[mask].min()) + 0.1 * abs(offset))
        mirrored = view.subview(
            film.moved(affine(np.eye(3) - 2 * np.outer(normal, normal), -2 * offset * normal)),
            techniques=tuple(t for t in view.techniques if t.in_subviews and t is not self),
            clip=np.append(normal, offset - gap),
            hidden=self._dropped(view)
            | set(np.bincount(surfaces.object[mask]).nonzero()[0].tolist()),
            where=None if is_kept else on_mirror,
        )
        view.counts["reflection_passes"] += 1
        sky = view.sky(-mirrored.opaque.toward)
        color = mirrored.draw(sky)  # with no sun, which the mirror has as a highlight
        alpha = (mirrored.opaque.mask | (color != sky).any(axis=-1))[..., None]
        picture = np.concatenate([color * alpha, alpha], axis=-1, dtype=np.float32)
        return {"viewpoint": mirrored.viewpoint.packed, "picture": picture, "on_mirror": on_mirror}

    def _dropped(self, view: View) -> frozenset[int]:
        dropped = view.hidden | view.world.ids_named(self.without)
        if self.max_distance is None:
            return dropped
        draws, eye = view.world.draws, view.viewpoint.eye
        low, high = np.array([draw.bounds for draw in draws]).swapaxes(0, 1)
        is_far = np.linalg.norm(np.clip(eye, low, high) - eye, axis=1) > self.max_distance
        return dropped | {draw.id for draw, far in zip(draws, is_far, strict=True) if far}


def _is_flat(draw: Draw) -> bool:
    if draw.kind == "mesh" and len(draw.model.faces):
        spreads = np.linalg.eigvalsh(np.cov(draw.model.vertices.T))
        return bool(spreads[0] <= 1e-10 * spreads[2])
    flat_faced = _core.SHAPE_RECTANGLE, _core.SHAPE_DISK, _core.SHAPE_BOX
    return draw.kind == "water" or draw.base in flat_faced


def _levels(view: View, surfaces: GBuffer, ids: Iterable[int]) -> Iterator[tuple[Floats, Mask]]:
    """Each water's level, from above and from below, and its pixels. Planes face the viewer."""
    for water in sorted(ids) if surfaces.is_clear else ():
        on_top = (surfaces.object == water) & (surfaces.true_normal[..., 2] != 0)
        plane = np.array([0, 0, 1, -view.world.waves[water].water.level])
        for side, is_front in ((1, 1), (-1, 0)):
            if (mask := on_top & (surfaces.is_front == is_front)).any():
                yield side * plane, mask


def _faces(surfaces: GBuffer, ids: frozenset[int]) -> Iterator[tuple[Floats, Mask]]:
    """The same for flat faces, about the largest first. Those in one plane come together."""
    pixels = np.flatnonzero(np.isin(surfaces.object, list(ids)))
    normals, points = (a.reshape(-1, 3)[pixels] for a in (surfaces.true_normal, surfaces.position))
    depths, offsets = surfaces.z.ravel()[pixels], np.einsum("ij,ij->i", normals, points)
    slack = 1e-5 * (depths + np.abs(offsets))

    def are_coplanar(these: Any, those: Any) -> Any:
        is_parallel = normals[these] @ normals[those].T > 1 - 1e-5
        gaps = np.abs(offsets[these, None] - offsets[those])
        return is_parallel & (gaps <= slack[these, None] + slack[those])

    left = np.arange(len(pixels))
    while len(left):
        voters = left[:: len(left) // _VOTERS + 1]
        winner = voters[are_coplanar(voters, voters).sum(axis=0).argmax()]
        is_on = are_coplanar(left, [winner])[:, 0] | (left == winner)
        members, left = left[is_on], left[~is_on]
        nearest = members[depths[members].argmin()]  # where float32 is at its best
        normal = normals[nearest] / np.linalg.norm(normals[nearest].astype(float))
        mask = np.zeros(surfaces.shape, bool)
        mask.flat[pixels[members]] = True
        yield np.append(normal, -normal @ points[nearest].astype(float)), mask
