"""Lights other than emitting objects. Strengths are radiometric, summed over wavelength."""

from __future__ import annotations

import os

from numpy.typing import ArrayLike

from ..base import values as check
from ..base.values import Value, Vector, value_type
from ..spectra.spectrum import Spectrum
from .textures import (
    ImageLike,
    PlainColor,
    PlainColorLike,
    Texture,
    light_color,
    plain_color,
    rgb_image,
)


class Light(Value):
    """The base of all lights."""


@value_type
class Sun(Light):
    """`direction` is where the light travels; `irradiance` is in W/m² on a plane facing it."""

    direction: Vector
    irradiance: float
    color: PlainColor | None
    diameter_deg: float

    def __init__(
        self,
        direction: ArrayLike,
        irradiance: float,
        color: PlainColorLike | None = None,
        diameter_deg: float = 0.53,
    ) -> None:
        self._set(
            direction=check.direction("direction", direction),
            irradiance=check.strength("irradiance", irradiance),
            color=light_color(color),
            diameter_deg=check.number("diameter_deg", diameter_deg, 0, 180),
        )


@value_type
class PointLight(Light):
    """`intensity` is in W/sr."""

    position: Vector
    intensity: float
    color: PlainColor | None

    def __init__(
        self, position: ArrayLike, intensity: float, color: PlainColorLike | None = None
    ) -> None:
        self._set(
            position=check.vector("position", position),
            intensity=check.strength("intensity", intensity),
            color=light_color(color),
        )


@value_type
class SpotLight(Light):
    """`intensity` in W/sr within a cone `angle_deg` across, fading over its outer `softness`."""

    position: Vector
    direction: Vector
    intensity: float
    color: PlainColor | None
    angle_deg: float
    softness: float

    def __init__(
        self,
        position: ArrayLike,
        direction: ArrayLike,
        intensity: float,
        color: PlainColorLike | None = None,
        angle_deg: float = 45,
        softness: float = 0.15,
    ) -> None:
        self._set(
            position=check.vector("position", position),
            direction=check.direction("direction", direction),
            intensity=check.strength("intensity", intensity),
            color=light_color(color),
            angle_deg=check.number("angle_deg", angle_deg, 0.01, 360),
            softness=check.number("softness", softness, 0, 1),
        )


@value_type
class Beam(Light):
    """Parallel light from a disc at `origin`, with `power` in W."""

    origin: Vector
    direction: Vector
    radius: float
    power: float
    color: PlainColor | None

    def __init__(
        self,
        origin: ArrayLike,
        direction: ArrayLike,
        radius: float,
        power: float,
        color: PlainColorLike | None = None,
    ) -> None:
        self._set(
            origin=check.vector("origin", origin),
            direction=check.direction("direction", direction),
            radius=check.length("radius", radius),
            power=check.strength("power", power),
            color=light_color(color),
        )


@value_type
class Environment(Light):
    """Light from all round, in W/(m² sr), times `strength`.

    `radiance` is a number, an RGB triple, a Spectrum (of unit power), or a lat-long image as an
    array or a path. Its top row is +z, and its centre looks along +x, turned about z by
    `rotation_deg`.
    """

    radiance: PlainColor | Texture
    strength: float
    rotation_deg: float

    def __init__(
        self,
        radiance: PlainColorLike | ImageLike | Texture,
        strength: float = 1,
        rotation_deg: float = 0,
    ) -> None:
        self._set(
            radiance=_sky(radiance),
            strength=check.strength("strength", strength),
            rotation_deg=check.number("rotation_deg", rotation_deg),
        )


def _sky(radiance: PlainColorLike | ImageLike | Texture) -> object:
    if isinstance(radiance, Spectrum | Texture):
        return light_color(radiance, textured=True)
    if isinstance(radiance, str | os.PathLike) or check.real_array("radiance", radiance).ndim > 1:
        return Texture(rgb_image("radiance", radiance))
    return plain_color("radiance", radiance)
