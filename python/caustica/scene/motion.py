"""The way from one scene or camera to another. A path gives its start at 0 and its end at 1."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ..base.values import Floats, Value, Vector, _same, axes_facing, cross, finite_array, unit
from ..geometry.lens import Lens
from ..geometry.shapes import Cylinder, Disk, Shape, Transformed, affine, compose
from .camera import Camera, _rotation
from .scene import Scene

_T = TypeVar("_T")
_V = TypeVar("_V", bound=Value)
Path: TypeAlias = Callable[[float], _T]


def scene_path(start: Scene, end: Scene) -> Path[Scene]:
    """Items are matched by their order."""
    if len(start.items) != len(end.items):
        raise ValueError(
            f"the shutter's scene must have as many items as scene, {len(end.items):,}, "
            f"not {len(start.items):,}"
        )
    paths = {}
    for i, (first, last) in enumerate(zip(start.items, end.items, strict=True)):
        try:
            if first is not last and first != last:
                paths[i] = _item_path(first, last)
        except ValueError as error:
            name = f" ({last.name!r})" if getattr(last, "name", None) else ""  # type: ignore[union-attr]
            raise ValueError(
                f"item {i}{name} may only move while the shutter is open, but {error}"
            ) from None
    if not paths:
        return lambda t: end  # with all that it has built
    return lambda t: Scene(paths[i](t) if i in paths else item for i, item in enumerate(end.items))


def camera_path(start: Camera, end: Camera) -> Path[Camera]:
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
    focus = _line(start.focus_distance or distances[0], end.focus_distance or distances[1])
    lens = {
        name: _line(getattr(start, name), getattr(end, name))
        for name in ("fov_deg", "extent", "K", "aperture")
        if getattr(end, name) is not None
    }
    screw = _screw(*poses)

    def at(t: float) -> Camera:
        _, up, back, eye = compose(screw(t), poses[1]).T
        pose = {"eye": eye, "target": eye - distances[1] * back, "up": up}
        return _changed(
            end,
            focus_distance=focus(t),
            **{name: tuple(value.tolist()) for name, value in pose.items()},
            **{name: path(t) for name, path in lens.items()},
        )

    return at


def has_any_twist(shape: object) -> bool:
    """Whether it is round, and nothing says how it is turned about its axis."""
    return isinstance(shape, Cylinder | Lens) or (isinstance(shape, Disk) and shape.up is None)


def untwisted(start: Floats, end: Floats) -> Floats:
    """The placement `start`, turned about its own z to lie as near to `end` as it can."""
    (xx, xy), (yx, yy) = start[:, :2].T @ end[:, :2]
    return compose(start, affine(_rotation(np.array([0, 0, math.atan2(yx - xy, xx + yy)]))))


def radical_inverse(index: int, base: int) -> float:
    """Its digits, mirrored about the point: any run of these is spread evenly over [0, 1)."""
    return (index % base + radical_inverse(index // base, base)) / base if index else 0


def _item_path(start: Value, end: _V) -> Path[_V]:
    if type(start) is not type(end):
        raise ValueError(f"it changes from {type(start).__name__} to {type(end).__name__}")
    paths = {}
    for name, last in end._fields().items():
        if not _same(first := getattr(start, name), last):
            if name not in _MOVABLE or first is None or last is None:
                raise ValueError(f"its {name} changes")
            paths[name] = _MOVABLE[name](first, last)
    return lambda t: _changed(end, **{name: path(t) for name, path in paths.items()})


def _changed(value: _V, **fields: object) -> _V:
    result = copy.copy(value)
    result._set(**fields)
    return result


def _shape_path(start: Shape, end: Shape) -> Path[Shape]:
    (base, first), (other, last) = start._placement(), end._placement()
    if not _same(base, other):
        raise ValueError("its shape changes; move it with translate, rotate or scale")
    if np.linalg.det(first[:, :3]) * np.linalg.det(last[:, :3]) < 0:
        raise ValueError("it is mirrored")
    if has_any_twist(start) and has_any_twist(end):
        first = untwisted(first, last)
    screw = _screw(first, last)
    return lambda t: Transformed(end, screw(t))


def _screw(start: Floats, end: Floats) -> Path[Floats]:
    """The affines that take the placement `end` to those on the way to it.

    The way is a steady turn about one axis and a slide along it (Chasles), which is the same for
    all the parts of a rigid body. Any stretch is split off first, and changes linearly.
    """
    left, stretches, right = np.linalg.svd(start[:, :3] @ np.linalg.inv(end[:, :3]))
    turn, stretch = left @ right, right.T * stretches @ right
    axis = np.linalg.svd(turn - np.eye(3))[2][2]
    twice_sine = axis @ (turn - turn.T)[(2, 0, 1), (1, 2, 0)]
    angle, pivot = math.atan2(twice_sine, np.trace(turn) - 1), end[:, 3]
    slide = axis * (axis @ (start[:, 3] - pivot))
    chord = start[:, 3] - pivot - slide

    def at(t: float) -> Floats:
        back = 1 - t
        linear = _rotation(back * angle * axis) @ (t * np.eye(3) + back * stretch)
        ratio = np.sinc(back * angle / math.tau) / np.sinc(angle / math.tau)
        step = back * (slide + ratio * _rotation(-t * angle / 2 * axis) @ chord)
        return affine(linear, pivot + step - linear @ pivot)

    return at


def _line(start: Any, end: Any) -> Path[Any]:
    """For a number, a tuple or an array."""
    if isinstance(end, tuple):
        return lambda t: tuple(a + t * (b - a) for a, b in zip(start, end, strict=True))
    if isinstance(end, np.ndarray):
        return lambda t: finite_array("K", start + t * (end - start))
    return lambda t: start + t * (end - start)


def _arc(start: Vector, end: Vector) -> Path[Vector]:
    first, last = unit(start), unit(end)
    angle = math.atan2(np.linalg.norm(cross(first, last)), first @ last)
    aside = axes_facing(first, last)[1]
    return lambda t: tuple((math.cos(t * angle) * first + math.sin(t * angle) * aside).tolist())


def _shorter_way(start_deg: float, end_deg: float) -> Path[float]:
    return _line(end_deg - math.remainder(end_deg - start_deg, 360), end_deg)


_MOVABLE: dict[str, Callable[[Any, Any], Path[Any]]] = {
    **dict.fromkeys(("shape", "exit"), _shape_path),
    **dict.fromkeys(("position", "origin", "offset", "center", "level"), _line),
    "direction": _arc,
    "rotation_deg": _shorter_way,
}
