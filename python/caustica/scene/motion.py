"""Interpolation between two scenes or cameras. A `Motion` maps t in [0, 1] to a state."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..base.values import Floats, Value, Vector, axes_facing, cross, finite_array, same_value, unit
from ..geometry.lens import Lens
from ..geometry.shapes import Cylinder, Disk, Shape, Transformed, affine, compose
from .camera import Camera, rotation_matrix
from .scene import Scene

_T = TypeVar("_T")
_V = TypeVar("_V", bound=Value)
Motion: TypeAlias = Callable[[float], _T]


def scene_motion(start: Scene, end: Scene) -> Motion[Scene]:
    """Items are matched by index. Raises ValueError if one differs in more than its placement."""
    if len(start.items) != len(end.items):
        raise ValueError(
            f"the shutter's scene must have as many items as scene, {len(end.items):,}, "
            f"not {len(start.items):,}"
        )
    motions = {}
    for i, (first, last) in enumerate(zip(start.items, end.items, strict=True)):
        try:
            if first is not last and first != last:
                motions[i] = _item_motion(first, last)
        except ValueError as error:
            name = f" ({last.name!r})" if getattr(last, "name", None) else ""  # type: ignore[union-attr]
            raise ValueError(
                f"item {i}{name} may only move while the shutter is open, but {error}"
            ) from None
    if not motions:
        return lambda t: end  # the same object, with its compiled tables
    return lambda t: Scene(
        motions[i](t) if i in motions else item for i, item in enumerate(end.items)
    )


def camera_motion(start: Camera, end: Camera) -> Motion[Camera]:
    """A screw motion of the pose, with the intrinsics interpolated linearly."""
    if (start.width, start.height) != (end.width, end.height):
        sizes = (f"{each.width} × {each.height}" for each in (start, end))
        raise ValueError("the shutter's camera is {}, but camera is {}".format(*sizes))
    if (start.extent is None, start.K is None) != (end.extent is None, end.K is None):
        raise ValueError(
            "the shutter's camera must be of the same kind as camera: "
            "perspective, orthographic or from_opencv"
        )
    if start == end:
        return lambda t: end
    poses = [affine(each._axes().T, each.eye) for each in (start, end)]
    distances = [math.dist(each.eye, each.target) for each in (start, end)]
    focus = _lerp(start.focus_distance or distances[0], end.focus_distance or distances[1])
    intrinsics = {
        name: _lerp(getattr(start, name), getattr(end, name))
        for name in ("fov_deg", "extent", "K", "aperture")
        if getattr(end, name) is not None
    }
    screw = _screw(*poses)

    def at(t: float) -> Camera:
        _, up, back, eye = compose(screw(t), poses[1]).T
        pose = {"eye": eye, "target": eye - distances[1] * back, "up": up}
        return _replaced(
            end,
            focus_distance=focus(t),
            **{name: tuple(value.tolist()) for name, value in pose.items()},
            **{name: motion(t) for name, motion in intrinsics.items()},
        )

    return at


def is_axisymmetric(shape: object) -> bool:
    """Whether the shape is symmetric about its axis, so that its roll is arbitrary."""
    return isinstance(shape, Cylinder | Lens) or (isinstance(shape, Disk) and shape.up is None)


def with_nearest_roll(start: Floats, end: Floats) -> Floats:
    """The affine `start`, rolled about its local z axis to be as close to `end` as possible."""
    (xx, xy), (yx, yy) = start[:, :2].T @ end[:, :2]
    return compose(start, affine(rotation_matrix(np.array([0, 0, math.atan2(yx - xy, xx + yy)]))))


def radical_inverse(index: int, base: int) -> float:
    """The van der Corput sequence in `base`: a low-discrepancy sequence in [0, 1)."""
    return (index % base + radical_inverse(index // base, base)) / base if index else 0


def _item_motion(start: Value, end: _V) -> Motion[_V]:
    if type(start) is not type(end):
        raise ValueError(f"it changes from {type(start).__name__} to {type(end).__name__}")
    motions = {}
    for name, last in end._fields().items():
        if not same_value(first := getattr(start, name), last):
            if name not in _INTERPOLATORS or first is None or last is None:
                raise ValueError(f"its {name} changes")
            motions[name] = _INTERPOLATORS[name](first, last)
    return lambda t: _replaced(end, **{name: motion(t) for name, motion in motions.items()})


def _replaced(value: _V, **fields: object) -> _V:
    result = copy.copy(value)
    result._set(**fields)
    return result


def _shape_motion(start: Shape, end: Shape) -> Motion[Shape]:
    (base, first), (other, last) = start._placement(), end._placement()
    if not same_value(base, other):
        raise ValueError("its shape changes; move it with translate, rotate or scale")
    if np.linalg.det(first[:, :3]) * np.linalg.det(last[:, :3]) < 0:
        raise ValueError("it is mirrored")
    if is_axisymmetric(start) and is_axisymmetric(end):
        first = with_nearest_roll(first, last)
    screw = _screw(first, last)
    return lambda t: Transformed(end, screw(t))


def _screw(start: Floats, end: Floats) -> Motion[Floats]:
    """A screw motion from the affine `start` to `end`, as transforms to apply after `end`.

    It is a uniform rotation about one axis and a translation along it (Chasles' theorem), so all
    parts of a rigid body get the same motion. A polar decomposition first splits off any stretch,
    which is interpolated linearly.
    """
    left, singular_values, right = np.linalg.svd(start[:, :3] @ np.linalg.inv(end[:, :3]))
    rotation, stretch = left @ right, right.T * singular_values @ right
    axis = np.linalg.svd(rotation - np.eye(3))[2][2]
    twice_sine = axis @ (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    angle, pivot = math.atan2(twice_sine, np.trace(rotation) - 1), end[:, 3]
    axial = axis * (axis @ (start[:, 3] - pivot))
    chord = start[:, 3] - pivot - axial

    def at(t: float) -> Floats:
        remaining = 1 - t
        linear = rotation_matrix(remaining * angle * axis) @ (t * np.eye(3) + remaining * stretch)
        ratio = np.sinc(remaining * angle / math.tau) / np.sinc(angle / math.tau)
        step = remaining * (axial + ratio * rotation_matrix(-t * angle / 2 * axis) @ chord)
        return affine(linear, pivot + step - linear @ pivot)

    return at


def _lerp(start: Any, end: Any) -> Motion[Any]:
    """Linear interpolation of numbers, tuples or arrays."""
    if isinstance(end, tuple):
        return lambda t: tuple(a + t * (b - a) for a, b in zip(start, end, strict=True))
    if isinstance(end, np.ndarray):
        return lambda t: finite_array("K", start + t * (end - start))
    return lambda t: start + t * (end - start)


def _slerp(start: Vector, end: Vector) -> Motion[Vector]:
    first, last = unit(start), unit(end)
    angle = math.atan2(np.linalg.norm(cross(first, last)), first @ last)
    perpendicular = axes_facing(first, last)[1]
    return lambda t: tuple(
        (math.cos(t * angle) * first + math.sin(t * angle) * perpendicular).tolist()
    )


def _angle_lerp(start_deg: float, end_deg: float) -> Motion[float]:
    """The shorter way round."""
    return _lerp(end_deg - math.remainder(end_deg - start_deg, 360), end_deg)


# The fields of a scene item that may change while the shutter is open.
_INTERPOLATORS: dict[str, Callable[[Any, Any], Motion[Any]]] = {
    **dict.fromkeys(("shape", "exit"), _shape_motion),
    **dict.fromkeys(("position", "origin", "offset", "center", "level"), _lerp),
    "direction": _slerp,
    "rotation_deg": _angle_lerp,
}
