"""The three ways in which a sensor measures. Each path of light belongs to one.

photons: traced from the lights and counted where they land, with no blur.
surroundings: photons from all round would mostly miss, so the sensor looks out for the even part of
    the sky and for broad emitters.
echoes: it also looks out for light from a medium, and for diffused light that comes by way of glass
    or a mirror, and gathers photons as a camera does. See csrc/cameras/sensor.h.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..backends.accumulator import MAX_SPP
from ..backends.launch import Core, Device, new_film, new_render
from ..base import runtime
from ..base.tables import struct
from ..base.values import Floats, axes_facing
from ..compile import Compiled, compiled, layout_of
from ..compile.detector import Detector
from ..compile.layout import SLACK
from ..compile.lights import SensorShare
from ..scene.scene import Scene
from ..shading.lights import Environment
from ..shading.materials import Emitter

if TYPE_CHECKING:
    from .sensors import Sensor

_PHOTONS_AT_ONCE = 1 << 16  # for each two threads; their hits then stay in the cache
_BANDS = 16  # of wavelength, which gathered photons share with the paths that gather them
_ECHO_PHOTONS = 1 << 11, 1 << 17  # the fewest and the most in a pass
_BLUR = 0.1  # radians, at the fewest


class Meter:
    """Batches of W/m² by cell and channel: watts, X, Y, Z, and then the bands."""

    def __init__(
        self,
        scene: Scene,
        sensor: Sensor,
        detector: Detector,
        time: float,
        seed: int,
        threads: int,
        device: Device,
    ) -> None:
        self._sensor = sensor
        self._at_once = _PHOTONS_AT_ONCE * (min(-(-threads // 2), 16) if device == "cpu" else 1024)
        self._axes = axes_facing(sensor.normal, sensor.up)
        self.shape = sensor.height, sensor.width, 4 + len(detector.bands.names)
        broad = self._broad_emitters(scene)

        def lit(way: Literal["photons", "surroundings", "echoes"]) -> Compiled:
            return compiled(scene, time, detector, SensorShare(way, broad))

        tables = lit("photons")
        center, self._has_caustics = self._lifted(tables), tables.photon_depth < math.inf
        row = struct(
            "Sensor",
            center=center,
            axes=self._axes,
            half=np.divide(sensor.size, 2),
            width=sensor.width,
            height=sensor.height,
        )
        self._cores = {"photons": new_render(tables, threads, seed, sensor=row, device=device)}
        if broad or any(isinstance(light, Environment) for light in scene.lights):
            self._cores["surroundings"] = new_render(
                lit("surroundings"),
                threads,
                seed,
                camera=self._camera(center, False),
                device=device,
            )
        if tables.has_echoes and any(s.share and not s.fields.get("width") for s in tables.sources):
            self._cores["echoes"] = new_render(
                lit("echoes"),
                threads,
                seed + 1 & 2**64 - 1,
                camera=self._camera(center, True),
                device=device,
            )

    @property
    def stats(self) -> dict[str, int]:
        parts = [core.stats() for core in self._cores.values()]
        return {
            name: sum(p[name] for p in parts) for name in ("rays", "unfinished_rays", "lost_rays")
        }

    def batch(self, index: int, count: int, report: Callable[[float], None]) -> Floats:
        """Independent of the others; the first must have index 0."""
        sums = self._count_photons(index, count, report)
        for way in ("surroundings", "echoes"):
            if way in self._cores:
                sums += self._look_out(
                    self._cores[way], index, count, gathers=way == "echoes" and self._has_caustics
                )
        return sums

    def _count_photons(self, index: int, count: int, report: Callable[[float], None]) -> Floats:
        core, sensor, watts = self._cores["photons"], self._sensor, np.zeros(self.shape)
        batch = struct("Pass", sample_count=1, shares=1, band_width=1, number=index, photons=count)
        if index == 0:
            core.pilot(batch, runtime.poll())
        at_once = self._at_once
        for first in range(0, count, at_once):
            core.add_sensor_photons(
                batch, first, min(at_once, count - first), watts, runtime.poll()
            )
            report(min((first + at_once) / count, 1))
        return watts * (sensor.width * sensor.height / math.prod(sensor.size))

    def _look_out(self, core: Core, index: int, count: int, *, gathers: bool) -> Floats:
        sensor, bands = self._sensor, _BANDS if gathers else 1
        samples = min(-(-count // (sensor.width * sensor.height)), MAX_SPP)
        passes = np.repeat(
            struct(
                "Pass",
                first_sample=index * MAX_SPP,
                sample_count=samples,
                shares=bands,
                band_width=1 / bands,
            ),
            bands,
        )
        passes["share"], passes["band_low"] = np.arange(bands), np.arange(bands) / bands
        if gathers:
            passes["number"], passes["photons"] = (
                index * bands + np.arange(bands),
                np.clip(count // bands, *_ECHO_PHOTONS),
            )
            passes["blur"] = _BLUR * min(_ECHO_PHOTONS[0] * bands / count, 1) ** (1 / 6)
        if index == 0:
            core.pilot(passes[:1], runtime.poll())
        film = new_film(core, self.shape[:2], 1, self.shape[2])
        film.add(core, passes, np.full(bands, _core.NONE), 0, lambda _: None)
        radiance: Floats = film.channel_sums()
        return radiance * (np.pi / samples)

    def _camera(self, center: Floats, wants_echoes: bool) -> NDArray[Any]:
        sensor, (right, up, normal) = self._sensor, self._axes
        across, down = right * sensor.size[0], -up * sensor.size[1]
        return struct(
            "Camera",
            origin=center - (across + down) / 2,
            origin_dx=across / sensor.width,
            origin_dy=down / sensor.height,
            direction=normal,
            lens_x=right,
            lens_y=up,
            width=sensor.width,
            height=sensor.height,
            is_diffuse=True,
            only_specular_indirect=wants_echoes,
        )

    def _broad_emitters(self, scene: Scene) -> frozenset[int]:
        """Those that are wider than the sensor, and than their distance from it."""
        layout = layout_of(scene)
        distance = np.linalg.norm(layout.center + layout.origin - self._sensor.center, axis=1)
        broad = 2 * np.linalg.norm(layout.half, axis=1) > np.maximum(
            distance, math.hypot(*self._sensor.size)
        )
        return frozenset(
            i
            for i in np.flatnonzero(broad).tolist()
            if isinstance(layout.objects[i].material, Emitter)
        )

    def _lifted(self, tables: Compiled) -> Floats:
        """Its centre, moved just clear of any surface that it lies on."""
        layout, normal = tables.layout, self._axes[2]
        center = self._sensor.center - tables.origin
        half = np.abs(self._axes[:2]).T @ self._sensor.size / 2
        blur = 4 * layout.slack + 2 * tables.swell
        near = (np.abs(layout.center - center) <= layout.half + half + blur).all(axis=1)
        own = SLACK * (np.abs(center) + half + max(self._sensor.size) / 1024)
        lifted: Floats = center + normal * (
            (blur[near].max(axis=0, initial=0) + own) @ np.abs(normal)
        )
        return lifted
