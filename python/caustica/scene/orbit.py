"""Cameras made from other cameras: turned, moved, zoomed and shrunk. Each keeps its kind."""

from __future__ import annotations

import copy
import math

import numpy as np

from ..base.values import MAX_LENGTH, MIN_LENGTH, Floats, cross, unit, vector
from .camera import Camera

_POLE = math.radians(1)  # the nearest that an orbit comes to `up`, where the view would flip


def orbited(camera: Camera, right: float, down: float) -> Camera:
    """As if the scene were dragged round the target by these angles, in radians."""
    offset, up = np.subtract(camera.eye, camera.target), unit(camera.up)
    polar = math.acos(np.clip(unit(offset) @ up, -1, 1))
    tilt = min(max(polar - down, _POLE), math.pi - _POLE) - polar
    offset = _turned(_turned(offset, camera._axes()[0], tilt), up, -right)
    return _changed(camera, eye=vector("eye", camera.target + offset))


def panned(camera: Camera, right: float, down: float) -> Camera:
    """As if the target were dragged by these shares of the picture's height."""
    origins, directions = camera._projection()
    per_pixel = origins[1:] + math.dist(camera.eye, camera.target) * directions[1:]
    shift = camera.height * np.array([right, down]) @ per_pixel
    return _changed(
        camera,
        eye=vector("eye", camera.eye - shift),
        target=vector("target", camera.target - shift),
    )


def zoomed(camera: Camera, factor: float) -> Camera:
    """With `factor` times as much in view, at the distance of the target."""
    if camera.extent:
        return _changed(camera, extent=min(max(camera.extent * factor, MIN_LENGTH), MAX_LENGTH))
    offset = np.subtract(camera.eye, camera.target)
    nearest = max(MIN_LENGTH, 1e-9 * np.abs(camera.target).max())  # so the two stay apart
    distance = min(max(math.hypot(*offset) * factor, nearest), MAX_LENGTH / 2)
    return _changed(camera, eye=vector("eye", camera.target + distance * unit(offset)))


def shrunk(camera: Camera, shrink: int) -> Camera:
    """The same view with `shrink` times fewer pixels each way."""
    return camera.resized(*(max(round(side / shrink), 1) for side in (camera.width, camera.height)))


def _changed(camera: Camera, **fields: object) -> Camera:
    result = copy.copy(camera)
    result._set(**fields)
    return result


def _turned(v: Floats, axis: Floats, angle: float) -> Floats:
    along: Floats = axis * (axis @ v)
    return along + (v - along) * math.cos(angle) + cross(axis, v) * math.sin(angle)
