"""Shadow volumes (Crow 1977), counted behind the surface (Everitt and Kilgard 2002)."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats, integer
from caustica.geometry.mesh import area_vectors
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.prepass import is_among_brightest
from caustica.realtime.pipeline.raster import Raster
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.lights import Lamp
from caustica.realtime.scene.models import Model, model

from .casters import MOST_LAMPS, casters

_CULLING = -70  # the order from which techniques drop what is out of sight
_ENDLESS = 1e6  # a volume's length, over the scene's size or its caster's distance from the lamp
_NEARER = np.float32(1 - 4e-6)  # takes a surface out of the volume that starts on it


class ShadowVolumes(Technique):
    """Each silhouette is drawn out away from the lamp, and a stencil counts the volumes that a
    pixel's point is in. Points that are not pixels, such as those that rays find, get no shadows.

    lamps: how many cast shadows, brightest first.
    """

    roles = ("shadows",)

    lamps: int = 8

    def __post_init__(self) -> None:
        self._set(lamps=integer("lamps", self.lamps, 1, MOST_LAMPS))

    def check(self, view: View) -> None:
        for draw in casters(view, view.world.draws):
            if draw.kind == "field" and any(lamp.object != draw.id for lamp in view.world.lamps):
                raise ValueError(
                    f"ShadowVolumes needs silhouette edges, but object {draw.id} is a field; "
                    "add FieldShadows(), use ShadowMap(), or mesh it with to_mesh()"
                )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        if surfaces.raster is None or not is_among_brightest(view, lamp, self.lamps):
            return None
        once, twice = view.once((self, lamp, view.viewpoint), partial(_volumes, view, lamp))
        z = np.where(surfaces.mask, np.minimum(surfaces.z, surfaces.raster.z) * _NEARER, np.inf)
        stencil = Raster(view.but(clip=None), z)  # a clipped volume would be open
        is_lit = stencil.count_hidden(once) + 2 * stencil.count_hidden(twice) == 0
        return np.asarray(is_lit, np.float32)


class _Welded(NamedTuple):
    """A model whose vertices are one wherever they meet.

    normals, offsets: of each face's plane. edges: (n, 2), each from its lesser vertex.
    sides, senses: (faces, 3): each face's edges, and 1 or −1 as it runs along them or against.
    """

    vertices: Floats
    faces: NDArray[np.intp]
    normals: Floats
    offsets: Floats
    edges: NDArray[np.intp]
    sides: NDArray[np.intp]
    senses: NDArray[np.intp]


def _welded(own: Model) -> _Welded:
    vertices, numbers = np.unique(own.vertices.astype(float) + 0.0, axis=0, return_inverse=True)
    faces = numbers.ravel()[own.faces]
    ends = np.roll(faces, -1, axis=1)
    keys = np.minimum(faces, ends) * len(vertices) + np.maximum(faces, ends)
    keys, sides = np.unique(keys, return_inverse=True)
    edges, normals = np.stack(np.divmod(keys, len(vertices)), axis=1), area_vectors(vertices, faces)
    offsets = np.einsum("ij,ij->i", normals, vertices[faces[:, 0]])
    senses = np.sign(ends - faces)
    return _Welded(vertices, faces, normals, offsets, edges, sides.reshape(-1, 3), senses)


def _volumes(view: View, lamp: Lamp) -> tuple[list[Draw], list[Draw]]:
    """The faces that count once, and those that count twice; of the very triangles that this view
    draws, with those that it culls."""

    shaping = tuple(t for t in view.techniques if t.in_subviews and t.order < _CULLING)
    draws = casters(view, view.subview(techniques=shaping, hidden=frozenset({lamp.object})).draws)
    once, twice = [], []
    for draw in draws:
        welded = view.baked("welded", partial(_welded, draw.model), draw.model.vertices)
        single, double = _volume(welded, draw.matrix, lamp, view.world.size)
        once.append(draw._replace(model=single))
        twice.append(draw._replace(model=double))
    return once, twice


def _volume(mesh: _Welded, matrix: Floats, lamp: Lamp, size: float) -> tuple[Model, Model]:
    """In the model's own space, so that its near cap is exactly the surface.

    Every face is turned to the lamp. Edges between faces then cancel, and what is left is the rim,
    once, and the silhouette, twice (Bergeron 1986). So the mesh may be open, and wound anyhow.
    """
    inverse, count = np.linalg.inv(matrix[:, :3]), len(mesh.vertices)
    source, way = inverse @ (lamp.position - matrix[:, 3]), inverse @ lamp.direction
    heights = mesh.normals @ source - mesh.offsets
    turns = np.sign(-mesh.normals @ way if lamp.is_parallel else heights)
    if lamp.radius:  # nothing behind a beam's start is in its way
        is_ahead = ((mesh.vertices - source) @ (lamp.direction @ matrix[:, :3]) > 0)[mesh.faces]
        turns *= is_ahead.all(axis=1) | (is_ahead.any(axis=1) & (turns * heights > 0))
    cap = np.concatenate([mesh.faces[turns > 0], mesh.faces[turns < 0, ::-1]])
    sums = np.bincount(mesh.sides.ravel(), (mesh.senses * turns[:, None]).ravel()).astype(int)
    edges, sums = mesh.edges[sums != 0], sums[sums != 0]
    edges = np.where(sums[:, None] > 0, edges[:, ::-1], edges)
    if lamp.is_parallel:  # the sides meet in one far point, so it needs no far cap
        far = _ENDLESS * size * way[None]
        walls = np.column_stack([edges, np.full(len(edges), count)])[:, None]
    else:
        far = source + _ENDLESS * (mesh.vertices - source)
        walls = edges[:, [[0, 1, 1], [0, 1, 0]]] + [[0, 0, count], [0, count, count]]
        cap = np.concatenate([cap, cap[:, ::-1] + count])
    vertices = np.concatenate([mesh.vertices, far], dtype=np.float32)
    pairs, odd = np.divmod(abs(sums), 2)
    single = np.concatenate([cap, walls[odd > 0].reshape(-1, 3)])
    return model(vertices, single), model(vertices, walls.repeat(pairs, axis=0))
