"""`trace`: the caller's rays through glass, mirrors and portals, with nothing left to chance."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from ..backends.launch import Device, checked_device, new_render
from ..base import runtime
from ..base.values import Floats, instance, integer, number
from ..compile import Compiled, compiled
from ..compile.knots import Knots
from ..scene.scene import Scene
from ..spectra.spectrum import wavelengths
from .rays import checked_rays

_BYTES_PER_RAY = 400


class Traces:
    """Where each ray went. The arrays have the rays' broadcast shape, and lengths are in metres.

    position: (..., 3) its last vertex: the surface that stopped it, or the last that turned it.
    direction: (..., 3) its unit direction at the end.
    normal: (..., 3) the outward shading normal at that vertex.
    throughput: the share of its power left by Fresnel's equations, mirrors and media.
    optical_length, length: to its last vertex, with and without the index.
    water_length: the part of `length` in `Water`; inf if it is lost in the deep.
    object: the index in `scene.objects` of what stopped it; -1 if it left the scene.
    count: how many `vertices` it has, with its origin.
    trapped: whether it was still going after `max_vertices`, or was lost in a field or in portals.
    wavelength_nm, time: as given.
    """

    def __init__(self, rays: _Rays) -> None:
        self._rays = rays
        tracks, _ = rays.trace_rays(room=0)
        self.wavelength_nm: Floats = rays.wavelength_nm
        self.time = rays.time
        self.position: Floats = tracks["position"] + rays.tables.origin
        self.direction: Floats = tracks["direction"].copy()
        self.normal: NDArray[np.float32] = tracks["normal"].copy()
        self.throughput: Floats = tracks["throughput"].astype(np.float64)
        self.optical_length: Floats = tracks["optical_length"].copy()
        self.length: Floats = tracks["length"].copy()
        self.water_length: Floats = tracks["water_length"].copy()
        self.object: NDArray[np.int32] = rays.tables.ids[tracks["object"]]
        self.count: NDArray[np.int32] = tracks["count"] + 1
        self.trapped: NDArray[np.bool_] = tracks["fate"] == _core.FATE_TRAPPED
        self._refractions: NDArray[np.int32] = tracks["events"].copy()
        self._apparent = (
            tracks["apparent_position"] + rays.tables.origin,
            tracks["apparent_direction"].copy(),
        )

    @cached_property
    def _hits(self) -> NDArray[Any]:
        most = int(self.count.max(initial=1))
        runtime.check_memory(f"{most:,} vertices for each ray", self.count.size * most * 80)
        return self._rays.trace_rays(room=most - 1)[1]

    @cached_property
    def vertices(self) -> Floats:
        """(..., the greatest count, 3): the origin and each vertex in turn, then NaN. A portal
        gives two: where the ray goes in, and where it comes out."""
        hits = self._hits["position"] + self._rays.tables.origin
        points = np.concatenate([self._rays.origins[..., None, :], hits], -2)
        points[np.arange(points.shape[-2]) >= np.expand_dims(self.count, -1)] = np.nan
        return points

    @cached_property
    def leaps(self) -> NDArray[np.bool_]:
        """(..., the greatest count): whether each vertex is where the ray goes into a portal."""
        return np.append(self._hits["is_exit"], np.zeros((*self.count.shape, 1)), -1).astype(bool)

    @cached_property
    def directions(self) -> Floats:
        """Like `vertices`: the unit direction onward from each; from the last, `direction`."""
        steps = np.diff(self.vertices, axis=-2, append=np.nan)
        with np.errstate(invalid="ignore"):
            steps /= np.linalg.norm(steps, axis=-1, keepdims=True)
        steps[np.arange(1, steps.shape[-2] + 1) == np.expand_dims(self.count, -1)] = (
            self.direction.reshape(-1, 3)
        )
        steps[self.leaps] = steps[np.roll(self.leaps, 1, axis=-1)]
        return steps

    def __repr__(self) -> str:
        return (
            f"<Traces of {self.count.size:,} rays, with up to {self.count.max(initial=1)} vertices>"
        )


class _Rays:
    """All that is needed to follow them again, so that vertices cost nothing unless asked for."""

    def __init__(
        self,
        scene: Scene,
        origins: Floats,
        directions: Floats,
        nm: Floats,
        time: float,
        threads: int,
        device: Device,
        options: tuple[bytes, int, bool],
    ) -> None:
        try:
            shape = np.broadcast_shapes(origins.shape[:-1], directions.shape[:-1], nm.shape)
        except ValueError:
            raise ValueError(
                f"wavelength_nm {nm.shape} does not broadcast with the rays "
                f"{np.broadcast_shapes(origins.shape, directions.shape)[:-1]}"
            ) from None
        runtime.check_memory(f"{math.prod(shape):,} rays", math.prod(shape) * _BYTES_PER_RAY)
        self._scene, self._knots, self.time = scene, Knots.through(nm), time
        self.origins, self.wavelength_nm = (
            np.broadcast_to(origins, (*shape, 3)),
            np.broadcast_to(nm, shape),
        )
        self._directions, self._bins = directions, self._knots.locate(nm)
        self._threads, self._device, self._options = threads, device, options

    @cached_property
    def tables(self) -> Compiled:
        return compiled(self._scene, self.time, self._knots, "none")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tables"}

    def trace_rays(self, room: int) -> tuple[NDArray[Any], NDArray[Any]]:
        shape = self.wavelength_nm.shape
        tracks, vertices = (
            np.zeros(shape, _core.dtypes["TracedRay"]),
            np.zeros((*shape, room), _core.dtypes["Vertex"]),
        )
        tracks["position"], tracks["direction"] = (
            self.origins - self.tables.origin,
            self._directions,
        )
        tracks["bin"], tracks["bin_offset"] = self._bins
        new_render(self.tables, self._threads, device=self._device).trace_rays(
            tracks, vertices, *self._options, runtime.poll()
        )
        return tracks, vertices


def trace(
    scene: Scene,
    origins: ArrayLike,
    directions: ArrayLike,
    wavelength_nm: ArrayLike = 587.56,
    events: str | None = None,
    *,
    time: float = 0,
    max_vertices: int = 1000,
    threads: int | None = None,
    device: Device = "cpu",
) -> Traces:
    """Follows each ray until an opaque surface stops it or it leaves the scene.

    `origins` and `directions` are (..., 3), and broadcast with `wavelength_nm`. Mirrors and metals
    reflect. Glass and water transmit unless they cannot; or `events`, such as "TRT", says what each
    of the first glass surfaces does. A "T" that cannot happen ends the ray there, with a throughput
    of 0. Roughness and foam are ignored, and light that a medium scatters counts as lost.
    """
    instance("scene", scene, Scene)
    letters = "" if events is None else instance("events", events, str).upper()
    if set(letters) - {"T", "R"}:
        raise ValueError(f"events must be letters T (transmit) and R (reflect), not {events!r:.60}")
    nm = wavelengths(wavelength_nm)
    if nm.min(initial=30) < 30:
        raise ValueError(f"wavelength_nm must be in nanometres, but has {nm.min():g}")
    options = letters.encode(), integer("max_vertices", max_vertices, 1, 10**6), True
    rays = checked_rays(origins, directions)
    return Traces(
        _Rays(
            scene,
            *rays,
            nm,
            number("time", time),
            runtime.thread_count(threads),
            checked_device(device),
            options,
        )
    )


def look_through(
    scene: Scene,
    origins: Floats,
    directions: Floats,
    time: float,
    threads: int,
    device: Device = "cpu",
) -> Traces:
    """To the first surface that is not glass or water, at the d line."""
    return Traces(
        _Rays(
            scene, origins, directions, np.array(587.56), time, threads, device, (b"", 1000, False)
        )
    )
