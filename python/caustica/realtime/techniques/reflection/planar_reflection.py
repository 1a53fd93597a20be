"""Planar reflections, drawn from a mirrored camera."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from caustica import _core
from caustica.base.values import Floats, integer, length, number
from caustica.geometry.shapes import affine
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import rgb_of
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.lights import Lamp
from caustica.realtime.scene.world import object_names
from caustica.shading.materials import Diffuse, Emitter, Metal, Mirror
from caustica.shading.textures import PlainColorLike, plain_color

from .render_targets import Mask, scissored

_MAX_ROUGHNESS = 0.05  # GGX α up to which a mirror or metal is chosen by default
_PLANE_SAMPLES = 64  # pixels sampled to estimate which plane is largest on screen
_CLIP_OFFSET = 1e-5  # of the camera's distance: keeps coplanar geometry out of the reflection
_ORIGIN_WEIGHT = 0.1  # of the plane's distance from the origin, added to that for float32 rounding
_COPLANAR_TOLERANCE = 1e-5  # on 1 − cos between normals, and on offsets relative to distance
_FLAT_VARIANCE = 1e-10  # least over greatest principal variance of a flat mesh's vertices
_KEY_DECIMALS = 4  # of a plane's coefficients, by which it is recognised in the next frame


class PlanarReflection(Technique):
    """Draws the scene again for each reflecting plane, from the camera mirrored in it.

    The tinted lookup, before the Fresnel weight, is the AOV "planar_reflection".

    Parameters
    ----------
    objects : str or iterable of str, optional
        Names of waters, rectangles, disks, boxes or flat meshes. By default, all water, and all
        such mirrors and metals with a roughness up to 0.05.
    resolution : float, default 0.5
        Size of the render target along each side, relative to the view.
    tint : colour, default 1
        Factor on the reflection, in addition to the Fresnel weight.
    distortion : float, default 0.15
        Assumed distance of the reflected objects, relative to the surface's depth. It scales the
        offset of the lookup by waves and normal maps; 0 disables that.
    max_distance : float, optional
        Objects farther than this from the camera, in metres, are not reflected.
    without : str or iterable of str, default ()
        Names of objects that are not reflected.
    every : int, default 1
        Redraw on every n-th frame, and reuse the texture of `previous` in between.
    planes : int, default 4
        Most passes for each layer: water first, then the largest planes on screen.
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
            problem = f"PlanarReflection cannot use {view.world.scene.objects[draw.id].name!r}"
            if isinstance(draw.material, Diffuse | Emitter):
                raise ValueError(f"{problem}: its material has no mirror reflection")
            if not _is_flat(draw):
                raise ValueError(f"{problem}: it is not water, a box or a flat shape")

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        """Removes the highlight of an emitter's light where the emitter itself is reflected."""
        if lamp.object < 0 or lamp.object in self._excluded(view):
            return None
        if not (masks := [mask for _, mask in self._mirrors(view, surfaces)]):
            return None
        is_diffuse = surfaces.albedo.any(axis=-1) & (surfaces.clarity < 1)
        return np.asarray(is_diffuse | ~np.any(masks, axis=0), np.float32)

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        view.publish("planar_reflection", np.zeros_like(radiance), surfaces.mask)
        for plane, mask in self._mirrors(view, surfaces):
            assert surfaces.reflected is not None
            radiance = view.run(
                "planar_reflection",
                surfaces.shape,
                surfaces,
                is_mirror=mask,
                fallback=radiance,
                sky=view.sky(surfaces.reflected),
                plane=plane,
                tint=rgb_of(plain_color("tint", self.tint)),
                distortion=self.distortion,
                **self._texture(view, surfaces, plane, mask),
            )
            view.publish("planar_reflection", radiance, mask)
        return radiance

    def _mirrors(self, view: View, surfaces: GBuffer) -> list[tuple[Floats, Mask]]:
        """The planes that get a pass, each with the mask of its pixels."""
        if surfaces.raster is None:
            return []
        known: WeakKeyDictionary[GBuffer, list[tuple[Floats, Mask]]]
        known = view.once((self, "mirrors"), WeakKeyDictionary)
        if surfaces not in known:
            ids = view.once((self, "reflectors"), lambda: self._reflectors(view))
            waters = ids & view.world.waters.keys()
            found = chain(
                _water_planes(view, surfaces, waters), _face_planes(surfaces, ids - waters)
            )
            known[surfaces] = list(islice(found, self.planes))
        return known[surfaces]

    def _reflectors(self, view: View) -> frozenset[int]:
        if self.objects is not None:
            return view.world.ids_named(self.objects)
        return frozenset(view.world.waters) | {
            draw.id
            for draw in view.world.draws
            if isinstance(draw.material, Mirror | Metal)
            and draw.material.roughness <= _MAX_ROUGHNESS
            and _is_flat(draw)
        }

    def _texture(self, view: View, surfaces: GBuffer, plane: Floats, mask: Mask) -> dict[str, Any]:
        """The main view's textures are reused across frames, with the cameras that drew them."""
        if self.every == 1 or view.level:
            return self._render_texture(view, surfaces, plane, mask, is_reused=False)
        key = self, surfaces.is_clear, *plane.round(_KEY_DECIMALS)
        is_stale = view.previous is not None and view.number % self.every
        old = view.previous.memory.get(key) if view.previous and is_stale else None
        texture: dict[str, Any] = old or self._render_texture(
            view, surfaces, plane, mask, is_reused=True
        )
        view.memory[key] = texture
        return texture

    def _render_texture(
        self, view: View, surfaces: GBuffer, plane: Floats, mask: Mask, *, is_reused: bool
    ) -> dict[str, Any]:
        """A texture for reuse is not scissored, since later frames may see more of the mirror."""
        film, on_mirror = scissored(view.viewpoint, mask, self.resolution)
        if is_reused:
            full = view.viewpoint.scaled(self.resolution)
            left, top = full.places(film.points(0, 0, 1))[:2].round().astype(int)
            below, right = full.height - film.height - top, full.width - film.width - left
            film, on_mirror = full, np.pad(on_mirror, ((top, below), (left, right)))
        normal, offset = plane[:3], plane[3]
        clip_offset = _CLIP_OFFSET * (float(surfaces.z[mask].min()) + _ORIGIN_WEIGHT * abs(offset))
        mirrored = view.subview(
            film.moved(affine(np.eye(3) - 2 * np.outer(normal, normal), -2 * offset * normal)),
            techniques=tuple(t for t in view.techniques if t.in_subviews and t is not self),
            clip=np.append(normal, offset - clip_offset),
            hidden=self._excluded(view)
            | set(np.bincount(surfaces.object[mask]).nonzero()[0].tolist()),
            where=None if is_reused else on_mirror,
        )
        view.counts["reflection_passes"] += 1
        sky = view.sky(-mirrored.opaque.toward)
        color = mirrored.draw(sky)  # without sun disks, which are already specular highlights
        alpha = (mirrored.opaque.mask | (color != sky).any(axis=-1))[..., None]
        texture = np.concatenate([color * alpha, alpha], axis=-1, dtype=np.float32)
        return {"viewpoint": mirrored.viewpoint.packed, "texture": texture, "on_mirror": on_mirror}

    def _excluded(self, view: View) -> frozenset[int]:
        excluded = view.hidden | view.world.ids_named(self.without)
        if self.max_distance is None:
            return excluded
        draws, eye = view.world.draws, view.viewpoint.eye
        low, high = np.array([draw.bounds for draw in draws]).swapaxes(0, 1)
        is_far = np.linalg.norm(np.clip(eye, low, high) - eye, axis=1) > self.max_distance
        return excluded | {draw.id for draw, far in zip(draws, is_far, strict=True) if far}


