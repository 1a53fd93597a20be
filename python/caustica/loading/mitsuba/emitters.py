"""Emitters that have no shape, as lights."""

from __future__ import annotations

import math

import numpy as np

from ...base.values import Floats, number
from ...geometry.shapes import compose
from ...imaging.blocks import row_blocks
from ...imaging.files import Image
from ...shading.lights import Environment, Light, PointLight, SpotLight, Sun
from ...shading.textures import PlainColor, Texture, adopt, rgb_image
from . import colors
from .plugin import Plugin

# Our map's axes in Mitsuba's, whose top is +y and whose centre is +z.
_MAP_AXES = np.array([(0, 1, 0), (0, 0, 1), (1, 0, 0)])
# Mitsuba centres a map's outer rows on the poles. With this many, that moves nothing by over 0.4°.
_FINE_MAP_ROWS = 256


def read_light(plugin: Plugin, to_world: Floats) -> Light | None:
    """`to_world` is the 3 × 4 matrix from the file's axes and units to the scene's."""
    if plugin.type == "area":
        raise plugin.element.error("an area emitter must be within a shape")
    plugin.ignore("sampling_weight")
    return plugin.read(_EMITTERS, to_world)


def _emission(plugin: Plugin, name: str) -> tuple[float, PlainColor | None]:
    return colors.strength_and_color(colors.plain(plugin, name, 1))


def _intensity(plugin: Plugin, to_world: Floats) -> tuple[float, PlainColor | None]:
    """Scaled with the scene's lengths, which keeps the irradiance."""
    intensity, color = _emission(plugin, "intensity")
    return intensity * float(np.abs(to_world).max()) ** 2, color


def _refuse_both(plugin: Plugin, name: str) -> None:
    if name in plugin and "to_world" in plugin:
        raise ValueError(f"{plugin} takes {name!r} or 'to_world', but not both")


def _point(plugin: Plugin, to_world: Floats) -> Light:
    _refuse_both(plugin, "position")
    position = compose(to_world, plugin.transform()) @ (*plugin.vector("position"), 1)
    return PointLight(position, *_intensity(plugin, to_world))


def _spot(plugin: Plugin, to_world: Floats) -> Light:
    matrix = compose(to_world, plugin.transform())
    cutoff = number("cutoff_angle", plugin.number("cutoff_angle", 20), 0, 180, above=True)
    beam = number("beam_width", plugin.number("beam_width", 0.75 * cutoff), 0, cutoff)
    if beam < cutoff:
        plugin.note("Spot lights fade by a smoothstep, not linearly.")
    cone = 2 * cutoff, 1 - beam / cutoff
    return SpotLight(matrix[:, 3], matrix[:, 2], *_intensity(plugin, to_world), *cone)


def _directional(plugin: Plugin, to_world: Floats) -> Light:
    _refuse_both(plugin, "direction")
    travel = compose(to_world, plugin.transform())[:, :3] @ plugin.vector("direction", (0, 0, 1))
    return Sun(travel, *_emission(plugin, "irradiance"), diameter_deg=0)


def _constant(plugin: Plugin, to_world: Floats) -> Light:
    plugin.ignore("to_world")
    strength, color = _emission(plugin, "radiance")
    return Environment(color or 1, strength)


def _envmap(plugin: Plugin, to_world: Floats) -> Light:
    plugin.ignore("mis_compensation")
    axes = compose(to_world, plugin.transform())[:, :3] @ _MAP_AXES
    if not abs(np.linalg.det(axes)) > 0:
        raise ValueError("its transform flattens the map")
    axes /= np.linalg.norm(axes, axis=0)
    image, strength = rgb_image("filename", plugin.file()), plugin.number("scale", 1)
    angle = math.atan2(axes[1, 0], axes[0, 0])
    cos, sin = math.cos(angle), math.sin(angle)
    is_upright = np.allclose(axes, [(cos, -sin, 0), (sin, cos, 0), (0, 0, 1)], atol=1e-4)
    if is_upright and len(image) >= _FINE_MAP_ROWS:
        return Environment(adopt(Texture, image), strength, math.degrees(angle))
    return Environment(adopt(Texture, _resampled(image, axes)), strength)


def _resampled(image: Image, axes: Floats) -> Image:
    """Our map of what Mitsuba sees in `image`, whose axes in the scene are the columns given."""
    rows, columns, _ = image.shape
    height = max(rows, columns // 2, _FINE_MAP_ROWS)
    angles = (np.arange(2 * height) + 0.5) * np.pi / height
    result = np.empty((height, 2 * height, 3), np.float32)
    for block in row_blocks(result.shape):
        polar, azimuth = np.meshgrid(angles[:height][block], np.pi - angles, indexing="ij")
        world = np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)
        x, y, z = np.tensordot(np.linalg.inv(axes), world, 1)
        row, down = np.divmod(np.arctan2(np.hypot(x, y), z) / np.pi * (rows - 1), 1)
        column, across = np.divmod((0.5 - np.arctan2(y, x) / (2 * np.pi)) * columns - 0.5, 1)
        result[block] = sum(
            (v * u)[..., None]
            * image[np.minimum(row + j, rows - 1).astype(int), (column + i).astype(int) % columns]
            for j, v in enumerate((1 - down, down))
            for i, u in enumerate((1 - across, across))
        )
    return result


_EMITTERS = {
    "point": _point,
    "spot": _spot,
    "directional": _directional,
    "constant": _constant,
    "envmap": _envmap,
}
