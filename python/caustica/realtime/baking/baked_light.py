"""The result of a bake: irradiance in a light map, and probes for surfaces that have no texel."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..pipeline.gbuffer import GBuffer
from ..pipeline.shaders import Image
from ..pipeline.view import View
from ..scene.world import World
from .atlas import Atlas

_PROBES = 8  # along the longest side of the focus
_PROBE_RAYS = 64  # for each of a probe's six faces
_VALIDITY_EXPONENT = 4  # on a probe's fraction of front-face hits; suppresses probes inside objects
_MIN_PROBE_WEIGHT = 1e-3  # keeps the interpolation defined where all eight probes are inside
_FACES = np.array([side * axis for axis in np.eye(3) for side in (-1, 1)], np.float32)


class BakedLight:
    """A light map, with a grid of ambient cubes (Greger et al. 1998; McTaggart 2004) as fallback.

    Parameters
    ----------
    world : World
        The scene that was baked.
    atlas : Atlas
    irradiance : (texels, 3) ndarray
    radiance : callable
        Returns the radiance leaving ray hits in the static scene, for baking the probes.
    """

    def __init__(
        self, world: World, atlas: Atlas, irradiance: Image, radiance: Callable[[GBuffer], Image]
    ) -> None:
        self.atlas, self._irradiance, self._radiance = atlas, irradiance, radiance
        self._matrices = {draw.id: draw.matrix for draw in world.draws}
        self._ids = np.full(len(world.scene.objects) + 1, -1, np.int32)
        self._ids[atlas.static.ids] = range(len(atlas.static.ids))

    def irradiance_at(self, view: View, surfaces: GBuffer) -> Image:
        """Indirect irradiance. An object that has moved since the bake takes its texels along."""
        position, normal = surfaces.position, surfaces.true_normal
        if transforms := view.once(
            (self, view.world), lambda: self._transforms_to_baked(view.world)
        ):
            position, normal = position.copy(), normal.copy()
        for moved, to_baked in transforms.items():
            on = surfaces.object == moved
            position[on] = position[on] @ to_baked[:3, :3].T + to_baked[:3, 3]
            normals = normal[on] @ np.linalg.inv(to_baked[:3, :3])
            normal[on] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        sides = 2 * self._ids[surfaces.object] + surfaces.is_front
        mapped, texel = self.atlas.read(view, self._irradiance, sides, position, normal)
        if not (surfaces.mask & (texel < 0) & (surfaces.clarity < 1)).any():
            return mapped
        probes = view.baked(self, lambda: self._probes)
        irradiance: Image = view.run(
            "read_probes", surfaces.shape, surfaces, mapped=mapped, texel=texel, **probes
        )
        return irradiance

    @cached_property
    def _probes(self) -> dict[str, Any]:
        """Inputs of the shader read_probes, baked on first use."""
        static = self.atlas.static
        sides = np.maximum(np.ptp(static.focus, axis=0), static.size / _PROBES)
        counts = np.round(_PROBES * sides / static.size).astype(int)
        low, cell = static.focus[0], sides / counts
        points = low + cell * (np.indices(counts[::-1]).reshape(3, -1).T[:, ::-1] + 0.5)
        origins, normals = points.astype("f4").repeat(6, axis=0), np.tile(_FACES, (len(points), 1))
        faces, back_faces = [], []
        for hits in static.gather(origins, normals, np.arange(len(origins) + 1), _PROBE_RAYS):
            faces.append(np.pi * self._radiance(hits).mean(axis=1))
            back_faces.append((hits.mask & (hits.is_front == 0)).mean(axis=1))
        weight = (
            1 - np.concatenate(back_faces).reshape(-1, 6).mean(axis=1)
        ) ** _VALIDITY_EXPONENT + _MIN_PROBE_WEIGHT
        probes = np.column_stack([np.concatenate(faces).reshape(-1, 18), weight]).astype(np.float32)
        return {"probes": probes, "low": low, "cell": cell, "counts": counts}

    def _transforms_to_baked(self, world: World) -> dict[int, np.ndarray]:
        """For each object that has moved, by id, the (4, 4) transform back to its baked pose."""
        now, last_row = {draw.id: draw.matrix for draw in world.draws}, (0, 0, 0, 1)
        return {
            i: np.vstack([baked, last_row]) @ np.linalg.inv(np.vstack([now[i], last_row]))
            for i, baked in self._matrices.items()
            if now.get(i, baked) is not baked and not np.array_equal(now[i], baked)
        }
