"""Colours, spectra and textures, as reflectances and as emission."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...base.values import Vector, number
from ...shading.textures import Checker, Color, PlainColor, Texture, adopt, rgb_image, surface_color
from ...spectra.color import d65, white_luminance
from ...spectra.spectrum import HC_OVER_K, VISIBLE_NM, Spectrum
from .elements import Element, parse_numbers
from .plugin import Plugin

_GREY = 0.5  # in place of a texture that is not supported
_Y_INTEGRAL_NM = 106.75  # Mitsuba's film divides by this integral of ȳ
_TWO_H_C2 = 1.191042972e20  # the first radiation constant for radiance, in W nm⁴/(m² sr)
_EDGE_NM = 1e-3  # over which a spectrum falls to zero beyond its ends

_C = TypeVar("_C", Color, PlainColor)


def color(plugin: Plugin, name: str, default: float | None = None) -> Color:
    """A property as it is given. A Spectrum keeps its scale."""
    if default is not None and name not in plugin:
        return float(default)
    member = plugin.member(name, "rgb", "spectrum", "texture", "float", "integer")
    if isinstance(member, Plugin):
        value = member.read(_TEXTURES, fate="replaced by grey")
        return _GREY if value is None else value
    with member.blamed():
        return surface_color(name, _literal(member, plugin))


def plain(plugin: Plugin, name: str, default: float | None = None) -> PlainColor:
    """As `color`, where caustica takes no texture."""
    value = color(plugin, name, default)
    if isinstance(value, Texture | Checker):
        plugin.note(f"A texture as {name!r} is replaced by its mean.")
        return mean(value)
    return value


def mean(value: Color) -> float:
    if isinstance(value, Checker):
        return (mean(value.first) + mean(value.second)) / 2
    if isinstance(value, Spectrum):
        return float(value(d65().wavelength_nm).mean())
    return float(np.mean(value.image if isinstance(value, Texture) else value))


def reflectance(plugin: Plugin, name: str, default: float) -> Color:
    value = color(plugin, name, default)
    if isinstance(value, Spectrum):  # zero beyond its ends, where ours is constant
        nm = value.wavelength_nm
        value = Spectrum([nm[0] - _EDGE_NM, *nm, nm[-1] + _EDGE_NM], np.pad(value.values, 1))
    if isinstance(value, Texture) and value._peak > 1:
        plugin.note("Reflectances in a texture are limited to 1.")
        value = adopt(Texture, np.minimum(value.image, 1), value.repeat)
    return surface_color(name, value, 1)


def strength_and_color(value: _C) -> tuple[float, _C | Vector | None]:
    """The arguments of a light that is as bright in the picture as in Mitsuba's."""
    if isinstance(value, Spectrum):
        power = float(np.trapezoid(value.values, value.wavelength_nm))
        return (power * white_luminance() / _Y_INTEGRAL_NM, value) if power else (0, None)
    if isinstance(value, tuple):
        r, g, b = np.divide(value, max(value)).tolist()
        return max(value), (r, g, b)
    return (1, value) if isinstance(value, Texture | Checker) else (value, None)


def _literal(element: Element, plugin: Plugin) -> PlainColor:
    if element.tag == "spectrum" and "filename" in element.attributes:
        return Spectrum.load(plugin.context.locate(element.text("filename"), element))
    if element.tag == "spectrum" and ":" in (text := element.text("value")):
        numbers = parse_numbers(text.replace(":", " "))
        if len(numbers) != 2 * text.count(":"):
            raise ValueError(f"a spectrum must be pairs of wavelength:value, not {text!r:.60}")
        return Spectrum(numbers[::2], numbers[1::2])
    counts = (1, 3) if element.tag == "rgb" else (1,)
    r, g, b = (element.numbers("value", *counts) * np.ones(3)).tolist()
    return r if r == g == b else (r, g, b)


def _repeat(plugin: Plugin) -> tuple[float, float]:
    matrix = plugin.transform("to_uv")[:2]
    u, v = matrix.diagonal().tolist()
    if min(u, v) > 0 and not (matrix - np.eye(2, 4) * [[u], [v]]).any():
        return u, v
    plugin.note("Textures are scaled by 'to_uv', but not moved, turned or mirrored.")
    u, v = np.linalg.norm(matrix[:, :2], axis=1).tolist()
    return u, v


def _bitmap(plugin: Plugin) -> Color:
    """Mitsuba's v runs down an image. Shapes keep its uv, so the image is turned over."""
    plugin.assume("wrap_mode", "repeat")
    plugin.assume("filter_type", "bilinear")
    plugin.ignore("accel", "format")
    pixels = rgb_image("filename", plugin.file(), srgb=False if plugin.flag("raw") else None)
    return adopt(Texture, pixels[::-1].copy(), _repeat(plugin))


def _checkerboard(plugin: Plugin) -> Color:
    first, second = plain(plugin, "color0", 0.4), plain(plugin, "color1", 0.2)
    return Checker(first, second, np.multiply(2, _repeat(plugin)))


def _regular(plugin: Plugin) -> Color:
    values = parse_numbers(plugin.text("values"))
    ends = plugin.number("wavelength_min"), plugin.number("wavelength_max")
    return Spectrum(np.linspace(*ends, len(values)), values)


def _irregular(plugin: Plugin) -> Color:
    return Spectrum(parse_numbers(plugin.text("wavelengths")), parse_numbers(plugin.text("values")))


def _blackbody(plugin: Plugin) -> Color:
    """Planck's law, in W/(m² sr nm)."""
    kelvin = number("temperature", plugin.number("temperature"), 0, above=True)
    ends = list(map(plugin.number, ("wavelength_min", "wavelength_max"), VISIBLE_NM))
    nm = Spectrum.blackbody(kelvin, ends).wavelength_nm
    return Spectrum(nm, _TWO_H_C2 / nm**5 / np.expm1(HC_OVER_K / nm / kelvin))


_TEXTURES: dict[str, Callable[[Plugin], Color]] = {
    "bitmap": _bitmap,
    "checkerboard": _checkerboard,
    "uniform": lambda plugin: plugin.number("value", 1),
    "d65": lambda plugin: plugin.number("scale", 1),
    "srgb": lambda plugin: color(plugin, "color"),
    "regular": _regular,
    "irregular": _irregular,
    "blackbody": _blackbody,
}
