"""The irradiance on a sensor, as the sum of three estimators that partition the paths of light.

Light tracing
    Photons are counted in the cell where they land, with no blur.
Path tracing of broad lights
    Photons from all around would mostly miss, so camera paths from the sensor find the dim part of
    the sky and any large emitters.
Specular-indirect light
    Camera paths also find light whose last scattering event is in a medium, or is specular and
    follows a diffuse one (csrc/cameras/sensor.h). They merge with photons as in a render.
"""

from __future__ import annotations

import math

import numpy as np

from .. import _core
from ..backends.planning import MAX_SPP, sensor_camera_passes, sensor_photon_pass
from ..backends.protocol import Backend, Job, JobOptions, Report, Rows
from ..backends.scheduler import run_passes, run_sensor_photons
from ..backends.seeds import MAX_SEED
from ..base.tables import struct
from ..base.values import Floats, axes_facing
from ..compile import Compiled, compiled, layout_of
from ..compile.detector import Detector
from ..compile.layout import RELATIVE_ERROR
from ..compile.lights import Estimator, SensorLighting
from ..scene.scene import Scene
from ..shading.lights import Environment
from ..shading.materials import Emitter
from .sensors import Sensor

# The channels of a radiometer, as in Detector.channels.
TOTAL, XYZ, BANDS = 0, slice(1, 4), slice(4, None)

# A sensor is lifted off the surfaces near it by these multiples of their rounding error and of
# their inflation at contacts, so that it is in front of any hit on them.
_ERROR_MARGIN, _DILATION_MARGIN = 4, 2
_MIN_LIFT_SCALE = 1 / 1024  # of its size; gives a sensor through the origin a rounding error too


class SensorEstimator:
    """Gives independent estimates of W/m², each of `shape`: (height, width, channels)."""

    def __init__(
        self,
        scene: Scene,
        sensor: Sensor,
        detector: Detector,
        time: float,
        seed: int,
        threads: int,
        backend: Backend,
    ) -> None:
        self._sensor, self._axes = sensor, axes_facing(sensor.normal, sensor.up)
        self.shape = sensor.height, sensor.width, BANDS.start + len(detector.bands.names)
        broad = _broad_emitters(scene, sensor)

        def tables_for(estimator: Estimator) -> Compiled:
            return compiled(scene, time, detector, SensorLighting(estimator, broad))

        tables = tables_for("photons")
        center = self._lifted_center(tables)
        options = JobOptions(threads, seed, sensor=self._sensor_row(center))
        self._light_job = backend.upload(tables, options)
        self._camera_jobs: list[tuple[Job, bool]] = []  # each with whether it uses photons
        if broad or any(isinstance(light, Environment) for light in scene.lights):
            options = JobOptions(threads, seed, camera=self._camera_row(center, False))
            self._camera_jobs.append((backend.upload(tables_for("broad_lights"), options), False))
        if tables.has_specular_indirect and any(
            s.selection_weight and not s.is_narrow for s in tables.sources
        ):
            other_seed = (seed + 1) & MAX_SEED  # independent of the light tracer's photons
            options = JobOptions(threads, other_seed, camera=self._camera_row(center, True))
            has_caustics = tables.photon_depth < math.inf
            self._camera_jobs.append(
                (backend.upload(tables_for("specular_indirect"), options), has_caustics)
            )

    def stats(self) -> dict[str, int]:
        parts = [self._light_job.stats(), *(job.stats() for job, _ in self._camera_jobs)]
        names = "rays", "unfinished_rays", "lost_rays"
        return {name: sum(part[name] for part in parts) for name in names}

    def batch(self, index: int, paths: int, report: Report) -> Floats:
        """An estimate from about that many paths of each kind. The first must have index 0."""
        total = self._trace_light_paths(index, paths, report)
        for job, uses_photons in self._camera_jobs:
            total += self._trace_camera_paths(job, index, paths, uses_photons)
        return total

    def _trace_light_paths(self, index: int, paths: int, report: Report) -> Floats:
        sensor, watts = self._sensor, np.zeros(self.shape)
        one_pass = sensor_photon_pass(index, paths)
        if index == 0:
            self._light_job.run_pilot(one_pass)
        run_sensor_photons(self._light_job, one_pass, watts, report)
        return watts * (sensor.width * sensor.height / math.prod(sensor.size))

    def _trace_camera_paths(self, job: Job, index: int, paths: int, uses_photons: bool) -> Floats:
        """Directions are cosine-distributed, so the irradiance is π times the mean radiance."""
        spp = min(math.ceil(paths / (self._sensor.width * self._sensor.height)), MAX_SPP)
        passes = sensor_camera_passes(index, spp, paths if uses_photons else 0)
        if index == 0:
            job.run_pilot(passes[:1])
        film, no_blocks = job.new_film(layers=1), np.full(len(passes), _core.NONE)
        run_passes(job, film, passes, no_blocks, 0, lambda _: None)
        return film.channel_sums() * (np.pi / spp)

    def _sensor_row(self, center: Floats) -> Rows:
        sensor = self._sensor
        return struct(
            "Sensor",
            center=center,
            axes=self._axes,
            half=np.divide(sensor.size, 2),
            width=sensor.width,
            height=sensor.height,
        )

    def _camera_row(self, center: Floats, only_specular_indirect: bool) -> Rows:
        """A camera whose pixels are the cells, each of which sees the whole hemisphere."""
        sensor, (right, up, normal) = self._sensor, self._axes
        across, down = right * sensor.size[0], -up * sensor.size[1]
        return struct(
            "Camera",
            origin=center - (across + down) / 2,
            origin_dx=across / sensor.width,
            origin_dy=down / sensor.height,
            direction=normal,
            tangent_x=right,
            tangent_y=up,
            width=sensor.width,
            height=sensor.height,
            kind=_core.CAMERA_IRRADIANCE_METER,
            only_specular_indirect=only_specular_indirect,
        )

    def _lifted_center(self, tables: Compiled) -> Floats:
        """The centre in the core's coordinates, moved just clear of any surface that it lies on."""
        layout, normal, size = tables.layout, self._axes[2], self._sensor.size
        center = self._sensor.center - tables.origin
        half = np.abs(self._axes[:2]).T @ size / 2
        margins = _ERROR_MARGIN * layout.error_bound + _DILATION_MARGIN * tables.dilation
        is_near = (np.abs(layout.center - center) <= layout.half + half + margins).all(axis=1)
        own_error = RELATIVE_ERROR * (np.abs(center) + half + max(size) * _MIN_LIFT_SCALE)
        offset = (margins[is_near].max(axis=0, initial=0) + own_error) @ np.abs(normal)
        lifted: Floats = center + normal * offset
        return lifted


def _broad_emitters(scene: Scene, sensor: Sensor) -> frozenset[int]:
    """The emitters that are larger than the sensor, and than their distance from it."""
    layout = layout_of(scene)
    distance = np.linalg.norm(layout.center + layout.origin - sensor.center, axis=1)
    diameter = 2 * np.linalg.norm(layout.half, axis=1)
    broad = np.flatnonzero(diameter > np.maximum(distance, math.hypot(*sensor.size))).tolist()
    return frozenset(i for i in broad if isinstance(layout.objects[i].material, Emitter))
