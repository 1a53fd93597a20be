"""What surfaces and solids are made of. `roughness` is GGX's alpha; 0 is smooth."""

from __future__ import annotations

import os
from typing import Any, TypeAlias

import numpy as np

from ..base.values import MAX_LENGTH, Value, instance, number, strength, value_type
from ..spectra.catalogue import glass_name, metal_name
from ..spectra.dispersion import Dispersion, as_law
from ..spectra.glass_files import read_glass
from ..spectra.seawater import type_name
from ..spectra.spectrum import VISIBLE_NM
from .textures import (
    Color,
    ColorLike,
    NormalMap,
    PlainColor,
    PlainColorLike,
    light_color,
    plain_color,
    surface_color,
)

MIN_IOR, MAX_IOR = 0.1, 10
_METALLIC = 1e9  # absorption in 1/m times nm: a k of 0.08

Coefficient: TypeAlias = PlainColor | str
CoefficientLike: TypeAlias = PlainColorLike | str


class Material(Value):
    """The base of all materials."""


def _finish(roughness: float, normal_map: NormalMap | None) -> dict[str, object]:
    return {"roughness": number("roughness", roughness, 0, 1), "normal_map": _map(normal_map)}


def _map(normal_map: NormalMap | None) -> NormalMap | None:
    return None if normal_map is None else instance("normal_map", normal_map, NormalMap)


@value_type
class Diffuse(Material):
    """Lambert's surface."""

    albedo: Color
    normal_map: NormalMap | None

    def __init__(self, albedo: ColorLike, *, normal_map: NormalMap | None = None) -> None:
        self._set(albedo=surface_color("albedo", albedo, 1), normal_map=_map(normal_map))


@value_type
class Mirror(Material):
    """Reflects the same share at every angle."""

    reflectance: Color
    roughness: float
    normal_map: NormalMap | None

    def __init__(
        self,
        reflectance: ColorLike = 1,
        roughness: float = 0,
        *,
        normal_map: NormalMap | None = None,
    ) -> None:
        reflectance = surface_color("reflectance", reflectance, 1)
        self._set(reflectance=reflectance, **_finish(roughness, normal_map))


@value_type
class Metal(Material):
    """Gold, silver, copper or aluminium, from measured optical constants."""

    name: str
    roughness: float
    normal_map: NormalMap | None

    def __init__(
        self, name: str, roughness: float = 0, *, normal_map: NormalMap | None = None
    ) -> None:
        self._set(name=metal_name(name), **_finish(roughness, normal_map))


@value_type
class Plastic(Material):
    """A glossy coat over a diffuse base, which gets the light that the coat does not reflect."""

    albedo: Color
    roughness: float
    ior: float
    normal_map: NormalMap | None

    def __init__(
        self,
        albedo: ColorLike,
        roughness: float = 0.1,
        ior: float = 1.5,
        *,
        normal_map: NormalMap | None = None,
    ) -> None:
        albedo, ior = surface_color("albedo", albedo, 1), number("ior", ior, 1, MAX_IOR)
        self._set(albedo=albedo, ior=ior, **_finish(roughness, normal_map))


@value_type
class Glass(Material):
    """Any clear solid or liquid.

    ior: a number, a name from the catalogue, or a dispersion law.
    absorption, scattering: in 1/m; a number, an RGB triple, a Spectrum or a name in WATER_TYPES.
    anisotropy: Henyey and Greenstein's g, the mean cosine of a scattering.
    """

    ior: float | str | Dispersion
    roughness: float
    absorption: Coefficient
    scattering: Coefficient
    anisotropy: float
    normal_map: NormalMap | None

    def __init__(
        self,
        ior: float | str | Dispersion = 1.5,
        roughness: float = 0,
        absorption: CoefficientLike = 0,
        scattering: CoefficientLike = 0,
        anisotropy: float = 0,
        *,
        normal_map: NormalMap | None = None,
    ) -> None:
        self._set(
            ior=_index(ior),
            **_medium(absorption, scattering, anisotropy),
            **_finish(roughness, normal_map),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Glass:
        """From a YAML file of refractiveindex.info: its index, and its absorption if it gives k."""
        law, absorption = read_glass(path)
        try:
            _index(law)
            if absorption and (absorption.values * absorption.wavelength_nm).min() > _METALLIC:
                raise ValueError("it absorbs like a metal at every wavelength")
        except ValueError as error:
            raise ValueError(f"'{os.fspath(path)}' is not a clear material: {error}") from None
        return cls(law, **{"absorption": absorption or 0, **options})


@value_type
class Fog(Value):
    """A medium in all the air of a scene, or in the air below the height `top`.

    The coefficients are as for Glass. The sun and the sky can reach only a fog that has a top.
    """

    scattering: Coefficient
    absorption: Coefficient
    anisotropy: float
    top: float | None

    def __init__(
        self,
        scattering: CoefficientLike,
        absorption: CoefficientLike = 0,
        anisotropy: float = 0,
        top: float | None = None,
    ) -> None:
        top = None if top is None else number("top", top, -MAX_LENGTH, MAX_LENGTH)
        self._set(**_medium(absorption, scattering, anisotropy), top=top)


def _medium(
    absorption: CoefficientLike, scattering: CoefficientLike, anisotropy: float
) -> dict[str, object]:
    fields: dict[str, object] = {"anisotropy": number("anisotropy", anisotropy, -0.999, 0.999)}
    for name, value in (("absorption", absorption), ("scattering", scattering)):
        try:
            fields[name] = type_name(value) if isinstance(value, str) else plain_color(name, value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}" if isinstance(value, str) else error) from None
    return fields


def _index(ior: float | str | Dispersion) -> float | str | Dispersion:
    if isinstance(ior, str):
        return glass_name(ior)
    if not isinstance(ior, Dispersion):
        as_law(ior)
        return number("ior", ior, MIN_IOR, MAX_IOR)
    first, last = ior._span_nm()
    usual = ior(np.linspace(*(VISIBLE_NM if first <= VISIBLE_NM[0] < last else (first, last)), 48))
    for extreme in (usual.min(), usual.max()):
        number("ior", extreme, MIN_IOR, MAX_IOR)
    return ior


@value_type
class Emitter(Material):
    """Shines from its front with `radiance` in W/(m² sr), and reflects nothing."""

    radiance: float
    color: Color | None

    def __init__(self, radiance: float, color: ColorLike | None = None) -> None:
        self._set(radiance=strength("radiance", radiance), color=light_color(color, textured=True))
