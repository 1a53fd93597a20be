"""What a bake leaves for the frames: irradiance on texels, and probes for all that has none."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..pipeline.gbuffer import GBuffer, Image
from ..pipeline.view import View
from ..scene.world import World
from .atlas import Atlas

_PROBES = 8  # along the longest side
_PROBE_RAYS = 64  # for each of a probe's six faces
_FACES = np.array([side * axis for axis in np.eye(3) for side in (-1, 1)], np.float32)


class BakedLight:
    """The probes are a grid of ambient cubes (Greger et al. 1998; McTaggart 2004).

    world: that it was baked for. radiance: gives what comes back along rays on the atlas's stage.
    """

    def __init__(
        self, world: World, atlas: Atlas, irradiance: Image, radiance: Callable[[GBuffer], Image]
    ) -> None:
        self.atlas, self._irradiance, self._radiance = atlas, irradiance, radiance
        self._matrices = {draw.id: draw.matrix for draw in world.draws}
        self._ids = np.full(len(world.scene.objects) + 1, -1, np.int32)
        self._ids[atlas.stage.ids] = range(len(atlas.stage.ids))

    def on(self, view: View, surfaces: GBuffer) -> Image:
        """The irradiance. An object that has moved since the bake takes its texels with it."""
        position, normal = surfaces.position, surfaces.true_normal
        if moves := view.once((self, view.world), lambda: self._moves(view.world)):
            position, normal = position.copy(), normal.copy()
        for moved, back in moves.items():
            on = surfaces.object == moved
            position[on] = position[on] @ back[:3, :3].T + back[:3, 3]
            turned = normal[on] @ np.linalg.inv(back[:3, :3])
            normal[on] = turned / np.linalg.norm(turned, axis=1, keepdims=True)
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
        """The shader's inputs. A probe that sees the backs of things is buried, and counts less."""
        stage = self.atlas.stage
        sides = np.maximum(np.ptp(stage.focus, axis=0), stage.size / _PROBES)
        counts = np.round(_PROBES * sides / stage.size).astype(int)
        low, cell = stage.focus[0], sides / counts
        points = low + cell * (np.indices(counts[::-1]).reshape(3, -1).T[:, ::-1] + 0.5)
        starts, normals = points.astype("f4").repeat(6, axis=0), np.tile(_FACES, (len(points), 1))
        faces, backs = [], []
        for hits in stage.looks(starts, normals, np.arange(len(starts) + 1), _PROBE_RAYS):
            faces.append(np.pi * self._radiance(hits).mean(axis=1))
            backs.append((hits.mask & (hits.is_front == 0)).mean(axis=1))
        trust = (1 - np.concatenate(backs).reshape(-1, 6).mean(axis=1)) ** 4 + 1e-3
        probes = np.column_stack([np.concatenate(faces).reshape(-1, 18), trust]).astype(np.float32)
        return {"probes": probes, "low": low, "cell": cell, "counts": counts}

    def _moves(self, world: World) -> dict[int, np.ndarray]:
        """By id: (4, 4), back to where it was."""
        now, last_row = {draw.id: draw.matrix for draw in world.draws}, (0, 0, 0, 1)
        return {
            i: np.vstack([then, last_row]) @ np.linalg.inv(np.vstack([now[i], last_row]))
            for i, then in self._matrices.items()
            if now.get(i, then) is not then and not np.array_equal(now[i], then)
        }
