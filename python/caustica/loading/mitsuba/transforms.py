"""The steps of a `transform` element, as 3 × 4 affine matrices."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...base.values import Floats, cross, direction, unit, unknown_name
from ...geometry.shapes import affine, compose
from ...scene.camera import rotation_matrix
from .elements import Element


def transform_of(element: Element) -> Floats:
    """Each step is applied after those before it."""
    matrix = np.eye(3, 4)
    for step in element.children:
        with step.blamed():
            if step.tag not in _STEPS:
                raise unknown_name("step of a transform", step.tag, _STEPS)
            matrix = compose(_STEPS[step.tag](step), matrix)
    return matrix


def _rotate(step: Element) -> Floats:
    axis = unit(direction("the axis", step.xyz(0, "angle")))
    return affine(rotation_matrix(axis * math.radians(step.number("angle") % 360)))


def _matrix(step: Element) -> Floats:
    values = step.numbers("value", 9, 16)
    if len(values) == 9:
        return affine(values.reshape(3, 3))
    if not np.allclose(values[12:], (0, 0, 0, 1), atol=1e-6):
        raise ValueError("a matrix is given row by row, and its last row must be 0 0 0 1")
    return values[:12].reshape(3, 4)


def _look_at(step: Element) -> Floats:
    """Takes +z to the target, +y up and +x to the left."""
    step.allow("origin", "target", "up")
    origin = step.numbers("origin", 3)
    forward = unit(direction("target - origin", step.numbers("target", 3) - origin))
    up = step.numbers("up", 3) if "up" in step.attributes else np.zeros(3)
    left = cross(up if up.any() else _tangent(forward), forward)
    if not left.any():
        raise ValueError("up must not be parallel to the direction of the target")
    return affine(np.column_stack([unit(left), cross(forward, unit(left)), forward]), origin)


def _tangent(normal: Floats) -> Floats:
    """Mitsuba's default for `up`: the first axis of the basis of Duff et al. (2017)."""
    x, y, z = normal
    sign = math.copysign(1, z)
    return np.array([1 - sign * x * x / (sign + z), -sign * x * y / (sign + z), -sign * x])


_STEPS: dict[str, Callable[[Element], Floats]] = {
    "translate": lambda step: affine(np.eye(3), step.xyz(0)),
    "scale": lambda step: affine(np.diag(step.xyz(1))),
    "rotate": _rotate,
    "matrix": _matrix,
    "lookat": _look_at,
}
