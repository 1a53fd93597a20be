"""A scene as a baker has it: its opaque, static objects, and true rays among them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base import runtime
from caustica.base.values import Floats
from caustica.scene.scene import Object, Scene
from caustica.shading.materials import Emitter, Glass

from ..pipeline.gbuffer import GBuffer, Image
from ..pipeline.view import View
from ..scene.world import World

_VAST = 20  # times the size of all the rest
_MOST_VAST = 3  # objects: more than that are the walls of a room
_LAYERS = 64  # of surfaces along one line
_BATCH = 1 << 16  # rays
_BYTES_PER_LINE = 600


class Surfels(NamedTuple):
    """Points on the sides of surfaces, a row for each.

    axis, line: of the line that found it; the lines along an axis are numbered row by row.
    side: twice its object's id, and 1 more for the front.
    color: the albedo, with a mirror counted as matt.
    is_buried: whether it looks at the inside of something, as the floor under a box does.
    """

    axis: NDArray[np.intp]
    line: NDArray[np.intp]
    side: NDArray[np.int32]
    position: Image
    normal: Image
    color: Image
    is_buried: NDArray[np.bool_]

    def only(self, which: NDArray[Any]) -> Surfels:
        return Surfels._make(array[which] for array in self)

    @property
    def is_forward(self) -> NDArray[np.bool_]:
        """Whether it faces the way that its axis points."""
        return self.normal[np.arange(len(self.axis)), self.axis] > 0


class Stage:
    """Glass, water and portals are left out, so light goes straight through them.

    view: of what is left. ids: each of its objects' id in the whole scene.
    focus: (2, 3), about all but emitters and a vast ground. has_ground: whether there is one.
    """

    def __init__(self, view: View, left_out: tuple[str, ...] = ()) -> None:
        world, objects = view.world, view.world.scene.objects
        self.focus, self.has_ground = _focus(world)
        self.size = float(np.ptp(self.focus, axis=0).max()) or 1
        self.ids = [
            i
            for i, item in enumerate(objects)
            if isinstance(item, Object)
            and not isinstance(item.material, Glass)
            and item.name not in left_out
        ]
        if len(self.ids) < len(objects):
            world = World(Scene([objects[i] for i in self.ids], world.scene.lights))
        self.view = view.but(world=world, previous=None, memory={}, shared={}, layers={})
        # No light gets into what is sealed. A mesh may or may not be closed.
        self._is_sealed, self._has_inside = np.zeros((2, len(self.ids) + 1), bool)
        lamps = np.reshape([lamp.position for lamp in world.lamps if not lamp.is_sun], (-1, 3))
        for draw in world.draws:
            is_closed = draw.kind == "field" or (draw.kind == "shape" and not draw.is_open_shape)
            is_lit = ((lamps > draw.bounds[0]) & (lamps < draw.bounds[1])).all(axis=1).any()
            is_room = np.array_equal(draw.bounds, world.bounds)
            self._is_sealed[draw.id] = is_closed and not is_lit and not is_room
            self._has_inside[draw.id] = self._is_sealed[draw.id] or draw.kind != "shape"

    def lifted(self, points: Image, directions: Image) -> Image:
        """Just clear of the surfaces that they lie on."""
        gap = 1e-4 * self.size + 2e-6 * np.abs(points).sum(axis=-1, keepdims=True)
        lifted: Image = points + gap * directions
        return lifted

    def surfels(self, places: list[Floats], bounds: Floats) -> Surfels:
        """Both sides of all that lines along the three axes go through, within `bounds`: a layered
        depth cube (Lischinski and Rappoport 1998). `places` has their coordinates on each axis."""
        counts = [len(places[axis - 1]) * len(places[axis - 2]) for axis in range(3)]
        runtime.check_memory(f"a bake of {sum(counts):,} lines", _BYTES_PER_LINE * sum(counts))
        parts = [part for axis in range(3) for part in self._pierced(axis, places, bounds)]
        return Surfels._make(map(np.concatenate, zip(*parts, strict=True)))

    def direct(self, points: Image, normals: Image) -> Image:
        """The lamps' irradiance at points (n, 3), with traced shadows."""
        total, starts = np.zeros_like(points), self.lifted(points, normals)
        matt: dict[str, Any] = {"specular": np.zeros_like(points), "toward": normals}
        matt |= dict.fromkeys(("object", "grazing", "roughness", "ior"), np.zeros(len(points)))
        for lamp in self.view.world.lamps:
            light = self.view.run(
                "light",
                (1, len(points)),
                position=points,
                normal=normals,
                lamps=lamp.packed,
                **matt,
            )[0][0]
            lit = np.flatnonzero(light.any(axis=1))
            for some in np.array_split(lit, len(lit) // _BATCH + 1):
                offsets = lamp.position - starts[some]
                if lamp.is_parallel:
                    ways = -lamp.direction
                    distances = np.inf if lamp.is_sun else offsets @ ways
                else:
                    distances = np.linalg.norm(offsets, axis=1) + 1e-30
                    ways = offsets / distances[:, None]
                hits = self.view.cast(starts[some], ways)
                is_clear = (hits.z >= 0.999 * distances) | (hits.object == lamp.object)
                total[some[is_clear]] += light[some[is_clear]]
        return total

    def looks(
        self, points: Image, normals: Image, firsts: NDArray[Any], rays: int, seed: int = 0
    ) -> Iterator[GBuffer]:
        """What groups of points see, with rays spread by the cosine: (groups, rays), in batches.
        Group i has the points from `firsts[i]` up to the next."""
        starts, step = self.lifted(points, normals), max(_BATCH // rays, 1)
        for first in range(0, max(len(firsts) - 1, 1), step):
            some = firsts[first : first + step + 1]
            tables = {"points": starts, "normals": normals, "firsts": some}
            shape, key = (len(some) - 1, rays), first + (seed << 22)
            yield self.view.cast(*self.view.run("bake_rays", shape, seed=key, **tables))

    def sky_in(self, hits: GBuffer) -> Image:
        """The radiance along the rays that met nothing."""
        return self.view.sky(hits.toward * -(hits.object < 0).astype(np.float32)[..., None])

    def _pierced(self, axis: int, places: list[Floats], bounds: Floats) -> Iterator[Surfels]:
        way = np.eye(3, dtype=np.float32)[axis]
        rows, columns = np.meshgrid(places[axis - 1], places[axis - 2], indexing="ij")
        starts = np.full((rows.size, 3), bounds[0, axis])
        starts[:, axis - 1], starts[:, axis - 2] = rows.ravel(), columns.ravel()
        line, is_within = np.arange(rows.size), np.zeros(rows.size, bool)
        hits = self.view.cast(starts, way)
        for _ in range(_LAYERS):
            found = hits.mask & (hits.position[:, axis] <= bounds[1, axis])
            line, ids, is_front = line[found], hits.object[found], hits.is_front[found] > 0
            position, normal = hits.position[found], hits.true_normal[found]
            color = hits.albedo[found] + hits.specular[found]
            hits = self.view.cast(self.lifted(position, way), way)
            leaves = hits.mask & (hits.is_front == 0) & self._has_inside[hits.object]
            axes, sides = np.full_like(line, axis), 2 * ids + is_front
            near = Surfels(axes, line, sides, position, normal, color, is_within[found])
            yield near.only(is_front | ~self._is_sealed[ids])
            far = near._replace(side=sides ^ 1, normal=-normal, is_buried=leaves)
            yield far.only(~is_front | ~self._is_sealed[ids])
            is_within = is_front & self._has_inside[ids]
            if not len(line):
                break


def publish(view: View, surfaces: GBuffer, irradiance: Image) -> None:
    """The opaque layer's goes into the layer "ambient"."""
    if not surfaces.is_clear:
        view.publish("ambient", irradiance)


def _focus(world: World) -> tuple[Floats, bool]:
    draws = [d for d in world.draws if d.kind != "water" and not isinstance(d.material, Emitter)]
    boxes = [d.bounds for d in draws if np.isfinite(d.bounds).all()]
    has_endless = len(boxes) < len(draws)
    if not boxes:
        return np.array([[-2.0] * 3, [2.0] * 3]), has_endless
    ordered = np.array(sorted(boxes, key=lambda box: np.ptp(box, axis=0).max()))
    unions = np.stack(
        [np.minimum.accumulate(ordered[:, 0]), np.maximum.accumulate(ordered[:, 1])], axis=1
    )
    for count in range(max(len(boxes) - _MOST_VAST, 1), len(boxes)):
        rest, (low, high) = unions[count - 1], ordered[count]
        middle, sides = rest.mean(axis=0), high - low
        is_room = sides.min() > 0.3 * sides.max() and ((low < middle) & (middle < high)).all()
        if sides.max() > _VAST * np.ptp(rest, axis=0).max() and not is_room:
            return rest, True
    return unions[-1], has_endless
