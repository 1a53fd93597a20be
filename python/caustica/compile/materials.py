"""Materials as the core's rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from .. import _core
from ..base.tables import FAR, TableBuilder
from ..base.values import Floats
from ..scene.portals import PortalSurface
from ..scene.water import FoamyGlass
from ..shading.materials import (
    Coefficient,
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
from ..spectra.catalogue import metal_ior
from ..spectra.dispersion import as_law
from ..spectra.spectrum import Spectrum
from . import losses
from .colors import WHITE, ColorBuilder, CoreColor

SMOOTH = 1e-4  # a lobe narrower than this is beyond float32, and counts as smooth

# Past these, light samples at the surface itself find its caustic as well as photons do.
_SPECULAR_ROUGHNESS = 0.3
_SPECULAR_COAT_ROUGHNESS = 0.1

_CLEAR: CoreColor = ((0, 0, 0), _core.ROW_ONE, _core.NONE)
_MAX_NEIGHBOURS = 16  # distinct indices with a loss table of their own


def add_materials(
    builder: TableBuilder,
    colors: ColorBuilder,
    materials: Sequence[Material],
    around: Mapping[int, set[int]],
    fog: Fog | None,
    origin: Floats,
) -> None:
    """Adds the air, `materials` and their foams. `around` gives what each may touch, by place."""
    rows, fog = _Rows(builder, colors), fog or Fog(0)
    air = Glass(1, 0, fog.absorption, fog.scattering, fog.anisotropy)
    rows.add(air, (), top=FAR if fog.top is None else fog.top - origin[2])
    foams: list[Material] = []
    for position, material in enumerate(materials):
        others = (materials[i] for i in around.get(position, ()))
        foams += [material.foam] if isinstance(material, FoamyGlass) else []
        foam = len(materials) + len(foams) if isinstance(material, FoamyGlass) else _core.NONE
        rows.add(material, (other for other in others if isinstance(other, Glass)), foam=foam)
    for material in foams:
        rows.add(material, ())


def is_polished(material: Material) -> bool:
    """Whether light samples at its surface cannot find its caustic."""
    if isinstance(material, Plastic):
        return material.roughness < _SPECULAR_COAT_ROUGHNESS and material.ior != 1
    if isinstance(material, Glass) and material.ior == 1:
        return False  # it bends light only inside other glass, which is aimed at
    return isinstance(material, Mirror | Metal | Glass) and material.roughness < _SPECULAR_ROUGHNESS


def is_specular(material: Material) -> bool:
    """Whether photons are aimed at it. Even the roughest glass may hide a lamp, as a bulb does."""
    return is_polished(material) or (isinstance(material, Glass) and material.ior != 1)


def holds_photons(material: Material) -> bool:
    return (
        isinstance(material, Diffuse | Plastic | FoamyGlass)
        or getattr(material, "roughness", 0) >= SMOOTH
    )


def is_smooth(material: Material) -> bool:
    return getattr(material, "roughness", 1) < SMOOTH


class _Rows:
    def __init__(self, builder: TableBuilder, colors: ColorBuilder) -> None:
        self._builder, self._colors = builder, colors
        self._indices: dict[object, tuple[int, int, float]] = {}

    def add(
        self,
        material: Material,
        neighbours: Iterable[Glass],
        top: float = FAR,
        foam: int = _core.NONE,
    ) -> None:
        roughness = getattr(material, "roughness", 0)
        alpha = roughness if roughness >= SMOOTH else 0
        normal_map = getattr(material, "normal_map", None)
        tables = self._losses(material, alpha, neighbours)
        first_loss = self._builder.count["energy_tables"]
        for table in tables:
            self._builder.extend("energy_tables", table)
        self._builder.add(
            "materials",
            roughness=alpha,
            bsdf=(
                _core.BSDF_LAMBERT
                if isinstance(material, Diffuse | Emitter)
                else (_core.BSDF_ROUGH_DIELECTRIC if alpha else _core.BSDF_DIELECTRIC)
                if isinstance(material, Glass)
                else _core.BSDF_ROUGH_MIRROR
                if alpha
                else _core.BSDF_MIRROR
            ),
            first_energy_table=first_loss,
            energy_table_count=len(tables),
            normal_map=_core.NONE if normal_map is None else self._colors.texture(normal_map),
            is_photon_target=is_specular(material) or isinstance(material, PortalSurface),
            medium=self._medium(material, top),
            foam=foam,
            **self._own_fields(material),
        )

    def _own_fields(self, material: Material) -> dict[str, object]:
        color, row = self._colors.color, self._colors.row
        match material:
            case Emitter():
                return {
                    "kind": _core.MATERIAL_EMITTER,
                    "color": self._colors.filter(material.color),
                }
            case Diffuse():
                return {"kind": _core.MATERIAL_DIFFUSE, "color": color(material.albedo)}
            case Mirror():
                return {"kind": _core.MATERIAL_MIRROR, "color": color(material.reflectance)}
            case Plastic():
                return {
                    "kind": _core.MATERIAL_PLASTIC,
                    "color": color(material.albedo),
                    "ior": row(material.ior),
                }
            case Metal():
                average = self._colors.wavelengths.average
                n = row(average(lambda nm: metal_ior(material.name, nm)[0]))
                k = row(average(lambda nm: metal_ior(material.name, nm)[1]))
                return {"kind": _core.MATERIAL_METAL, "color": WHITE, "ior": n, "extinction": k}
            case Glass():
                low, high, _ = self._index(material)
                return {
                    "kind": _core.MATERIAL_GLASS,
                    "color": WHITE,
                    "ior": low,
                    "ior_high": high,
                }
        raise TypeError(f"material must be one of caustica's own, not {type(material).__name__}")

    def _medium(self, material: Material, top: float) -> tuple[object, ...]:
        if not isinstance(material, Glass):
            return _CLEAR, _CLEAR, (_core.PHASE_HENYEY_GREENSTEIN, 0), top
        return (
            self._coefficient(material.absorption, seawater.absorption),
            self._coefficient(material.scattering, seawater.scattering),
            (_core.PHASE_HENYEY_GREENSTEIN, material.anisotropy),
            top,
        )

    def _coefficient(self, value: Coefficient, named: Callable[[str], Spectrum]) -> CoreColor:
        if isinstance(value, str):
            bins = self._colors.wavelengths
            seawater.check_range(value, np.concatenate([bins.low, bins.high]))
            value = named(value)
        return (
            _CLEAR
            if isinstance(value, Spectrum) and not value.values.any()
            else self._colors.color(value)
        )

    def _index(self, glass: Glass) -> tuple[int, int, float]:
        """The rows for the two edges of each bin, and a typical index."""
        if glass.ior not in self._indices:
            low, high = self._colors.wavelengths.indices(as_law(glass.ior))
            self._indices[glass.ior] = (
                self._colors.row(low),
                self._colors.row(high),
                float(np.median(low)),
            )
        return self._indices[glass.ior]

    def _losses(
        self, material: Material, alpha: float, neighbours: Iterable[Glass]
    ) -> list[losses.Table]:
        if isinstance(material, Mirror | Metal) and alpha:
            return [losses.of_mirror(alpha)]
        if not (isinstance(material, Plastic) or (isinstance(material, Glass) and alpha)):
            return []
        others = sorted({round(self._index(glass)[2], 3) for glass in neighbours} - {1})
        around = [1.0, *others[:: len(others) // _MAX_NEIGHBOURS + 1]]
        if isinstance(material, Plastic):
            return [losses.of_plastic(alpha, max(material.ior / n, 1)) for n in around]
        own = self._index(material)[2]
        return [losses.of_glass(alpha, max(own / n, n / own)) for n in around]
