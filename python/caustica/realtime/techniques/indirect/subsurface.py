"""Separable subsurface scattering, in screen space (Jimenez et al. 2015)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from caustica.base.values import Floats, integer, lengths
from caustica.realtime.pipeline.gbuffer import GBuffer, Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import coefficient_rgb
from caustica.realtime.scene.world import object_names
from caustica.shading.materials import Glass

# The profile is a sum of Gaussians, for a sharp peak and a long tail. Its variance is 1.
_SHARES, _VARIANCES = (0.3, 0.45, 0.25), (0.1, 0.6, 2.8)
_REACH = 5.5  # radii, beyond which a 4,000th of the light lands


class SubsurfaceScattering(Technique):
    """Blurs the irradiance across and then down the picture, within each object.

    objects: their names; by default, all that are opaque or are Glass that scatters. Such Glass is
        drawn opaque, in the colour of a deep block of it.
    radius: how far light spreads across an edge, as a standard deviation in metres: one number, or
        red, green and blue. The default is like skin.
    samples: in each of the two passes.
    """

    roles = ("subsurface scattering",)

    objects: str | Sequence[str] | None = None
    radius: float | tuple[float, float, float] = (0.003, 0.0012, 0.0007)
    samples: int = 17

    def __post_init__(self) -> None:
        self._set(
            objects=None if self.objects is None else object_names("objects", self.objects),
            radius=lengths("radius", self.radius, 3),
            samples=integer("samples", self.samples, 3, 255),
        )

    def check(self, view: View) -> None:
        named, media = view.world.ids_named(self.objects or ()), self._media(view)
        for draw in view.world.draws:
            if draw.id in named and draw.is_clear and draw.id not in media:
                name = view.world.scene.objects[draw.id].name
                raise ValueError(
                    f"SubsurfaceScattering needs an opaque object or Glass with scattering, "
                    f"and {name!r} is neither"
                )

    def surface(self, view: View, surfaces: GBuffer) -> None:
        if surfaces.is_clear:
            for i, glass in self._media(view).items():
                on = (surfaces.object == i) & (surfaces.clarity > 0)
                surfaces.albedo[on], surfaces.clarity[on] = _deep_albedo(glass), 0

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        scatters = surfaces.mask & (surfaces.clarity < 1)
        if self.objects is not None:
            scatters &= np.isin(surfaces.object, list(view.world.ids_named(self.objects)))
        if surfaces.raster is None or not scatters.any():
            return irradiance
        inputs = {
            "label": np.where(scatters, surfaces.object, -1).astype(np.float32),
            "taps": self._taps,
            "reach": _REACH * np.max(self.radius),
            "viewpoint": view.viewpoint.packed,
        }
        for is_down in (0, 1):
            irradiance = view.run(
                "subsurface_blur",
                surfaces.shape,
                surfaces,
                light=irradiance,
                is_down=is_down,
                **inputs,
            )
        return irradiance

    @cached_property
    def _taps(self) -> Floats:
        """Rows of an offset and three weights, closer together near the middle."""
        radii, even = np.array(self.radius), np.linspace(-1, 1, 2 * self.samples + 1)
        places = _REACH * radii.max() * even * np.abs(even)
        edges = places[::2, None] / radii
        below = sum(
            share * np.vectorize(math.erf)(edges / math.sqrt(2 * variance))
            for share, variance in zip(_SHARES, _VARIANCES, strict=True)
        )
        weights = np.diff(below, axis=0)
        return np.column_stack([places[1::2], weights / weights.sum(axis=0)])

    def _media(self, view: View) -> dict[int, Glass]:
        """The chosen objects that are Glass that scatters, by id."""
        named = None if self.objects is None else view.world.ids_named(self.objects)
        return {
            draw.id: draw.material
            for draw in view.world.draws
            if isinstance(draw.material, Glass)
            and draw.kind != "water"
            and (named is None or draw.id in named)
            and coefficient_rgb(draw.material.scattering, is_scattering=True).any()
        }


def _deep_albedo(glass: Glass) -> Floats:
    """Of a half space, by van de Hulst's fit. It leaves out reflection at the surface."""
    absorption = coefficient_rgb(glass.absorption)
    reduced = coefficient_rgb(glass.scattering, is_scattering=True) * (1 - glass.anisotropy)
    s = np.sqrt((absorption + 1e-30) / (absorption + reduced + 1e-30))
    albedo: Floats = (1 - s) * (1 - 0.139 * s) / (1 + 1.17 * s)
    return albedo
