"""Materials as rows of the core's table (csrc/scene/material_tables.h)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from ..base.tables import FAR, TableBuilder
from ..base.values import Floats
from ..scene.portals import PortalSurface
from ..scene.water import FoamyGlass
from ..shading.dielectrics import Coefficient, check_indices
from ..shading.materials import (
    Diffuse,
    Emitter,
    Fog,
    Glass,
    Material,
    Metal,
    Mirror,
    Plastic,
)
from ..spectra import seawater
from ..spectra.dispersion import as_law
from ..spectra.extinction import StrongAbsorption
from ..spectra.spectrum import Spectrum
from . import energy_tables
from .colors import WHITE, ColorBuilder, CoreColor

_MIN_ALPHA = 1e-4  # float32 cannot resolve a narrower lobe, so it counts as specular

# From these values of alpha, next-event estimation at the surface itself finds its caustic as
# well as photons do.
_MAX_CAUSTIC_ALPHA = 0.3
_MAX_CAUSTIC_COAT_ALPHA = 0.1

_LOBES = {"ggx": energy_tables.GGX, "beckmann": energy_tables.BECKMANN}
_MAX_NEIGHBOURS = 16  # indices of touching glasses that get an energy table of their own
_ZERO: CoreColor = ((0, 0, 0), _core.ROW_ONE, _core.NONE)


def add_materials(
    builder: TableBuilder,
    colors: ColorBuilder,
    materials: Sequence[Material],
    neighbours: Mapping[int, set[int]],
    fog: Fog | None,
    origin: Floats,
) -> None:
    """Adds the air, `materials` and then their foams.

    `neighbours` gives, by index in `materials`, those that each may touch.
    """
    rows, fog = _MaterialBuilder(builder, colors), fog or Fog(0)
    air = Glass(1, 0, fog.absorption, fog.scattering, fog.anisotropy)
    rows.add(air, top=FAR if fog.top is None else fog.top - origin[2])
    foams: list[Material] = []
    for index, material in enumerate(materials):
        touching = (materials[i] for i in neighbours.get(index, ()))
        foam = _core.NONE
        if isinstance(material, FoamyGlass):
            foams.append(material.foam)
            foam = len(materials) + len(foams)
        rows.add(material, (other for other in touching if isinstance(other, Glass)), foam=foam)
    for material in foams:
        rows.add(material)


def microfacet_alpha(material: Material) -> float | None:
    """0 for a specular surface; None for a material without a microfacet lobe."""
    if isinstance(material, Mirror | Metal | Plastic | Glass):
        return material.roughness if material.roughness >= _MIN_ALPHA else 0
    return None


def _lobes(material: Material) -> energy_tables.Lobes:
    if isinstance(material, Mirror | Metal | Plastic | Glass) and microfacet_alpha(material):
        return _LOBES[material.distribution]
    return energy_tables.SPECULAR


def stores_photons(material: Material) -> bool:
    """Whether it has a lobe that is not specular, at which a camera path can merge."""
    return isinstance(material, Diffuse | Plastic | FoamyGlass) or bool(microfacet_alpha(material))


def has_sharp_caustic(material: Material) -> bool:
    """Whether next-event estimation at its surface cannot find its caustic."""
    if isinstance(material, Plastic):
        return material.roughness < _MAX_CAUSTIC_COAT_ALPHA and material.ior != 1
    if isinstance(material, Glass) and material.ior == 1:
        return False  # it refracts only inside other glass, which is a target already
    return isinstance(material, Mirror | Metal | Glass) and material.roughness < _MAX_CAUSTIC_ALPHA


def is_photon_target(material: Material) -> bool:
    """Whether light paths are aimed at it. Even the roughest glass may enclose a light."""
    return has_sharp_caustic(material) or (isinstance(material, Glass) and material.ior != 1)


class _Index(NamedTuple):
    """A glass's index of refraction."""

    low: int  # the rows of the spectra for the two edges of each bin
    high: int
    offset: float  # the index is offset + scale × those rows
    scale: float
    median: float


