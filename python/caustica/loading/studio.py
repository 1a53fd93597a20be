"""A camera and lights for a model that comes without them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..base.values import Floats, axes_facing
from ..instruments.rays import intersect
from ..scene.camera import Camera
from ..scene.scene import Object, Scene
from ..shading.lights import Environment, Light, Sun

_FOV_DEG = 30
_FILL = 0.88  # of the frame
_FRONT_DEG, _ELEVATION_DEG = -72, 15  # a little right of -y, where glTF's front ends up

# Azimuth from the camera, elevation, half width and half height, in degrees; radiance.
_SOFT_BOXES = ((-50, 35, 18, 14, 5.0), (70, 20, 8, 22, 3.0), (160, 50, 25, 8, 4.0))


def _toward(azimuth_deg: float, elevation_deg: float) -> Floats:
    a, e = math.radians(azimuth_deg), math.radians(elevation_deg)
    return np.array([math.cos(a) * math.cos(e), math.sin(a) * math.cos(e), math.sin(e)])


def framing(objects: Sequence[Object], points: Floats, width: int, height: int) -> Camera:
    """From the front, unless another side shows far more objects, as a room's open side does."""
    sides = [_FRONT_DEG + turn for turn in (0, 180, 90, 270)]
    best = 0
    if len(objects) > 2:
        rays = np.array([_fitted(points, side, 48, 48).rays() for side in sides])
        hits = intersect(Scene(objects), rays[:, 0], rays[:, 1], threads=1).object
        seen = np.array([len(np.unique(ids[ids >= 0])) for ids in hits])
        best = int(seen.argmax()) if seen.max() > 1.5 * seen[0] else 0
    return _fitted(points, sides[best], width, height)


def _fitted(points: Floats, azimuth_deg: float, width: int, height: int) -> Camera:
    """As near as it can be, with the points centred and all in view."""
    axes = axes_facing(_toward(azimuth_deg, _ELEVATION_DEG), None)
    seen = axes @ points.T  # right, up and back
    slopes = _FILL * math.tan(math.radians(_FOV_DEG) / 2) * np.array([[width / height], [1]])
    # Where the sides of the view cross the plane of no depth, when they just touch the points.
    low, high = (seen[:2] - slopes * seen[2]).min(axis=1), (seen[:2] + slopes * seen[2]).max(axis=1)
    middle, size = (seen[2].min() + seen[2].max()) / 2, np.ptp(seen, axis=1).max() or 1
    back = max(((high - low) / 2 / slopes.ravel()).max(), seen[2].max() + size / 10)
    eye, target = (np.array([*(low + high) / 2, depth]) @ axes for depth in (back, middle))
    return Camera(eye, target, (0, 0, 1), _FOV_DEG, width, height)


def lighting(camera: Camera) -> tuple[Light, ...]:
    """A horizon and soft boxes for glass and metal to show, and a key light for shadows."""
    x, y, _ = np.subtract(camera.eye, camera.target)
    behind = math.degrees(math.atan2(y, x))
    azimuth = (180 - (np.arange(128) + 0.5) * 360 / 128)[None, :]
    elevation = (90 - (np.arange(64) + 0.5) * 180 / 64)[:, None]
    sky = np.interp(elevation, (-90, -35, 0, 6, 90), (0.06, 0.1, 0.25, 0.45, 0.6)) + 0 * azimuth
    for across, above, wide, high, radiance in _SOFT_BOXES:
        sky[(np.abs(azimuth - across) < wide) & (np.abs(elevation - above) < high)] = radiance
    key = Sun(-_toward(behind - 50, 35), 0.8, diameter_deg=8)
    return Environment(sky, 0.8, behind), key
