"""Materials and participating media."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from .. import _core
from ..base.values import (
    MAX_LENGTH,
    Floats,
    Value,
    instance,
    number,
    strength,
    unknown_name,
    value_type,
)
from ..spectra.catalogue import METALS, metal_ior, metal_name
from ..spectra.complex_index import MAX_INDEX, ComplexIndex
from ..spectra.dispersion import D_LINE_NM, MAX_IOR, Dispersion, as_law
from ..spectra.extinction import StrongAbsorption
from ..spectra.glass_files import read_glass, read_metal
from .dielectrics import Coefficient, CoefficientLike, check_indices, checked_index, checked_medium
from .textures import (
    Color,
    ColorLike,
    NormalMap,
    PlainColorLike,
    check_filtered,
    light_color,
    plain_color,
    surface_color,
)

DISTRIBUTIONS = ("ggx", "beckmann")


class Material(Value):
    """The base class of `Diffuse`, `Mirror`, `Metal`, `Plastic`, `Glass` and `Emitter`."""


def _surface(roughness: float, normal_map: NormalMap | None) -> dict[str, object]:
    if normal_map is not None:
        instance("normal_map", normal_map, NormalMap)
    return {"roughness": number("roughness", roughness, 0, 1), "normal_map": normal_map}


def _microfacets(
    roughness: float, normal_map: NormalMap | None, distribution: str
) -> dict[str, object]:
    if (name := instance("distribution", distribution, str).lower()) not in DISTRIBUTIONS:
        raise unknown_name("distribution", distribution, DISTRIBUTIONS)
    return {**_surface(roughness, normal_map), "distribution": name}


@value_type
class Diffuse(Material):
    """A diffuse reflector: Lambertian, or rough like clay, plaster or the Moon.

    Parameters
    ----------
    albedo : float, RGB triple, Spectrum, Texture or Checker
        The fraction of light that it reflects, from 0 to 1, at any angle and roughness.
    roughness : float, default 0
        From 0 (Lambertian) to 1. A rough surface sends more light back toward its source, by the
        energy-preserving Oren-Nayar model of Portsmouth, Kutz and Hill (2024).
    normal_map : NormalMap, optional
        Perturbs the shading normal.
    """

    albedo: Color
    normal_map: NormalMap | None
    roughness: float = 0.0

    def __init__(
        self, albedo: ColorLike, roughness: float = 0, *, normal_map: NormalMap | None = None
    ) -> None:
        self._set(albedo=surface_color("albedo", albedo, 1), **_surface(roughness, normal_map))

    def _bsdf(self) -> int:
        """Its model, from csrc/scene/bsdf_list.h."""
        return _core.BSDF_OREN_NAYAR if self.roughness else _core.BSDF_LAMBERT


@value_type
class Mirror(Material):
    """A reflector with no Fresnel term.

    Parameters
    ----------
    reflectance : float, RGB triple, Spectrum, Texture or Checker, default 1
        From 0 to 1, the same at every angle.
    roughness : float, default 0
        The α of `distribution`, from 0 (specular) to 1. Multiple scattering's energy is restored.
    normal_map : NormalMap, optional
        Perturbs the shading normal.
    distribution : {"ggx", "beckmann"}, default "ggx"
        Of the microfacets' normals. Beckmann's slopes are Gaussian, and lack GGX's long tail.
    """

    reflectance: Color
    roughness: float
    normal_map: NormalMap | None
    distribution: str = "ggx"

    def __init__(
        self,
        reflectance: ColorLike = 1,
        roughness: float = 0,
        *,
        normal_map: NormalMap | None = None,
        distribution: str = "ggx",
    ) -> None:
        reflectance = surface_color("reflectance", reflectance, 1)
        self._set(reflectance=reflectance, **_microfacets(roughness, normal_map, distribution))


@value_type
class Metal(Material):
    """A conductor, with the Fresnel reflectance of its measured n and k.

    `Metal.from_nk` and `Metal.load` make any other.

    Parameters
    ----------
    name : {"gold", "silver", "copper", "aluminium"}
        One of `METALS`.
    roughness : float, default 0
        The α of `distribution`, from 0 (specular) to 1. Multiple scattering's energy is restored.
    normal_map : NormalMap, optional
        Perturbs the shading normal.
    distribution : {"ggx", "beckmann"}, default "ggx"
        Of the microfacets' normals. Beckmann's slopes are Gaussian, and lack GGX's long tail.
    tint : float, RGB triple, Spectrum, Texture or Checker, default 1
        A factor on the Fresnel reflectance, from 0 to 1.
    """

    name: str | None
    roughness: float
    normal_map: NormalMap | None
    distribution: str = "ggx"
    tint: Color = 1.0
    index: ComplexIndex | None = None  # of a metal without a name

    def __init__(
        self,
        name: str,
        roughness: float = 0,
        *,
        normal_map: NormalMap | None = None,
        distribution: str = "ggx",
        tint: ColorLike = 1,
    ) -> None:
        self._set(
            name=metal_name(name),
            **_microfacets(roughness, normal_map, distribution),
            tint=surface_color("tint", tint, 1),
            index=None,
        )

    @classmethod
    def from_nk(
        cls, n: PlainColorLike, k: PlainColorLike, roughness: float = 0, **options: Any
    ) -> Metal:
        """A conductor with the complex index of refraction n + ik.

        Parameters
        ----------
        n, k : float, RGB triple or Spectrum
            Neither is negative. With triples, the colour at normal incidence is the one that
            Fresnel's equations give for each channel.
        roughness : float, default 0
            As for `Metal`.
        **options
            Its keyword arguments.

        Returns
        -------
        Metal
        """
        index = ComplexIndex(plain_color("n", n, MAX_INDEX), plain_color("k", k, MAX_INDEX))
        return cls._with_index(index, roughness, **options)

    @classmethod
    def load(cls, path: str | os.PathLike[str], roughness: float = 0, **options: Any) -> Metal:
        """Reads a conductor of refractiveindex.info.

        Parameters
        ----------
        path : str or path-like
            Its YAML file.
        roughness : float, default 0
            As for `Metal`.
        **options
            Its keyword arguments.

        Returns
        -------
        Metal
            A scene is refused if its light goes beyond the file's wavelengths.

        Raises
        ------
        ValueError
            If the file is malformed, or lacks n or k.
        """
        return cls._with_index(read_metal(path), roughness, **options)

    @classmethod
    def _with_index(cls, index: ComplexIndex, roughness: float, **options: Any) -> Metal:
        metal = cls(METALS[0], roughness, **options)
        metal._set(name=None, index=index)
        return metal

    def _nk(self, nm: Floats) -> tuple[Floats, Floats]:
        return self.index(nm) if self.index else metal_ior(str(self.name), nm)


@value_type
class Plastic(Material):
    """A dielectric coat over a diffuse base, which gets the light that the coat does not reflect.

    Parameters
    ----------
    albedo : float, RGB triple, Spectrum, Texture or Checker
        Of the base, from 0 to 1.
    roughness : float, default 0.1
        Of the coat: the α of `distribution`, from 0 (specular) to 1.
    ior : float, default 1.5
        The coat's index of refraction, from 1 to 10.
    normal_map : NormalMap, optional
        Perturbs the shading normal.
    distribution : {"ggx", "beckmann"}, default "ggx"
        Of the microfacets' normals. Beckmann's slopes are Gaussian, and lack GGX's long tail.
    """

    albedo: Color
    roughness: float
    ior: float
    normal_map: NormalMap | None
    distribution: str = "ggx"

    def __init__(
        self,
        albedo: ColorLike,
        roughness: float = 0.1,
        ior: float = 1.5,
        *,
        normal_map: NormalMap | None = None,
        distribution: str = "ggx",
    ) -> None:
        albedo, ior = surface_color("albedo", albedo, 1), number("ior", ior, 1, MAX_IOR)
        self._set(albedo=albedo, ior=ior, **_microfacets(roughness, normal_map, distribution))


@value_type
class Glass(Material):
    """A dielectric solid or liquid, filled with a homogeneous medium.

    Parameters
    ----------
    ior : float, str or Dispersion, default 1.5
        The index of refraction, from 0.1 to 10: a number, a name in `GLASSES`, or a law.
    roughness : float, default 0
        The α of `distribution`, from 0 (specular) to 1. Multiple scattering's energy is restored.
    absorption, scattering : float, RGB triple, Spectrum or str, default 0
        The medium's coefficients in 1/m, or a name in `WATER_TYPES`.
    anisotropy : float, default 0
        The Henyey-Greenstein g, from -0.999 to 0.999: the mean cosine of the scattering angle.
    normal_map : NormalMap, optional
        Perturbs the shading normal.
    distribution : {"ggx", "beckmann"}, default "ggx"
        Of the microfacets' normals. Beckmann's slopes are Gaussian, and lack GGX's long tail.
    """

    ior: float | str | Dispersion
    roughness: float
    absorption: Coefficient
    scattering: Coefficient
    anisotropy: float
    normal_map: NormalMap | None
    distribution: str = "ggx"

    def __init__(
        self,
        ior: float | str | Dispersion = 1.5,
        roughness: float = 0,
        absorption: CoefficientLike = 0,
        scattering: CoefficientLike = 0,
        anisotropy: float = 0,
        *,
        normal_map: NormalMap | None = None,
        distribution: str = "ggx",
    ) -> None:
        self._set(
            ior=checked_index(ior),
            **checked_medium(absorption, scattering, anisotropy),
            **_microfacets(roughness, normal_map, distribution),
        )

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: Any) -> Glass:
        """Reads a material of refractiveindex.info.

        Parameters
        ----------
        path : str or path-like
            Its YAML file.
        **options
            Any other arguments of `Glass`.

        Returns
        -------
        Glass
            With the file's index, and its absorption if it gives k. A scene is refused if its light
            goes beyond the file's n, or to where the material reflects like a metal.

        Raises
        ------
        ValueError
            If the file is malformed, or gives no index n.
        """
        law, absorption = read_glass(path)
        return cls(law, **{"absorption": absorption or 0, **options})


@value_type
class Fog(Value):
    """A homogeneous medium in the air of a scene.

    Parameters
    ----------
    scattering, absorption : float, RGB triple, Spectrum or str
        In 1/m, or a name in `WATER_TYPES`. The absorption is 0 by default.
    anisotropy : float, default 0
        The Henyey-Greenstein g, from -0.999 to 0.999.
    top : float, optional
        The height in metres above which the air is clear. Without it the fog is infinite, and the
        scene can have no `Sun` or `Environment`.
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
        self._set(**checked_medium(absorption, scattering, anisotropy), top=top)


def visible_index(glass: Glass) -> float:
    """The index at the d line. Raises ValueError, as a render does, if it is no glass there."""
    nm = np.array([D_LINE_NM])
    index = as_law(glass.ior)(nm)
    check_indices(index)
    if isinstance(glass.absorption, StrongAbsorption):
        glass.absorption.check(lambda error: error(nm).item())
    return index.item()


@value_type
class Emitter(Material):
    """A diffuse area light, which emits from its front and reflects nothing.

    Parameters
    ----------
    radiance : float
        In W/(m² sr).
    color : float, RGB triple, Spectrum, Texture or Checker, optional
        A `Spectrum` replaces the default D65, and is normalised to unit power. The rest filter it.
    """

    radiance: float
    color: Color | None

    def __init__(self, radiance: float, color: ColorLike | None = None) -> None:
        self._set(radiance=strength("radiance", radiance), color=light_color(color, textured=True))
        check_filtered("radiance times color", self.radiance, self.color)
