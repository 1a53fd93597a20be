"""Renders a frame, or a range of its samples, on this machine."""

from __future__ import annotations

import math
from functools import partial
from time import perf_counter

import numpy as np

from ..backends.devices import backend_for
from ..backends.host import camera_row
from ..backends.planning import PassPlanner
from ..backends.protocol import Array, Job, JobOptions, Report, SceneSource, Stats
from ..backends.scheduler import Accumulator, Motion
from ..base import runtime
from ..compile import Compiled, compiled
from ..compile.detector import Detector
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..spectra.color import XYZ_TO_RGB
from .aovs import behind_aovs, surface_aovs
from .frame import Frame, relative_noise
from .layers import LIGHT_AOVS, MAIN_LAYERS
from .merging import seed_after
from .settings import RenderSettings

# The film, the result and temporaries, for the check of memory.
_BYTES_PER_PIXEL, _BYTES_PER_PIXEL_WITH_AOVS, _BYTES_PER_BAND = 160, 600, 20

# Toward a noise target, a round aims at this factor more samples than predicted, so that it is
# usually the last. It adds at least a fraction of those so far, and at most a finite multiple.
_TARGET_MARGIN = 1.05
_MIN_GROWTH, _MAX_GROWTH = 0.125, 1e9


def render_locally(
    settings: RenderSettings,
    first_sample: int,
    spp: int,
    report: Report = lambda _: None,
    prior: Frame | None = None,
) -> Frame:
    """A frame of `spp` of the settings' samples, from number `first_sample`.

    `prior` is the frame being refined. It counts toward a noise target, but is not merged in.
    """
    start, clock_start = perf_counter(), runtime.clock()
    threads = runtime.thread_count(settings.threads)
    _check_memory(settings)
    tables = compiled(settings.scene, settings.time, Detector(settings.bands))
    scene_seconds = perf_counter() - start

    seed = seed_after(settings.seed, settings.prior_spp + first_sample)
    options = JobOptions(
        threads, seed, max_depth=settings.max_depth, without_caustics=not settings.caustics
    )
    accumulator = Accumulator(
        _upload(settings, options, settings.scene, settings.camera, tables),
        _planner(settings, tables, spp),
        layers=len(LIGHT_AOVS) if set(settings.aovs) & set(LIGHT_AOVS) else 1,
        requires_photons=tables.needs_photons
        or (tables.has_caustics and (not settings.caustics or settings.photons is not None)),
        motion=_motion(settings, options),
    )
    target = settings.target_noise
    samples_needed = None if target is None else partial(_samples_needed, target, prior)
    accumulator.run(report, clock_start, settings.time_limit, samples_needed)

    layers = _layers(settings, tables, accumulator, threads)
    counts = accumulator.stats()
    seconds = counts.pop("seconds")
    seconds["scene"] += scene_seconds
    stats = {
        "spp": accumulator.samples,
        "photons": accumulator.photons,
        "radius": accumulator.radius,
        **counts,
        "threads": threads,
        "instruction_set": backend_for(settings.device).instruction_set,
        "seconds": seconds | {"total": perf_counter() - start},
    }
    return _frame(settings, layers, stats)


def _check_memory(settings: RenderSettings) -> None:
    width, height = settings.camera.width, settings.camera.height
    per_pixel = _BYTES_PER_PIXEL_WITH_AOVS if settings.aovs else _BYTES_PER_PIXEL
    size = width * height * (per_pixel + _BYTES_PER_BAND * len(settings.bands.names))
    runtime.check_memory(f"an image of width {width:,} and height {height:,}", size)


def _upload(
    settings: RenderSettings, options: JobOptions, scene: Scene, camera: Camera, tables: Compiled
) -> Job:
    source = SceneSource(scene, Detector(settings.bands))
    options = options._replace(camera=camera_row(camera, tables.origin), source=source)
    return backend_for(settings.device).upload(tables, options)


def _motion(settings: RenderSettings, options: JobOptions) -> Motion | None:
    if settings.shutter is None:
        return None
    state_at = settings.shutter._motion(settings.scene, settings.camera, settings.time)

    def job_at(moment: float) -> Job:
        scene, camera, time = state_at(moment)
        tables = compiled(scene, time, Detector(settings.bands))
        return _upload(settings, options, scene, camera, tables)

    return Motion(job_at, settings.shutter.moments, np.random.default_rng(options.seed))


def _planner(settings: RenderSettings, tables: Compiled, spp: int) -> PassPlanner:
    return PassPlanner(
        settings.camera,
        spp,
        use_photons=tables.emits_photons
        and settings.integrator == "auto"
        and settings.photons != 0,
        photons=settings.photons and math.ceil(settings.photons * spp / settings.spp),
        radius=settings.photon_radius,
        frame_spp=settings.prior_spp + (0 if settings.is_open_ended else settings.spp),
    )


def _samples_needed(target_noise: float, prior: Frame | None, accumulator: Accumulator) -> int:
    """Predicts the samples that reach the target, since the error falls as N^(-1/2) or faster."""
    prior_spp = 0 if prior is None else prior.stats["spp"]
    total: int = prior_spp + accumulator.samples
    rgb = np.asarray(accumulator.film.image(total, XYZ_TO_RGB))
    variance = np.asarray(accumulator.film.stderr(total), np.float64) ** 2
    if prior is not None:
        rgb += prior.rgb * np.float32(prior_spp / total)
        variance += (prior.stderr * np.float64(prior_spp / total)) ** 2
    excess = relative_noise(rgb, np.sqrt(variance)) / target_noise
    if excess <= 1:
        return accumulator.samples
    growth = min(max(_TARGET_MARGIN * excess**2 - 1, _MIN_GROWTH), _MAX_GROWTH)
    return accumulator.samples + math.ceil(total * growth)


def _layers(
    settings: RenderSettings, tables: Compiled, accumulator: Accumulator, threads: int
) -> dict[str, Array]:
    """All the frame's layers in order, each on the device that made it."""
    film, spp = accumulator.film, accumulator.samples
    scene, camera, names, device = settings.scene, settings.camera, settings.aovs, settings.device
    aovs: dict[str, Array] = {
        **surface_aovs(tables, camera, names, threads, device),
        **behind_aovs(scene, camera, names, settings.time, threads, device),
    }
    for layer, name in enumerate(LIGHT_AOVS):
        if name in names:
            aovs[name] = film.image(spp, XYZ_TO_RGB, layer)
    layers = {
        "rgb": film.image(spp, XYZ_TO_RGB),
        "xyz": film.image(spp, np.eye(3)),
        "stderr": film.stderr(spp),
        **{name: aovs[name] for name in names},
    }
    if settings.bands.names:
        layers["spectral"] = film.spectral(spp)
    return layers


def _frame(settings: RenderSettings, layers: dict[str, Array], stats: Stats) -> Frame:
    bands, record = settings.bands.names, settings.record()
    if settings.keep_on_device:
        from .device_frame import DeviceFrame  # which imports the CUDA back end

        return DeviceFrame(layers, bands, stats, record)
    aovs = {name: np.asarray(layer) for name, layer in layers.items()}
    main = {name: aovs.pop(name) for name in MAIN_LAYERS}
    return Frame(**main, aovs=aovs, bands=bands, stats=stats, settings=record)
