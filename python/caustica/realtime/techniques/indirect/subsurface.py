"""Screen-space subsurface scattering."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from caustica.base.values import Floats, integer, lengths
from caustica.realtime.pipeline.gbuffer import GBuffer
from caustica.realtime.pipeline.shaders import Image
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.colors import coefficient_rgb
from caustica.realtime.scene.epsilons import TINY32
from caustica.realtime.scene.world import object_names
from caustica.shading.materials import Glass

# The diffusion profile is a sum of Gaussians, for a sharp peak and a long tail. Its variance is 1.
_WEIGHTS, _VARIANCES = (0.3, 0.45, 0.25), (0.1, 0.6, 2.8)
_KERNEL_RADIUS = 5.5  # standard deviations; 1/4000 of the light lands beyond it


class SubsurfaceScattering(Technique):
    """Separable subsurface scattering (Jimenez et al. 2015).

    It blurs the irradiance horizontally and then vertically, within each object. Scattering `Glass`
    is drawn opaque, with the albedo of a half space of it.

    Parameters
    ----------
    objects : str or sequence of str, optional
        Their names. By default, all opaque objects and all scattering `Glass`.
    radius : float or (float, float, float), default (0.003, 0.0012, 0.0007)
        Standard deviation of the spread across an edge, in metres, for red, green and blue. The
        default resembles skin.
    samples : int, default 17
        Taps in each of the two passes.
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
                surfaces.albedo[on], surfaces.clarity[on] = _half_space_albedo(glass), 0

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        scatters = surfaces.mask & (surfaces.clarity < 1)
        if self.objects is not None:
            scatters &= np.isin(surfaces.object, list(view.world.ids_named(self.objects)))
        if surfaces.raster is None or not scatters.any():
            return irradiance
        inputs = {
            "label": np.where(scatters, surfaces.object, -1).astype(np.float32),
            "taps": self._taps,
            "reach": _KERNEL_RADIUS * np.max(self.radius),
            "viewpoint": view.viewpoint.packed,
        }
        for is_vertical in (0, 1):
            irradiance = view.run(
                "subsurface_blur",
                surfaces.shape,
                surfaces,
                irradiance=irradiance,
                is_vertical=is_vertical,
                **inputs,
            )
        return irradiance

    @cached_property
    def _taps(self) -> Floats:
        """Rows of an offset in metres and RGB weights, denser near the centre."""
        radii, uniform = np.array(self.radius), np.linspace(-1, 1, 2 * self.samples + 1)
        offsets = _KERNEL_RADIUS * radii.max() * uniform * np.abs(uniform)
        edges = offsets[::2, None] / radii
        cdf = sum(
            weight * np.vectorize(math.erf)(edges / math.sqrt(2 * variance))
            for weight, variance in zip(_WEIGHTS, _VARIANCES, strict=True)
        )
        weights = np.diff(cdf, axis=0)
        return np.column_stack([offsets[1::2], weights / weights.sum(axis=0)])

    def _media(self, view: View) -> dict[int, Glass]:
        """The selected objects that are scattering `Glass`, by id."""
        named = None if self.objects is None else view.world.ids_named(self.objects)
        return {
            draw.id: draw.material
            for draw in view.world.draws
            if isinstance(draw.material, Glass)
            and draw.kind != "water"
            and (named is None or draw.id in named)
            and coefficient_rgb(draw.material.scattering, is_scattering=True).any()
        }


def _half_space_albedo(glass: Glass) -> Floats:
    """Van de Hulst's fit for a semi-infinite medium. It omits reflection at the interface."""
    absorption = coefficient_rgb(glass.absorption)
    reduced = coefficient_rgb(glass.scattering, is_scattering=True) * (1 - glass.anisotropy)
    s = np.sqrt((absorption + TINY32) / (absorption + reduced + TINY32))
    albedo: Floats = (1 - s) * (1 - 0.139 * s) / (1 + 1.17 * s)
    return albedo
