"""The lights and cameras of a glTF file. Each points along its node's -z."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...base.values import Floats, unit
from ...scene.camera import MAX_SIDE, Camera
from ...shading.lights import Light, PointLight, SpotLight, Sun
from ...spectra.color import white_luminance
from .entry import Entry

_HEIGHT, _ASPECT = 360, 16 / 9


def daylight_efficacy() -> float:
    """Lumens in a watt of D65, which an RGB colour filters: 683 at the eye's peak."""
    return 683 * white_luminance()


def _forward(matrix: Floats, where: str) -> Floats:
    if not matrix[:, 2].any():
        raise ValueError(f"{where} has no direction, as its node has a scale of 0")
    return -unit(matrix[:, 2])


def read_light(light: Entry, matrix: Floats, watts: float, scale: float, notes: list[str]) -> Light:
    """`watts` are those of one of the file's lumens, and `scale` the metres in its unit."""
    kind = light.choice("type", {name: name for name in ("directional", "point", "spot")})
    strength, color = light.number("intensity", 1, 0) * watts, light.color("color", high=999)
    if kind == "directional":
        return Sun(_forward(matrix, light.where), strength, color, diameter_deg=0)
    if "range" in light:
        notes.append("Lights reach beyond their range.")
    strength *= scale**2  # a scaled model is lit as brightly
    if kind == "point":
        return PointLight(matrix[:, 3], strength, color)
    spot = light.child("spot")
    outer = min(spot.number("outerConeAngle", math.pi / 4, 1e-4), math.pi)
    inner = min(spot.number("innerConeAngle", 0, 0), outer)
    direction = _forward(matrix, light.where)
    return SpotLight(
        matrix[:, 3], direction, strength, color, 2 * math.degrees(outer), 1 - inner / outer
    )


def white_level(lights: Sequence[Light], place: Floats, nearest: float) -> float:
    """Roughly, the radiance of a white surface at `place`, if no lamp is within `nearest`."""
    irradiance = sum(light.irradiance for light in lights if isinstance(light, Sun))
    for light in lights:
        if isinstance(light, PointLight | SpotLight):
            irradiance += light.intensity / max(math.dist(light.position, place), nearest) ** 2
    return irradiance / math.pi


def read_camera(camera: Entry, matrix: Floats, scale: float, middle: Floats) -> Camera:
    """Its target is as far ahead as the model's `middle`, so that it can be orbited and focused."""
    eye, forward = matrix[:, 3], _forward(matrix, camera.where)
    depth = float((middle - eye) @ forward)
    target = eye + forward * (depth if depth > 1e-6 * scale else scale)
    up = unit(matrix[:, 1]) if matrix[:, 1].any() else np.array([0.0, 0, 1])
    if camera.choice("type", {"perspective": True, "orthographic": False}):
        lens = camera.child("perspective")
        if not 0 < (fov := lens.number("yfov")) < math.pi:
            raise lens.error("yfov", "between 0 and π radians")
        width = _width(lens.number("aspectRatio", _ASPECT, 0) or _ASPECT)
        return Camera(eye, target, up, min(math.degrees(fov), 179.9), width, _HEIGHT)
    lens = camera.child("orthographic")
    half_width, half_height = abs(lens.number("xmag")), abs(lens.number("ymag"))
    if not half_height:
        raise lens.error("ymag", "other than 0")
    width = _width(half_width / half_height)
    return Camera.orthographic(eye, target, 2 * half_height * scale, up, width, _HEIGHT)


def _width(aspect: float) -> int:
    return round(min(max(_HEIGHT * aspect, 1), MAX_SIDE))
