"""Screen-space directional occlusion (Ritschel, Grosch and Seidel 2009)."""

from __future__ import annotations

from functools import partial

import numpy as np

from caustica.base.values import integer, number
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.view import View

from .ambient_occlusion import Occlusion, has_ambient_light

_SKY_CELLS, _SKY_SAMPLES = 32, 6  # across the sky's map, and across each of its cells


class SSDO(Occlusion):
    """As SSAO, but an open direction brings the sky's light from there, and a blocked one the light
    of what blocks it. Alone, it is the ambient light. Beside a technique that gives that, it scales
    each colour by the share of the sky's that arrives.

    radius, samples, blur, steps: as for SSAO.
    bounce: a factor on the blockers' light.
    """

    order = -1  # its light must be in before other techniques spread the diffuse light

    steps: int = 2
    bounce: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set(
            steps=integer("steps", self.steps, 1, 256), bounce=number("bounce", self.bounce, 0, 100)
        )

    def check(self, view: View) -> None:
        """It needs no other ambient light."""

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """Holds the ambient light back until the direct light, which it bounces, is known. Where
        there is no screen to search, such as in reflections, the sky is even and open."""
        if not has_ambient_light(view):
            irradiance = irradiance + (np.pi * view.world.mean_sky).astype(np.float32)
        if view.level > 0 or surfaces.is_clear or surfaces.raster is None:
            return irradiance
        view.shared[self, surfaces] = irradiance
        return np.zeros_like(irradiance)

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        if (ambient := view.shared.pop((self, surfaces), None)) is None:
            return irradiance
        openness, arriving, shares, bounced = view.run(
            "ssdo",
            surfaces.shape,
            surfaces,
            steps=self.steps,
            sky=view.baked("coarse sky", partial(_coarse_sky, view)),
            normals=surfaces.true_normal,
            exitance=self.bounce * surfaces.albedo * (irradiance + ambient),
            **self._screen(view, surfaces),
        )
        self._finished(view, surfaces, openness)
        blurred = partial(self._blurred, view, surfaces)
        if has_ambient_light(view):
            return np.asarray(irradiance + ambient * blurred(shares) + blurred(bounced))
        return irradiance + blurred(arriving + bounced)


def _coarse_sky(view: View) -> Image:
    """An equal-area octahedral map, coarse enough for a few samples; one texel if it is even."""
    if all(image.size == 3 for image, _ in view.world.skies):
        return view.world.mean_sky.astype(np.float32)[None, None]
    side = _SKY_CELLS * _SKY_SAMPLES
    radiance = view.sky(view.run("sphere_directions", (side, side), side=side))
    cells: Image = radiance.reshape(2 * (_SKY_CELLS, _SKY_SAMPLES) + (3,)).mean(axis=(1, 3))
    return cells
