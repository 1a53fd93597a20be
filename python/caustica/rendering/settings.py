"""The checked arguments of a render, and the taking of its samples on this machine."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from .. import _core
from ..backends.accumulator import Exposure, core_camera
from ..backends.launch import NO_DEPTH_LIMIT, Core, Device, instruction_set, new_render
from ..backends.schedule import Schedule
from ..base import runtime
from ..base.digest import digest
from ..base.progress import Progress
from ..compile import Compiled, compiled
from ..compile.detector import Detector
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..scene.shutter import Shutter
from ..spectra.bands import Bands
from . import aovs as _aovs
from .frame import MAIN_LAYERS, Frame, noise_of
from .merging import seed_after
from .motion_blur import LongExposure

_BYTES_PER_PIXEL, _BYTES_PER_PIXEL_WITH_AOVS, _BYTES_PER_BAND = 160, 600, 20
_SETTINGS = ["spp", "seed", "time", "caustics", "max_depth", "integrator", "device"]
_SETTINGS += ["time_limit", "target_noise", "photons", "photon_radius"]


@dataclass(frozen=True)
class Shot:
    scene: Scene
    camera: Camera
    aovs: tuple[str, ...]
    bands: Bands
    spp: int
    seed: int
    time: float
    caustics: bool
    max_depth: int | None
    integrator: str
    device: Device
    time_limit: float | None
    target_noise: float | None
    photons: int | None
    photon_radius: float | None
    threads: int | None
    shutter: Shutter | None = None
    keep_on_device: bool = False
    taken: int = 0  # samples, in the frame that it refines

    @property
    def settings(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in _SETTINGS} | {
            "camera": repr(self.camera),
            "fingerprint": digest(self.scene, self.camera, self.bands.curves),
        }
        if self.shutter is not None:
            fingerprint = digest(settings["fingerprint"], self.shutter)
            settings |= {"shutter": repr(self.shutter), "fingerprint": fingerprint}
        return settings

    def take(
        self, before: int, count: int, bar: Progress | None = None, earlier: Frame | None = None
    ) -> Frame:
        """The `count` samples that follow `before` others. `earlier` counts toward the target."""
        start, camera, threads = perf_counter(), self.camera, runtime.thread_count(self.threads)
        limited_from = runtime.clock()
        per_pixel = _BYTES_PER_PIXEL_WITH_AOVS if self.aovs else _BYTES_PER_PIXEL
        runtime.check_memory(
            f"an image of width {camera.width:,} and height {camera.height:,}",
            camera.width * camera.height * (per_pixel + _BYTES_PER_BAND * len(self.bands.names)),
        )
        tables = compiled(self.scene, self.time, Detector(self.bands))
        built, depth = perf_counter(), self.max_depth or NO_DEPTH_LIMIT
        seed = seed_after(self.seed, self.taken + before)
        core = self._new_core(self.scene, camera, tables, seed, threads)
        exposure = self._kind_of_exposure(seed, threads)(
            core,
            tables,
            self._schedule(count, depth >= tables.photon_depth),
            len(_aovs.LIGHT) if set(self.aovs) & set(_aovs.LIGHT) else 1,
            bar or Progress(False),
            tables.needs_photons or not self.caustics,
        )
        goal = self.target_noise and (lambda so_far: self._samples_needed(so_far, earlier))
        exposure.run(limited_from, self.time_limit, goal or None)

        film, samples = exposure.film, exposure.samples
        aovs = _aovs.surface_layers(tables, camera, self.aovs, threads, self.device)
        aovs |= _aovs.behind_layers(self.scene, camera, self.aovs, self.time, threads, self.device)
        for i, name in enumerate(_aovs.LIGHT):
            if name in self.aovs:
                aovs[name] = film.developed(samples, layer=i)
        layers = {
            "rgb": film.developed(samples),
            "xyz": film.developed(samples, np.eye(3)),
            "stderr": film.stderr(samples),
            **{name: aovs[name] for name in self.aovs},
        }
        if self.bands.names:
            layers["spectral"] = film.spectral(samples)
        stats = exposure.stats if isinstance(exposure, LongExposure) else core.stats()
        seconds = {"scene": 0, **stats.pop("seconds"), "total": perf_counter() - start}
        seconds["scene"] += built - start
        stats = {"spp": samples, "photons": exposure.photons, "radius": exposure.radius, **stats}
        stats |= {"threads": threads, "instruction_set": instruction_set(self.device)}
        return self._frame(layers, stats | {"seconds": seconds})

    def _frame(self, layers: dict[str, Any], stats: dict[str, Any]) -> Frame:
        if self.keep_on_device:
            from .device_frame import DeviceFrame

            return DeviceFrame(layers, self.bands.names, stats, self.settings)
        aovs = {name: np.asarray(layer) for name, layer in layers.items()}
        main = {name: aovs.pop(name) for name in MAIN_LAYERS}
        return Frame(**main, aovs=aovs, bands=self.bands.names, stats=stats, settings=self.settings)

    def _new_core(
        self, scene: Scene, camera: Camera, tables: Compiled, seed: int, threads: int
    ) -> Core:
        view = core_camera(camera, tables.origin)
        viewer = {"camera": view, "max_depth": self.max_depth, "calm": not self.caustics}
        core = new_render(tables, threads, seed, device=self.device, **viewer)
        if not isinstance(core, _core.Render):
            core.share_surveys(scene, Detector(self.bands), threads, viewer)
        return core

    def _kind_of_exposure(self, seed: int, threads: int) -> Callable[..., Exposure]:
        if self.shutter is None:
            return Exposure
        path = self.shutter._path(self.scene, self.camera, self.time)

        def core_at(moment: float) -> Core:
            scene, camera, time = path(moment)
            tables = compiled(scene, time, Detector(self.bands))
            return self._new_core(scene, camera, tables, seed, threads)

        return partial(LongExposure, core_at=core_at, moments=self.shutter.moments, seed=seed)

    def _schedule(self, count: int, has_use_for_photons: bool) -> Schedule:
        use_photons = has_use_for_photons and self.integrator == "auto" and self.photons != 0
        photons = self.photons and math.ceil(self.photons * count / self.spp)
        is_open_ended = self.time_limit is not None or self.target_noise is not None
        whole = self.taken if is_open_ended else self.taken + self.spp
        return Schedule(self.camera, count, use_photons, photons, self.photon_radius, whole)

    def _samples_needed(self, exposure: Exposure, earlier: Frame | None) -> int:
        """Errors fall as the root of the count, or faster."""
        assert self.target_noise is not None
        total = self.taken + exposure.samples
        rgb = np.asarray(exposure.film.developed(total))
        variance = np.asarray(exposure.film.stderr(total), np.float64) ** 2
        if earlier is not None:
            rgb += earlier.rgb * np.float32(self.taken / total)
            variance += (earlier.stderr * np.float64(self.taken / total)) ** 2
        excess = noise_of(rgb, np.sqrt(variance)) / self.target_noise
        if excess <= 1:
            return exposure.samples
        return exposure.samples + math.ceil(total * min(max(1.05 * excess**2 - 1, 0.125), 1e9))
