"""What the cameras of all formats share."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from ..base.values import Floats
from ..scene.camera import MAX_FOV_DEG, Camera

#: The length of a picture along each axis that a field of view may be given for.
FOV_AXES: dict[str, Callable[[int, int], float]] = {
    "x": lambda width, height: width,
    "y": lambda width, height: height,
    "diagonal": math.hypot,
    "smaller": min,
    "larger": max,
}

_MIN_TARGET_DEPTH = 1e-6  # file units; a nearer target would not define the view direction
# Of the model's farthest depth. A nearer plane is there for a depth buffer's sake, not to cut away.
_MIN_CUTTING_NEAR = 0.05


def aim(eye: Floats, forward: Floats, scale: float, bounds: Floats) -> Floats:
    """A target at the depth of the centre of `bounds`. `scale` is in metres per file unit."""
    depth = float((bounds.mean(axis=0) - eye) @ forward)
    return eye + forward * (depth if depth > _MIN_TARGET_DEPTH * scale else scale)


def note_clipping(
    eye: Floats, forward: Floats, near: float, far: float, bounds: Floats, notes: list[str]
) -> None:
    """Reports planes, at these depths in metres, that cut the model's bounds."""
    depths = (np.array(list(itertools.product(*bounds.T))) - eye) @ forward
    cuts_front = near > max(depths.min(), _MIN_CUTTING_NEAR * depths.max()) and depths.max() > 0
    if (bounds[0] < bounds[1]).any() and (cuts_front or far < depths.max()):
        notes.append("Cameras see what their clipping planes would hide.")


def resized_along(camera: Camera, axis: str, width: int, height: int) -> Camera:
    """At another resolution, with the same field of view along one of `FOV_AXES`."""
    span, resized = FOV_AXES[axis], camera.resized(width, height)
    zoom = span(camera.width, camera.height) * height / (span(width, height) * camera.height)
    if zoom != 1 and camera.extent:
        resized._set(extent=camera.extent * zoom)
    elif zoom != 1 and camera.fov_deg:
        half = math.atan(zoom * math.tan(math.radians(camera.fov_deg) / 2))
        resized._set(fov_deg=min(2 * math.degrees(half), MAX_FOV_DEG))
    return resized
