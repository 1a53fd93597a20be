"""Orbit controls: each function returns a moved copy of a camera, with the same projection type."""

from __future__ import annotations

import copy
import math

import numpy as np

from ..base.values import MAX_LENGTH, MIN_LENGTH, Floats, cross, unit, vector
from .camera import Camera

_MIN_POLAR_ANGLE = math.radians(1)  # from the up axis, where the view would flip
_MIN_RELATIVE_DISTANCE = 1e-9  # of the target's coordinates, so eye and target differ when rounded


def orbited(camera: Camera, right: float, down: float) -> Camera:
    """Orbits the target, as if the scene were dragged right and down by these angles in radians."""
    offset, up = np.subtract(camera.eye, camera.target), unit(camera.up)
    polar = math.acos(np.clip(unit(offset) @ up, -1, 1))
    tilt = min(max(polar - down, _MIN_POLAR_ANGLE), math.pi - _MIN_POLAR_ANGLE) - polar
    offset = _rotated(_rotated(offset, camera._axes()[0], tilt), up, -right)
    return _replaced(camera, eye=vector("eye", camera.target + offset))


def panned(camera: Camera, right: float, down: float) -> Camera:
    """Pans, as if the target were dragged right and down by these fractions of the image height."""
    origins, directions = camera._projection()
    per_pixel = origins[1:] + math.dist(camera.eye, camera.target) * directions[1:]
    shift = camera.height * np.array([right, down]) @ per_pixel
    return _replaced(
        camera,
        eye=vector("eye", camera.eye - shift),
        target=vector("target", camera.target - shift),
    )


def zoomed(camera: Camera, factor: float) -> Camera:
    """Scales the view's extent at the target by `factor`. A perspective camera dollies."""
    if camera.extent:
        return _replaced(camera, extent=min(max(camera.extent * factor, MIN_LENGTH), MAX_LENGTH))
    offset = np.subtract(camera.eye, camera.target)
    nearest = max(MIN_LENGTH, _MIN_RELATIVE_DISTANCE * np.abs(camera.target).max())
    distance = min(max(math.hypot(*offset) * factor, nearest), MAX_LENGTH / 2)
    return _replaced(camera, eye=vector("eye", camera.target + distance * unit(offset)))


def downscaled(camera: Camera, factor: int) -> Camera:
    """The same view with its width and height in pixels divided by `factor`."""
    return camera.resized(*(max(round(side / factor), 1) for side in (camera.width, camera.height)))


def _replaced(camera: Camera, **fields: object) -> Camera:
    result = copy.copy(camera)
    result._set(**fields)
    return result


def _rotated(v: Floats, axis: Floats, angle: float) -> Floats:
    """Rodrigues' rotation of `v` about a unit axis, by an angle in radians."""
    parallel: Floats = axis * (axis @ v)
    return parallel + (v - parallel) * math.cos(angle) + cross(axis, v) * math.sin(angle)
