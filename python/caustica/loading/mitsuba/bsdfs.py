"""BSDFs as materials."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ...base.values import number
from ...shading.materials import DISTRIBUTIONS, Diffuse, Glass, Material, Metal, Mirror, Plastic
from ...spectra.catalogue import metal_name
from . import colors
from .plugin import Plugin

# Mitsuba's names for indices of refraction, mostly from Hecht's Optics, at 589 nm.
_INDICES = {
    "vacuum": 1.0, "helium": 1.000036, "hydrogen": 1.000132, "air": 1.000277,
    "carbon dioxide": 1.00045, "water": 1.333, "acetone": 1.36, "ethanol": 1.361,
    "carbon tetrachloride": 1.461, "glycerol": 1.4729, "benzene": 1.501, "silicone oil": 1.52045,
    "bromine": 1.661, "water ice": 1.31, "fused quartz": 1.458, "pyrex": 1.47,
    "acrylic glass": 1.49, "polypropylene": 1.49, "bk7": 1.5046, "sodium chloride": 1.544,
    "amber": 1.55, "pet": 1.575, "diamond": 2.419,
}  # fmt: skip
_DEFAULT_ALPHA = 0.1


class Bsdf(NamedTuple):
    material: Material | None  # None lets all light through
    iors: tuple[float, float] | None = None  # of a glass: inside and outside


DEFAULT_BSDF = Bsdf(Diffuse(0.5))


def read_bsdf(plugin: Plugin) -> Bsdf:
    return plugin.read(_BSDFS, fate="replaced by a grey diffuse one") or DEFAULT_BSDF


def _microfacets(plugin: Plugin) -> dict[str, Any]:
    """The `roughness` and `distribution` of a rough type, or of its smooth form."""
    if not plugin.type.startswith("rough"):
        return {"roughness": 0}
    plugin.ignore("sample_visible")
    names = ("alpha_u", "alpha_v") if "alpha_u" in plugin or "alpha_v" in plugin else ("alpha",) * 2
    default = _DEFAULT_ALPHA if names[0] == "alpha" else None
    u, v = (colors.mean(colors.plain(plugin, name, default)) for name in names)
    if u != v:
        plugin.note("Anisotropic roughness is replaced by its geometric mean.")
    if u * v > 1:
        plugin.note("Roughness is limited to 1.")
    distribution = plugin.choice("distribution", "beckmann", {d: d for d in DISTRIBUTIONS})
    return {"roughness": min(u if u == v else math.sqrt(u * v), 1), "distribution": distribution}


def _index(plugin: Plugin, name: str, default: str) -> float:
    if name in plugin and plugin.members[name].tag != "string":
        return number(name, plugin.number(name), 0, above=True)
    return plugin.choice(name, default, _INDICES)


def _conductor(plugin: Plugin) -> Bsdf:
    tint, options = colors.reflectance(plugin, "specular_reflectance", 1), _microfacets(plugin)
    if (name := plugin.text("material", "none")) != "none":
        try:
            name = metal_name(name)
        except ValueError:
            plugin.note(f"The conductor {name!r:.40} is replaced by aluminium.")
            name = "aluminium"
        return Bsdf(Metal(name, tint=tint, **options))
    n, k = colors.plain(plugin, "eta", 0), colors.plain(plugin, "k", 1)
    if n == 0:  # it reflects everything
        return Bsdf(Mirror(tint, **options))
    return Bsdf(Metal.from_nk(n, k, tint=tint, **options))


def _dielectric(plugin: Plugin) -> Bsdf:
    plugin.assume("specular_reflectance", 1)
    plugin.assume("specular_transmittance", 1)
    inside, outside = _index(plugin, "int_ior", "bk7"), _index(plugin, "ext_ior", "air")
    return Bsdf(Glass(inside / outside, **_microfacets(plugin)), (inside, outside))


def _thin_dielectric(plugin: Plugin) -> Bsdf:
    plugin.ignore("int_ior", "ext_ior")
    plugin.note("Shapes of thindielectric are left out, so they reflect nothing.")
    return Bsdf(None)


def _plastic(plugin: Plugin) -> Bsdf:
    plugin.assume("specular_reflectance", 1)
    plugin.assume("nonlinear", "false")
    ior = _index(plugin, "int_ior", "polypropylene") / _index(plugin, "ext_ior", "air")
    albedo = colors.reflectance(plugin, "diffuse_reflectance", 0.5)
    return Bsdf(Plastic(albedo, ior=ior, **_microfacets(plugin)))


def _first_within(plugin: Plugin) -> Bsdf:
    """All materials are two-sided. Of another wrapper, the property that it adds is reported."""
    if not (inner := plugin.plugins("bsdf")):
        raise ValueError(f"{plugin} needs a bsdf within it")
    if len(set(inner)) > 1:
        plugin.note(f"Only the first bsdf within {plugin} is used.")
    return read_bsdf(inner[0])


_BSDFS: dict[str, Callable[[Plugin], Bsdf]] = {
    "diffuse": lambda plugin: Bsdf(Diffuse(colors.reflectance(plugin, "reflectance", 0.5))),
    "null": lambda plugin: Bsdf(None),
    "thindielectric": _thin_dielectric,
    **dict.fromkeys(("conductor", "roughconductor"), _conductor),
    **dict.fromkeys(("dielectric", "roughdielectric"), _dielectric),
    **dict.fromkeys(("plastic", "roughplastic"), _plastic),
    **dict.fromkeys(("twosided", "bumpmap", "normalmap", "mask", "blendbsdf"), _first_within),
}
