"""glTF cameras and KHR_lights_punctual lights. Each points along its node's -z axis."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...base.values import Floats, unit
from ...scene.camera import MAX_FOV_DEG, MAX_SIDE, Camera
from ...shading.lights import Light, PointLight, SpotLight, Sun
from ..cameras import aim, note_clipping
from .json_object import JsonObject

_IMAGE_HEIGHT, _DEFAULT_ASPECT = 360, 16 / 9  # as for Camera, since glTF gives no resolution
_MAX_COLOR = 999  # a light's colour may exceed 1 here; this just keeps it finite
_MIN_CONE_ANGLE = 1e-4  # radians; a cone of 0 emits nothing


def _forward(matrix: Floats, location: str) -> Floats:
    if not matrix[:, 2].any():
        raise ValueError(f"{location} has no direction, as its node has a scale of 0")
    return -unit(matrix[:, 2])


def read_light(
    light: JsonObject, matrix: Floats, watts_per_lumen: float, scale: float, notes: list[str]
) -> Light:
    """A light under its node's 3 × 4 world matrix. `scale` is in metres per file unit."""
    kind = light.choice("type", {name: name for name in ("directional", "point", "spot")})
    intensity = light.number("intensity", 1, 0) * watts_per_lumen
    color = light.color("color", high=_MAX_COLOR)
    if kind == "directional":
        return Sun(_forward(matrix, light.location), intensity, color, diameter_deg=0)
    if "range" in light:
        notes.append("Lights reach beyond their range.")
    intensity *= scale**2  # keeps the irradiance on the scaled model
    if kind == "point":
        return PointLight(matrix[:, 3], intensity, color)
    spot = light.child("spot")
    outer = min(spot.number("outerConeAngle", math.pi / 4, _MIN_CONE_ANGLE), math.pi)
    inner = min(spot.number("innerConeAngle", 0, 0), outer)
    direction = _forward(matrix, light.location)
    cone = 2 * math.degrees(outer), 1 - inner / outer
    return SpotLight(matrix[:, 3], direction, intensity, color, *cone, falloff="quadratic")


def estimate_white_radiance(
    lights: Sequence[Light], position: Floats, min_distance: float
) -> float:
    """The radiance of a white Lambertian surface that faces every light, without shadows."""
    irradiance = sum(light.irradiance for light in lights if isinstance(light, Sun))
    for light in lights:
        if isinstance(light, PointLight | SpotLight):
            distance = max(math.dist(light.position, position), min_distance)
            irradiance += light.intensity / distance**2
    return irradiance / math.pi


def read_camera(
    camera: JsonObject, matrix: Floats, scale: float, bounds: Floats, notes: list[str]
) -> Camera:
    """A camera whose target is at the depth of the centre of `bounds`, to orbit and focus on."""
    eye, forward = matrix[:, 3], _forward(matrix, camera.location)
    kind = camera.choice("type", {name: name for name in ("perspective", "orthographic")})
    projection = camera.child(kind)
    far = projection.number("zfar") if "zfar" in projection else math.inf
    note_clipping(eye, forward, scale * projection.number("znear", 0), scale * far, bounds, notes)
    if (
        np.linalg.det(matrix[:, :3]) < 0
        or min(projection.number(m, 1) for m in ("xmag", "ymag")) < 0
    ):
        notes.append("Cameras are not mirrored by a negative scale or magnification.")
    target = aim(eye, forward, scale, bounds)
    up = unit(matrix[:, 1]) if matrix[:, 1].any() else np.array([0.0, 0, 1])
    if kind == "perspective":
        if not 0 < (fov := projection.number("yfov")) < math.pi:
            raise projection.error("yfov", "between 0 and π radians")
        if math.degrees(fov) > MAX_FOV_DEG:
            notes.append(f"Fields of view are limited to {MAX_FOV_DEG}°.")
        width = _image_width(projection.number("aspectRatio", 0, 0) or _DEFAULT_ASPECT)
        return Camera(eye, target, up, min(math.degrees(fov), MAX_FOV_DEG), width, _IMAGE_HEIGHT)
    half_width, half_height = abs(projection.number("xmag")), abs(projection.number("ymag"))
    if not half_height:
        raise projection.error("ymag", "other than 0")
    width = _image_width(half_width / half_height)
    return Camera.orthographic(eye, target, 2 * half_height * scale, up, width, _IMAGE_HEIGHT)


def _image_width(aspect: float) -> int:
    return round(min(max(_IMAGE_HEIGHT * aspect, 1), MAX_SIDE))
