"""Lighting for scenes that have none, placed relative to the camera.

The values are artistic choices that expose a mid-grey object well at an exposure of 0.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..instruments.rays import intersect
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..shading.lights import Environment, Light, PointLight, Sun
from ..shading.materials import Fog
from .framing import spherical_direction


class _Softbox(NamedTuple):
    """A rectangle in the environment map. Angles are in degrees, and azimuth is from the camera."""

    azimuth: float
    elevation: float
    half_width: float
    half_height: float
    radiance: float  # relative to _STUDIO_RADIANCE


# Three-point lighting.
_KEY = _Softbox(-50, 35, 18, 14, 5.0)
_FILL = _Softbox(70, 20, 8, 22, 3.0)
_RIM = _Softbox(160, 50, 25, 8, 4.0)
# Elevation in degrees and relative radiance: a dark floor, a horizon and a bright ceiling.
_BACKDROP = (-90, -35, 0, 6, 90), (0.06, 0.1, 0.25, 0.45, 0.6)
_MAP_WIDTH, _MAP_HEIGHT = 128, 64  # texels; enough to resolve the narrowest softbox
_STUDIO_RADIANCE = 0.8  # W/(m² sr): scales the environment map
_KEY_IRRADIANCE = 0.8  # W/m²
_KEY_DIAMETER_DEG = 8  # for soft shadows

_PREVIEW_SUN_IRRADIANCE = 2  # W/m²
_PREVIEW_SKY_RADIANCE = 0.25  # W/(m² sr): fills the shadows
_PREVIEW_SUN_LEFT = 0.8  # leftward offset of the sun, for one unit up and one behind the camera


def studio_lights(camera: Camera) -> tuple[Light, ...]:
    """Lights for a model: a horizon and softboxes to reflect, and a key light for shadows."""
    x, y, _ = np.subtract(camera.eye, camera.target)
    camera_azimuth = math.degrees(math.atan2(y, x))
    azimuth = (180 - (np.arange(_MAP_WIDTH) + 0.5) * 360 / _MAP_WIDTH)[None, :]
    elevation = (90 - (np.arange(_MAP_HEIGHT) + 0.5) * 180 / _MAP_HEIGHT)[:, None]
    radiance = np.interp(elevation, *_BACKDROP).repeat(_MAP_WIDTH, axis=1)
    for box in (_KEY, _FILL, _RIM):
        in_columns = np.abs(azimuth - box.azimuth) < box.half_width
        in_rows = np.abs(elevation - box.elevation) < box.half_height
        radiance[in_columns & in_rows] = box.radiance
    to_key = spherical_direction(camera_azimuth + _KEY.azimuth, _KEY.elevation)
    key = Sun(-to_key, _KEY_IRRADIANCE, diameter_deg=_KEY_DIAMETER_DEG)
    return Environment(radiance, _STUDIO_RADIANCE, camera_azimuth), key


def with_preview_light(scene: Scene, camera: Camera) -> Scene:
    """The scene with a sun over the camera's shoulder or, if that is occluded, a headlight."""
    items = [item for item in scene.items if not isinstance(item, Fog)]  # could block the sun
    right, up, back = camera._axes()
    to_sun = back + up - _PREVIEW_SUN_LEFT * right
    if np.isinf(intersect(scene, camera.eye, to_sun).t):
        sun = Sun(-to_sun, _PREVIEW_SUN_IRRADIANCE)
        return Scene(items, sun, Environment(_PREVIEW_SKY_RADIANCE))
    distance = math.dist(camera.eye, camera.target)
    return Scene(items, PointLight(camera.eye, distance**2))  # 1 W/m² at the target
