"""Casting the caller's own rays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..backends.launch import Device, checked_device
from ..base import runtime
from ..base.values import Floats, finite_array, instance, number, real_array
from ..compile import Compiled, compiled
from ..compile.knots import Knots
from ..scene.scene import Scene

_BYTES_PER_RAY = 150


@dataclass(frozen=True)
class Hits:
    """The first hit of each ray, in the rays' broadcast shape. The arrays are views of one table.

    t: the distance in metres; inf on a miss.
    position: (..., 3); NaN on a miss.
    normal: the true unit normal, outward or to the front; zero on a miss.
    shading_normal: the same, with a mesh's normals and any normal map.
    object: the index in `scene.objects`; -1 on a miss.
    steps, portals: the steps that it marched through fields, and the portals that it went through.
    lost: whether it ran out of steps, or never came out of the portals. It then reads as a miss.
    """

    t: Floats
    position: Floats
    normal: NDArray[np.float32]
    shading_normal: NDArray[np.float32]
    object: NDArray[np.int32]
    steps: NDArray[np.int32]
    portals: NDArray[np.int32]
    lost: NDArray[np.bool_]


def intersect(
    scene: Scene,
    origins: ArrayLike,
    directions: ArrayLike,
    *,
    time: float = 0,
    threads: int | None = None,
    device: Device = "cpu",
    keep_on_device: bool = False,
) -> Hits:
    """Each ray's first surface, beyond any portals. Both arrays are (..., 3), and broadcast.

    With device="cuda" they may be PyTorch's or CuPy's, on the GPU; and with `keep_on_device` each
    array of the result is a DeviceArray.
    """
    instance("scene", scene, Scene)
    device = checked_device(device, keep_on_device)
    starts, headings = _shaped(origins, directions, device)
    count = math.prod(np.broadcast_shapes(starts.shape, headings.shape)[:-1])
    runtime.check_memory(f"{count:,} rays", 0 if keep_on_device else count * _BYTES_PER_RAY)
    tables = compiled(scene, number("time", time), Knots(), "none", exact=True)
    try:
        hits = _cast(tables, starts, headings, runtime.thread_count(threads), device, foam=False)
    except ValueError:
        if isinstance(starts, np.ndarray) and isinstance(headings, np.ndarray):
            checked_rays(starts, headings)  # says which number it was
        raise
    names = ("t", "position", "normal", "shading", "object", "steps", "portals")
    if keep_on_device:
        return Hits(*[*map(hits._member, names), hits._member("is_lost", bool)])
    hits, can_be_lost = np.asarray(hits), tables.layout.fields or tables.layout.openings
    lost = hits["is_lost"] != 0 if can_be_lost else np.zeros(hits.shape, bool)
    t, position, normal, shading, ids, steps, portals = (hits[name] for name in names)
    return Hits(t, position, normal, shading, ids, steps, portals, lost)


def _vectors(name: str, given: ArrayLike, device: Device) -> Any:
    if not hasattr(given, "__cuda_array_interface__"):
        return real_array(name, given)
    if device == "cpu":
        raise TypeError(f'{name} are on the GPU, where only intersect(device="cuda") takes them')
    from ..backends.cuda.rays import Foreign

    return Foreign(name, given)


def _shaped(origins: ArrayLike, directions: ArrayLike, device: Device = "cpu") -> tuple[Any, Any]:
    """Arrays that broadcast; not copies."""
    starts, headings = (
        _vectors("origins", origins, device),
        _vectors("directions", directions, device),
    )
    for name, array in (("origins", starts), ("directions", headings)):
        if array.shape[-1:] != (3,):
            raise ValueError(f"{name} must have shape (..., 3), not {array.shape}")
    try:
        np.broadcast_shapes(starts.shape, headings.shape)
    except ValueError:
        raise ValueError(
            f"origins {starts.shape} and directions {headings.shape} do not broadcast"
        ) from None
    return starts, headings


def checked_rays(origins: ArrayLike, directions: ArrayLike) -> tuple[Floats, Floats]:
    """Arrays that broadcast, with no direction far from unit length."""
    starts, headings = map(finite_array, ("origins", "directions"), _shaped(origins, directions))
    longest = np.maximum.reduce(np.abs(np.moveaxis(headings, -1, 0)))[..., None]
    if not longest.all():
        raise ValueError("directions must not be zero")
    return starts, headings / longest


def cast_rays(
    tables: Compiled,
    origins: NDArray[Any],
    directions: NDArray[Any],
    threads: int,
    *,
    foam: bool = False,
    device: Device = "cpu",
) -> NDArray[Any]:
    """The core's own hit records, in the scene's coordinates and ids."""
    return np.asarray(_cast(tables, origins, directions, threads, device, foam))


def _floats(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    with np.errstate(over="ignore"):
        return np.require(array, np.float32 if array.dtype == np.float32 else np.float64, "A")


def _cast(
    tables: Compiled, origins: Any, directions: Any, threads: int, device: Device, foam: bool
) -> Any:
    """The same, where the device has left them."""
    rays = _floats(origins), _floats(directions)
    if device == "cuda":
        from ..backends.cuda.rays import first_hits

        return first_hits(tables, *rays, foam)
    shape = np.broadcast_shapes(origins.shape, directions.shape)
    starts, headings = (np.broadcast_to(a, shape).reshape(-1, 3) for a in rays)
    hits = tables.core.intersect(
        starts,
        headings,
        tuple(tables.origin),
        tables.ids,
        foam,
        runtime.INSTRUCTION_SET,
        threads,
        runtime.poll(),
    )
    return hits.reshape(shape[:-1])
