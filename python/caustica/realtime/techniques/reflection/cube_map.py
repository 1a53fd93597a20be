"""Reflections from one static, prefiltered cube map."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caustica.base.values import Floats, integer, number, vector
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import Draw
from caustica.shading.materials import Diffuse, Emitter

_LEAST_SIDE = 16  # of a blurred level
_LEAST_ROUGHNESS = 0.25  # of the surfaces that the map shows


class CubeMap(Technique):
    """Six pictures from one place, drawn once at time 0 with the other techniques' light. Every
    surface looks them up by direction alone, as if all that they show were infinitely far away.

    position: of the probe. By default the middle of the box round all shiny objects, or the top of
        it if there is water below the camera. Shiny objects round the probe are left out; and by
        default all but floors and walls, which would otherwise show themselves.
    size: the texels along a face.
    blur: a roughness that every surface has besides its own. The map is filtered by GGX lobes into
        a chain of levels (Karis 2013), and roughness chooses among them.
    """

    roles = ("cube map",)

    position: ArrayLike | None = None
    size: int = 128
    blur: float = 0.02

    def __post_init__(self) -> None:
        self._set(
            size=integer("size", self.size, 8, 1024),
            blur=number("blur", self.blur, 0, 1),
        )
        if self.position is not None:
            self._set(position=vector("position", self.position))

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        self._chain(view)  # now, since a pass within the frame may have other techniques
        return draw(view)

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        if chain := self._chain(view):
            radiance = view.run(
                "cube_reflection", surfaces.shape, surfaces, blur=self.blur, **chain
            )
        return radiance

    def _chain(self, view: View) -> dict[str, Any]:
        """Empty if nothing is shiny."""

        def find() -> dict[str, Any]:
            shiny = [d for d in view.world.draws if not isinstance(d.material, Diffuse | Emitter)]
            if not shiny:
                return {}
            probe = _probe(view, shiny) if self.position is None else np.array(self.position)
            hidden = frozenset(
                d.id
                for d in shiny
                if (_holds(d, probe) or (self.position is None and _is_compact(d)))
                and not _holds(d, view.main.eye)
            )
            reflections = view.uses("reflection")
            lighting = tuple(t for t in view.techniques if t.in_subviews and t not in reflections)
            still = view.subview(
                techniques=(*lighting, _Roughened()), hidden=hidden, time=0, previous=None
            )
            key = CubeMap, self.size, *probe, hidden, lighting
            return view.baked(key, lambda: _prefiltered(still, probe, self.size))

        return view.once(self, find)


class _Roughened(Technique):
    """Within the map. A sharp glint would fill one texel, and be right from the probe alone."""

    def surface(self, view: View, surfaces: GBuffer) -> None:
        np.maximum(surfaces.roughness, _LEAST_ROUGHNESS, out=surfaces.roughness)


def _holds(draw: Draw, point: Floats) -> bool:
    return bool(((draw.bounds[0] <= point) & (point <= draw.bounds[1])).all())


def _is_compact(draw: Draw) -> bool:
    """Unlike a floor or a wall."""
    sides = np.ptp(draw.bounds, axis=0)
    return bool(sides.min() > 0.1 * sides.max())


def _probe(view: View, shiny: list[Draw]) -> Floats:
    ends = np.array([draw.bounds for draw in shiny]).reshape(-1, 3).T
    finite = [axis[np.isfinite(axis)] if np.isfinite(axis).any() else np.zeros(1) for axis in ends]
    probe = np.array([(axis.min() + axis.max()) / 2 for axis in finite])
    for waves in view.world.waves.values():
        if waves.holds(view.main.eye) and view.main.eye[2] < waves.water.level:
            return np.append(probe[:2], min(probe[2], waves.water.level - waves.reach))
    return np.append(probe[:2], finite[2].max()) if view.world.waves else probe


def _faces(probe: Floats, side: int) -> Iterator[Viewpoint]:
    """Along +x, −x, +y and so on. Their outermost texels lie on the cube's edges, so that
    neighbours agree there and filtering leaves no seam."""
    step = 2 / (side - 1)
    for axis in range(3):
        ahead, across, down = np.roll(np.eye(3), -axis, axis=0)
        for sign in (1, -1):
            corner = sign * ahead - (1 + step / 2) * (across + down)
            yield Viewpoint(probe, np.c_[step * across, step * down, corner], False, side, side)


def _prefiltered(view: View, probe: Floats, size: int) -> dict[str, Any]:
    """An atlas with a column of six faces for each level; and for each level its left edge, its
    side and its roughness, which doubles as the side halves."""
    count = int(np.ceil(np.log2(size)))
    sides = [max(size >> level, min(size, _LEAST_SIDE)) for level in range(count)]
    roughness = [0, *(min(2 ** (level + 1) / size, 1) for level in range(1, count))]
    lefts = np.cumsum([0, *sides])
    levels = np.c_[lefts[:-1], sides, roughness]
    pictures = []
    for face in _faces(probe, size):
        own = view.but(viewpoint=face, main=face, memory={}, shared={})
        pictures.append(own.draw(own.sky(-own.opaque.toward)))  # suns are highlights already
    columns = [np.s_[: 6 * side, x : x + side] for x, side in zip(lefts, sides, strict=False)]
    mipmaps = np.zeros((6 * size, lefts[-1], 3), np.float32)
    for column, side in zip(columns, sides, strict=True):
        pictures = [_shrunk(picture, side) for picture in pictures]
        mipmaps[column] = np.concatenate(pictures)
    atlas = mipmaps.copy()
    for column, side, alpha in zip(columns[1:], sides[1:], roughness[1:], strict=True):
        rays = [view.run("eye_rays", f.shape, viewpoint=f.packed)[0] for f in _faces(probe, side)]
        inputs = {"direction": np.concatenate(rays), "atlas": mipmaps, "levels": levels}
        atlas[column] = view.run("cube_filter", (6 * side, side), roughness=alpha, **inputs)
    return {"atlas": atlas, "levels": levels}


def _shrunk(face: Image, side: int) -> Image:
    """By a tent filter."""
    if side == len(face):
        return face
    gaps = np.arange(side)[:, None] - np.linspace(0, side - 1, len(face))
    tent = np.maximum(1 - np.abs(gaps), 0).astype(np.float32)
    tent /= tent.sum(axis=1, keepdims=True)
    shrunk: Image = (tent @ face.transpose(2, 0, 1).copy() @ tent.T).transpose(1, 2, 0)
    return shrunk
