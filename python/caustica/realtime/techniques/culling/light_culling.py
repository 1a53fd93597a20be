"""Tiled deferred shading, for many lamps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caustica.base.values import integer, strength
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.screen_tiles import tile_grid, tile_lists
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.lights import Lamp

_ENDLESS = 1e18  # metres


class LightCulling(Technique):
    """Each lamp fades out at a range, and each tile of the picture is lit only by those that reach
    the box round its surfaces. Suns and beams have no range.

    cutoff: in W/m². A lamp's range is where its brightest channel would give this irradiance, which
        is also the most that any point loses of that lamp. With 0, nothing is culled.
    tile: its side in pixels, which changes the cost and not the picture.
    """

    roles = ("direct light",)

    cutoff: float = 0.01
    tile: int = 16

    def __post_init__(self) -> None:
        self._set(cutoff=strength("cutoff", self.cutoff), tile=integer("tile", self.tile, 4, 1024))

    def direct(self, view: View, surfaces: GBuffer, lamps: Sequence[Lamp]) -> list[Image] | None:
        if not self.cutoff or all(lamp.is_parallel for lamp in lamps):
            return None
        ranges = np.sqrt(np.max([lamp.color for lamp in lamps], axis=1)) / np.sqrt(self.cutoff)
        ranges[[lamp.is_parallel for lamp in lamps]] = _ENDLESS
        inputs = {
            "lamps": np.array([lamp.packed for lamp in lamps]),
            "ranges": ranges.clip(0, _ENDLESS),
        }
        grid = tile_grid(surfaces.shape, self.tile)
        boxes = view.run(
            "tile_boxes", grid, surfaces, tile_size=self.tile, width=surfaces.shape[1]
        ).reshape(-1, 6)
        reaches = view.run("lamps_in_reach", (len(boxes), len(lamps)), boxes=boxes, **inputs)
        tiles, numbers = np.nonzero(reaches)
        view.counts.update(tile_lamps=len(tiles), tile_lamps_culled=reaches.size - len(tiles))
        lists = tile_lists(surfaces.shape, self.tile, tiles, numbers)
        light: list[Image] = view.run("tiled_light", surfaces.shape, surfaces, **inputs, **lists)
        return light
