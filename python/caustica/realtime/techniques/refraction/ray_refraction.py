"""Refraction by rays, at a share of the pixels."""

from __future__ import annotations

import numpy as np

from caustica.base.values import integer, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View

from .depth_tint import DepthTint
from .lookup import Passage
from .paths import Crossings, follow


class RayRefraction(Technique):
    """True refracted rays, whose ends are lit as the rest of the frame is. They never split: each
    transmits unless it is totally reflected. A DepthTint acts along their bent paths.

    resolution: the share of the pixels along each side that send one. The rest blend their
        neighbours on the same object, or send their own if they have none.
    interfaces: how many more a ray may meet after the first. It then sees the sky.
    """

    roles = ("refraction",)

    resolution: float = 0.25
    interfaces: int = 6

    def __post_init__(self) -> None:
        self._set(
            resolution=number("resolution", self.resolution, 0, 1, above=True),
            interfaces=integer("interfaces", self.interfaces, 0, 64),
        )

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        Passage.of(view, surfaces).is_traced = True
        height, width = surfaces.shape
        (rows, among_rows), (columns, among_columns) = map(self._chosen, (height, width))
        objects = surfaces.object[np.ix_(rows, columns)]
        y, x = np.nonzero(objects >= 0)
        coarse = np.zeros((*objects.shape, 3), np.float32)
        coarse[y, x] = self._traced(view, Crossings.of(surfaces, (rows[y], columns[x])))
        blended, total = view.run(
            "upsample_refraction",
            surfaces.shape,
            surfaces,
            picture=coarse,
            objects=objects.astype(np.float32),
            normals=surfaces.normal[np.ix_(rows, columns)],
            rows=among_rows[None],
            columns=among_columns[None],
        )
        color: Image = blended
        alone = np.nonzero(surfaces.mask & (total == 0))
        color[alone] = self._traced(view, Crossings.of(surfaces, alone))
        for water in view.world.waves:  # the rays have this factor, which the pipeline will apply
            color *= np.where(surfaces.object == water, surfaces.ior**2, np.float32(1))[..., None]
        return color

    def _chosen(self, pixels: int) -> tuple[np.ndarray, np.ndarray]:
        """Along one side: those that send rays, and each pixel's place among them."""
        count = max(round(self.resolution * pixels), 1)
        chosen = (2 * np.arange(count) + 1) * pixels // (2 * count)
        return chosen, np.interp(np.arange(pixels), chosen, np.arange(count))

    def _traced(self, view: View, first: Crossings) -> np.ndarray:
        count = len(first.object)
        kept, share, glow = np.ones((count, 3)), np.ones((count, 1)), np.zeros((count, 3))
        if not count:
            return glow
        ends, stretches = follow(view, first, self.interfaces)
        tints = [technique for technique in view.techniques if isinstance(technique, DepthTint)]
        for rays, medium, start, toward, distance, passed in stretches:
            share[rays, 0] = passed
            for tint in tints:
                left, added = tint.along(
                    view, medium[None], start[None], toward[None], distance[None]
                )
                glow[rays] += share[rays] * kept[rays] * added[0]
                kept[rays] *= left[0]
        return np.asarray(glow + share * kept * view.shade(ends)[0])
