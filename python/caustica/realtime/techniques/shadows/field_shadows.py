"""Soft shadows from signed distance fields (after Quilez 2010)."""

from __future__ import annotations

import math

import numpy as np

from caustica.base.values import integer, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.prepass import is_among_brightest
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.lights import Lamp
from caustica.sdf import Field, Marched

from .casters import FIELD_SHADOWS, MOST_LAMPS

_STRIDE = 0.7  # of the field's value: whole steps leave bands in the penumbra
_DARK = 0.02  # a clearance at which a ray has hit
_FORMULA_STEPS = 16  # at least, across a field whose values are not distances


class FieldShadows(Technique):
    """Each point is sphere-traced to the lamp through the fields themselves. Its light is set by
    the least h / t on the way: the field's value over the distance gone. Only fields cast these
    shadows, and ShadowMap and ShadowVolumes then leave them out.

    softness_deg: the angle over which a shadow fades; by default each lamp's own width.
    steps: the most for one ray and field.
    lamps: how many cast shadows, brightest first.
    """

    roles = (FIELD_SHADOWS,)

    softness_deg: float | None = None
    steps: int = 64
    lamps: int = 8

    def __post_init__(self) -> None:
        if self.softness_deg is not None:
            self._set(softness_deg=number("softness_deg", self.softness_deg, 0, 90))
        self._set(
            steps=integer("steps", self.steps, 1, 4096),
            lamps=integer("lamps", self.lamps, 1, MOST_LAMPS),
        )

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        draws = [d for d in view.world.draws if d.kind == "field" and not d.is_clear]
        draws = [draw for draw in draws if draw.id != lamp.object]
        if not draws or not is_among_brightest(view, lamp, self.lamps):
            return None
        least = np.ones(surfaces.shape, np.float32)
        for draw in draws:
            assert isinstance(draw.base, Marched)
            cones = view.run(
                "shadow_cones",
                surfaces.shape,
                surfaces,
                lamp=lamp.packed,
                eye=view.main.eye,
                center=draw.matrix[:, 3],
                to_field=np.linalg.inv(draw.matrix[:, :3]),
                from_field=draw.matrix[:, :3].T,
                bounds=draw.base.field.bounds.clip(-1e15, 1e15),
                softness=-1 if self.softness_deg is None else math.radians(self.softness_deg),
            )
            self._march(view, draw.base.field, cones.reshape(-1, 9), least.reshape(-1))
        light: Image = least * least * (3 - 2 * least)
        return light

    def _march(self, view: View, field: Field, cones: Image, least: Image) -> None:
        """Lowers `least` to each cone's clearance: h / t over its width, from 0 to 1."""
        longest = np.inf if field._is_distance else 2 * field._space.half.max() / _FORMULA_STEPS
        rays = np.flatnonzero((cones[:, 7] < cones[:, 8]) & (least > 0))
        cones = cones[rays]
        for _ in range(self.steps):
            if not len(rays):
                break
            view.counts["march_steps"] += len(rays)
            width, t, end = cones[:, 6:].T
            distances = _distances(field, cones[:, :3] + t[:, None] * cones[:, 3:6])
            clearance = np.minimum(least[rays], distances / (width * t))
            least[rays] = clearance * (clearance > _DARK)
            t += np.minimum(_STRIDE * distances, longest)
            going = np.flatnonzero((clearance > _DARK) & (t < end))
            rays, cones = rays[going], cones.take(going, axis=0)


def _distances(field: Field, points: Image) -> Image:
    """A formula's value is divided by its slope."""
    values = field(points).clip(-1e15, 1e15)
    if not field._is_distance:
        slopes = np.linalg.norm(field.gradient(points).astype(float), axis=-1)
        values = (values / np.fmax(slopes, 1e-30)).clip(-1e15, 1e15).astype(np.float32)
    return values