class _MaterialBuilder:
    def __init__(self, builder: TableBuilder, colors: ColorBuilder) -> None:
        self._builder, self._colors = builder, colors
        self._indices: dict[object, _Index] = {}
        self._energy = energy_tables.EnergyTables(builder)

    def add(
        self,
        material: Material,
        neighbours: Iterable[Glass] = (),
        top: float = FAR,
        foam: int = _core.NONE,
    ) -> None:
        normal_map = getattr(material, "normal_map", None)
        first_table, table_count = self._energy_tables(material, neighbours)
        self._builder.add(
            "materials",
            first_energy_table=first_table,
            energy_table_count=table_count,
            normal_map=_core.NONE if normal_map is None else self._colors.texture(normal_map),
            is_photon_target=is_photon_target(material) or isinstance(material, PortalSurface),
            **{"ior_scale": 1, **self._surface(material)},
            medium=self._medium(material, top),
            foam=foam,
        )

    def _surface(self, material: Material) -> dict[str, object]:
        color, row, alpha = self._colors.color, self._colors.row, microfacet_alpha(material)
        lobes = _lobes(material)
        reflector = {"bsdf": lobes.mirror, "roughness": alpha}
        match material:
            case Emitter():
                return {
                    "kind": _core.MATERIAL_EMITTER,
                    "color": self._colors.filter(material.color),
                }
            case Diffuse():
                return {
                    "kind": _core.MATERIAL_DIFFUSE,
                    "bsdf": material._bsdf(),
                    "roughness": material.roughness,
                    "color": color(material.albedo),
                }
            case Mirror():
                return reflector | {
                    "kind": _core.MATERIAL_MIRROR,
                    "color": color(material.reflectance),
                }
            case Plastic():
                return reflector | {
                    "kind": _core.MATERIAL_PLASTIC,
                    "color": color(material.albedo),
                    "ior_scale": material.ior,
                }
            case Metal():
                average = self._colors.wavelengths.average
                return reflector | {
                    "kind": _core.MATERIAL_METAL,
                    "color": color(material.tint),
                    "ior": row(average(lambda nm: material._nk(nm)[0])),
                    "extinction": row(average(lambda nm: material._nk(nm)[1])),
                }
            case Glass():
                index = self._index(material)
                return {
                    "kind": _core.MATERIAL_GLASS,
                    "bsdf": lobes.dielectric,
                    "roughness": alpha,
                    "color": WHITE,
                    "ior": index.low,
                    "ior_high": index.high,
                    "ior_offset": index.offset,
                    "ior_scale": index.scale,
                }
        raise TypeError(f"material must be one of caustica's own, not {type(material).__name__}")

    def _medium(self, material: Material, top: float) -> tuple[object, ...]:
        if not isinstance(material, Glass):
            return _ZERO, _ZERO, (_core.PHASE_HENYEY_GREENSTEIN, 0), top
        return (
            self._coefficient(material.absorption, seawater.absorption),
            self._coefficient(material.scattering, seawater.scattering),
            (_core.PHASE_HENYEY_GREENSTEIN, material.anisotropy),
            top,
        )

    def _coefficient(self, value: Coefficient, of_water: Callable[[str], Spectrum]) -> CoreColor:
        if isinstance(value, str):
            bins = self._colors.wavelengths
            seawater.check_range(value, np.concatenate([bins.low, bins.high]))
            value = of_water(value)
        if isinstance(value, StrongAbsorption):
            value.check(self._colors.wavelengths.bias)
        is_zero = isinstance(value, Spectrum) and not value.values.any()
        return _ZERO if is_zero else self._colors.color(value)

    def _index(self, glass: Glass) -> _Index:
        if isinstance(glass.ior, float):
            return _Index(_core.ROW_ONE, _core.ROW_ONE, 0, glass.ior, glass.ior)
        if glass.ior not in self._indices:
            edges = np.array(self._colors.wavelengths.indices(as_law(glass.ior)))
            check_indices(edges)
            least, most = edges.min(), edges.max()
            # Scaled to [0, 1], the laws of one form have the same rows.
            offset, scale = (
                (0, least) if np.float32(least) == np.float32(most) else (least, most - least)
            )
            low, high = map(self._colors.row, (edges - offset) / scale if offset else (1, 1))
            self._indices[glass.ior] = _Index(low, high, offset, scale, float(np.median(edges[0])))
        return self._indices[glass.ior]

    def _energy_tables(self, material: Material, neighbours: Iterable[Glass]) -> tuple[int, int]:
        """The first row and the number of its tables: one for each index that it may lie in."""
        lobes, alpha = _lobes(material), microfacet_alpha(material) or 0
        if isinstance(material, Mirror | Metal) and alpha:
            return self._energy.add(energy_tables.for_mirror, lobes, alpha, [1]), 1
        if not (isinstance(material, Plastic) or (isinstance(material, Glass) and alpha)):
            return 0, 0
        others = sorted({round(self._index(glass).median, 3) for glass in neighbours} - {1})
        outer = [1.0, *others[:: len(others) // _MAX_NEIGHBOURS + 1]]
        if isinstance(material, Plastic):
            kind, etas = energy_tables.for_plastic, [max(material.ior / n, 1) for n in outer]
        else:
            own = self._index(material).median
            kind, etas = energy_tables.for_glass, [max(own / n, n / own) for n in outer]
        return self._energy.add(kind, lobes, alpha, etas), len(etas)
