"""Deferred shading of one layer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .gbuffer import GBuffer, Image
from .technique import checked

if TYPE_CHECKING:
    from ..scene.lights import Lamp
    from .view import View


def sky(view: View, directions: Image) -> Image:
    shape = directions.shape[:2]
    parts: list[Image] = [
        view.run("sky", shape, direction=directions, map=m, center=c) for m, c in view.world.skies
    ]
    return sum(parts[1:], parts[0]) if parts else np.zeros((*shape, 3), np.float32)


def background(view: View, directions: Image) -> Image:
    """The sky with its suns."""
    color = sky(view, directions)
    for lamp in view.world.lamps:
        if lamp.is_sun and lamp.size > 1e-3:
            within = directions @ lamp.direction.astype(np.float32) < -np.cos(lamp.size)
            color[within] += lamp.color / (np.pi * np.sin(lamp.size) ** 2)
    return color


def direct_light(view: View, surfaces: GBuffer) -> tuple[Image, Image]:
    """The irradiance and the highlights. Lamps with nothing in their way go in one pass."""
    unshadowed = []
    sums: list[Image] = []
    for lamp in view.world.lamps:
        factors = list(view.each("visibility", surfaces, lamp))
        if not factors:
            unshadowed.append(lamp)
            continue
        parts = _light_of(view, surfaces, [lamp])
        for part in parts:
            for factor in factors:
                part *= np.atleast_3d(factor)
        sums = [np.add(a, b, out=a) for a, b in zip(sums, parts, strict=True)] if sums else parts
    if unshadowed or not sums:
        parts = _light_of(view, surfaces, unshadowed)
        sums = [np.add(a, b, out=a) for a, b in zip(sums, parts, strict=True)] if sums else parts
    return sums[0], sums[1]


def _light_of(view: View, surfaces: GBuffer, lamps: list[Lamp]) -> list[Image]:
    """Every lamp at every pixel, unless a technique has a better way."""
    for technique in view.uses("direct"):
        if (given := technique.direct(view, surfaces, lamps)) is not None:
            shape = (*surfaces.shape, 3)
            if len(given) != 2:
                name = type(technique).__name__
                raise ValueError(f"{name}.direct must return [irradiance, highlights], or None")
            return [checked(technique, "direct", part, [shape]) for part in given]
    packed = np.array([lamp.packed for lamp in lamps])
    parts: list[Image] = view.run("light", surfaces.shape, surfaces, lamps=packed)
    return parts


def shaded(view: View, surfaces: GBuffer, behind: Image) -> Image:
    """`behind`, with this layer over it."""
    shape = surfaces.shape
    irradiance, highlights = direct_light(view, surfaces)
    if view.uses("ambient"):
        irradiance += view.through("ambient", np.zeros_like(irradiance), surfaces)
    irradiance = view.through("diffuse", irradiance, surfaces)
    surfaces.reflected, surfaces.reflectance = view.run("mirror", shape, surfaces)
    own = view.run("own_light", shape, surfaces, irradiance=irradiance, highlights=highlights)
    view.behind = behind
    if view.uses("reflection"):
        view.lit = behind if surfaces.is_clear else np.where(surfaces.mask[..., None], own, behind)
    reflected = view.through("reflection", _blurred_sky(view, surfaces), surfaces)
    refracted = behind
    if surfaces.is_clear:
        refracted = view.through("refraction", behind.copy(), surfaces)
        for water in view.world.waves:  # radiance over the index squared is what is conserved
            is_water = (surfaces.object == water) & (surfaces.ior > 0)
            refracted = refracted / np.where(is_water, surfaces.ior, np.float32(1))[..., None] ** 2
    color: Image = view.run(
        "combine", shape, surfaces, own=own, reflected=reflected, refracted=refracted, behind=behind
    )
    return color


def _blurred_sky(view: View, surfaces: GBuffer) -> Image:
    """With no filtered map, a rough surface fades to the sky's mean."""
    assert surfaces.reflected is not None
    radiance = sky(view, surfaces.reflected)
    if any(image.size > 3 for image, _ in view.world.skies) and surfaces.roughness.any():
        share = np.minimum(2 * surfaces.roughness, 1)[..., None]
        radiance += share * (view.world.mean_sky.astype(np.float32) - radiance)
    return radiance
