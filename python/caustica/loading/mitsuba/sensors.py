"""Sensors as cameras. Each looks along its +z, with +y up and +x to the picture's left."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...base.values import Floats, direction, integer, length, number, unit
from ...geometry.shapes import compose
from ...scene.camera import MAX_SIDE, Camera
from ..cameras import FOV_AXES, aim, note_clipping
from .plugin import Plugin

_FILM_SIZE = {"width": 768, "height": 576}
_FULL_FRAME_DIAGONAL_MM = math.hypot(36, 24)  # to which a focal length refers
_NEAR_CLIP, _FAR_CLIP = 1e-2, 1e4
_SQUARE_TOLERANCE = 1e-3  # on the scale and shear of a sensor's axes, as Mitsuba allows


class Sensor(NamedTuple):
    camera: Camera
    fov_axis: str


def is_mirrored(plugin: Plugin) -> bool:
    return bool(np.linalg.det(plugin.transform()[:, :3]) < 0)


def read_sensor(plugin: Plugin, to_world: Floats, bounds: Floats) -> Sensor | None:
    """`to_world` takes the file's axes and units to the scene's, in which `bounds` are."""
    return plugin.read(_SENSORS, to_world, bounds)


def _film(sensor: Plugin) -> tuple[int, int]:
    """The width and height. How pixels are filtered and stored is for `render` to say."""
    if not (film := sensor.plugin("film")):
        return _FILM_SIZE["width"], _FILM_SIZE["height"]
    with film.reading():
        film.plugins("rfilter")
        film.ignore("file_format", "pixel_format", "component_format", "sample_border")
        film.ignore("compensate", "banner")
        width, height = (integer(k, film.integer(k, v), 1, MAX_SIDE) for k, v in _FILM_SIZE.items())
    return width, height


def _pose(plugin: Plugin, to_world: Floats, bounds: Floats) -> tuple[Floats, Floats, Floats]:
    """The eye, the target and the direction that is up."""
    plugin.plugins("sampler")
    plugin.ignore("shutter_open", "shutter_close")
    matrix, scale = compose(to_world, plugin.transform()), float(np.abs(to_world).max())
    eye, forward = matrix[:, 3], unit(direction("the sensor's z axis", matrix[:, 2]))
    planes = plugin.number("near_clip", _NEAR_CLIP), plugin.number("far_clip", _FAR_CLIP)
    note_clipping(eye, forward, scale * planes[0], scale * planes[1], bounds, plugin.context.notes)
    if np.linalg.det(matrix[:, :3]) < 0:
        plugin.note("Cameras that are mirrored unlike the first show a mirror image.")
    return eye, aim(eye, forward, scale, bounds), unit(direction("its y axis", matrix[:, 1]))


def _field_of_view(plugin: Plugin) -> tuple[float, str]:
    """The tangent of half of it, and the axis that it is measured along."""
    if "fov" in plugin and "focal_length" in plugin:
        raise ValueError(f"{plugin} takes 'fov' or 'focal_length', but not both")
    if "fov" in plugin:
        fov = number("fov", plugin.number("fov"), 0, 180, above=True)
        axis = plugin.choice("fov_axis", "x", {name: name for name in FOV_AXES})
        return math.tan(math.radians(fov) / 2), axis
    plugin.ignore("fov_axis")
    text = plugin.text("focal_length", "50mm")
    try:
        focal_mm = length("focal_length", float(text.removesuffix("mm")))
    except ValueError:
        raise ValueError(f"focal_length must be like '50mm', not {text!r:.40}") from None
    return _FULL_FRAME_DIAGONAL_MM / 2 / focal_mm, "diagonal"


def _perspective(plugin: Plugin, to_world: Floats, bounds: Floats) -> Sensor:
    linear = plugin.transform()[:, :3]
    if not np.allclose(linear @ linear.T, np.eye(3), atol=_SQUARE_TOLERANCE):
        raise ValueError(f"the transform of {plugin} must not scale or shear")
    for axis in "xy":
        plugin.assume(f"principal_point_offset_{axis}", 0)
    (width, height), (tangent, axis) = _film(plugin), _field_of_view(plugin)
    fov_deg = 2 * math.degrees(math.atan(tangent * height / FOV_AXES[axis](width, height)))
    scale, aperture, focus = float(np.abs(to_world).max()), 0.0, None
    plugin.ignore("focus_distance")
    if plugin.type == "thinlens":
        aperture = 2 * scale * plugin.number("aperture_radius")
        focus = scale * plugin.number("focus_distance", plugin.number("far_clip", _FAR_CLIP))
    eye, target, up = _pose(plugin, to_world, bounds)
    camera = Camera(
        eye, target, up, fov_deg, width, height, aperture=aperture, focus_distance=focus
    )
    return Sensor(camera, axis)


def _orthographic(plugin: Plugin, to_world: Floats, bounds: Floats) -> Sensor:
    """Its film spans its x axis from -1 to 1."""
    plugin.ignore("focus_distance")
    (width, height), (eye, target, up) = _film(plugin), _pose(plugin, to_world, bounds)
    across, along = np.linalg.norm(compose(to_world, plugin.transform())[:, :2], axis=0)
    if not math.isclose(across, along, rel_tol=_SQUARE_TOLERANCE):
        plugin.note("An orthographic camera's pixels are made square, at the same width of view.")
    extent = 2 * across * height / width
    return Sensor(Camera.orthographic(eye, target, extent, up, width, height), "x")


_SENSORS = {"perspective": _perspective, "thinlens": _perspective, "orthographic": _orthographic}