def _is_flat(draw: Draw) -> bool:
    if draw.kind == "mesh" and len(draw.model.faces):
        variances = np.linalg.eigvalsh(np.cov(draw.model.vertices.T))
        return bool(variances[0] <= _FLAT_VARIANCE * variances[2])
    flat_faced = _core.SHAPE_RECTANGLE, _core.SHAPE_DISK, _core.SHAPE_BOX
    return draw.kind == "water" or draw.base in flat_faced


def _water_planes(
    view: View, surfaces: GBuffer, ids: Iterable[int]
) -> Iterator[tuple[Floats, Mask]]:
    """Each water's level, from above and from below, and its pixels. Planes face the viewer."""
    for water in sorted(ids) if surfaces.is_clear else ():
        on_top = (surfaces.object == water) & (surfaces.true_normal[..., 2] != 0)
        plane = np.array([0, 0, 1, -view.world.waters[water].water.level])
        for side, is_front in ((1, 1), (-1, 0)):
            if (mask := on_top & (surfaces.is_front == is_front)).any():
                yield side * plane, mask


def _face_planes(surfaces: GBuffer, ids: frozenset[int]) -> Iterator[tuple[Floats, Mask]]:
    """The planes of flat faces and their pixels, roughly largest first. Coplanar faces merge."""
    pixels = np.flatnonzero(np.isin(surfaces.object, list(ids)))
    normals, points = (a.reshape(-1, 3)[pixels] for a in (surfaces.true_normal, surfaces.position))
    depths, offsets = surfaces.z.ravel()[pixels], np.einsum("ij,ij->i", normals, points)
    tolerance = _COPLANAR_TOLERANCE * (depths + np.abs(offsets))

    def are_coplanar(these: Any, those: Any) -> Any:
        is_parallel = normals[these] @ normals[those].T > 1 - _COPLANAR_TOLERANCE
        gaps = np.abs(offsets[these, None] - offsets[those])
        return is_parallel & (gaps <= tolerance[these, None] + tolerance[those])

    remaining = np.arange(len(pixels))
    while len(remaining):
        samples = remaining[:: len(remaining) // _PLANE_SAMPLES + 1]
        largest = samples[are_coplanar(samples, samples).sum(axis=0).argmax()]
        is_on = are_coplanar(remaining, [largest])[:, 0] | (remaining == largest)
        members, remaining = remaining[is_on], remaining[~is_on]
        nearest = members[depths[members].argmin()]  # has the least float32 error
        normal = normals[nearest] / np.linalg.norm(normals[nearest].astype(float))
        mask = np.zeros(surfaces.shape, bool)
        mask.flat[pixels[members]] = True
        yield np.append(normal, -normal @ points[nearest].astype(float)), mask
