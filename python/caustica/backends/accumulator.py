"""Running a render's passes, and summing what they give."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import runtime
from ..base.progress import Progress
from ..base.tables import struct
from ..base.values import Floats
from ..compile import Compiled
from ..scene.camera import Camera
from .launch import Core, new_film
from .schedule import Passes, Schedule

MAX_SPP = 1 << 24

# Photons are dropped if they would carry less of the caustics than this. That adds no bias.
_LEAST_WORTH = 0.05
_LEAST_MIST_SHARE = 0.25  # the survey judges the light in volumes only roughly
_FIRST_ROUND = 16  # samples, from which the error can be judged

Goal = Callable[["Exposure"], int]  # the number of samples that now seems needed


def core_camera(camera: Camera, origin: Floats) -> NDArray[Any]:
    origins, directions = camera._projection()
    if camera.aperture:
        directions = directions * (camera.focus_distance or math.dist(camera.eye, camera.target))
    lens_x, lens_y, _ = camera._axes() * camera.aperture / 2
    return struct(
        "Camera",
        origin=origins[0] - origin,
        origin_dx=origins[1],
        origin_dy=origins[2],
        direction=directions[0],
        direction_dx=directions[1],
        direction_dy=directions[2],
        lens_x=lens_x,
        lens_y=lens_y,
        width=camera.width,
        height=camera.height,
    )


class Exposure:
    """Sums of samples, taken in rounds. Each round covers the whole spectrum evenly."""

    def __init__(
        self,
        core: Core,
        tables: Compiled,
        schedule: Schedule,
        layers: int,
        progress: Progress,
        needs_photons: bool,
    ) -> None:
        self._core, self._progress = core, progress
        shape = (schedule.camera.height, schedule.camera.width)
        self.film = new_film(core, shape, layers, len(tables.wavelengths.channels))
        self.samples = self.photons = 0
        self.radius = 0.0
        self._rounds = self._passes = 0
        self._limit: tuple[float, float] | None = None  # when the clock started, and the seconds

        self._schedule = schedule
        self._surveyed = schedule.blocks(0, min(schedule.spp, 1 << 12))[0][:1]
        self._surveyed_radius, plain, caustics, won = core.pilot(self._surveyed, runtime.poll())
        if schedule.use_photons and schedule.photons is None:
            useless = won <= _LEAST_WORTH * caustics and not needs_photons
            share = won / (plain + caustics) if 0 < plain + caustics < math.inf else 1
            share = max(share, _LEAST_MIST_SHARE) if tables.scatters else share
            self._schedule = dataclasses.replace(schedule, use_photons=not useless, share=share)

    def run(self, start: float, time_limit: float | None, goal: Goal | None) -> None:
        """Takes all the samples; or stops at the time limit, or when the goal is met.

        `start` is by `runtime.clock`.
        """
        spp = self._schedule.spp
        self._limit = None if time_limit is None else (start, time_limit)
        self._wanted = spp
        count = 1 if time_limit is not None else min(spp, _FIRST_ROUND) if goal else spp
        while count > 0 and self._rounds < 255:
            began = runtime.clock()
            self._round(count)
            now, last = runtime.clock(), count
            if goal and self.samples >= _FIRST_ROUND:
                self._wanted = min(spp, goal(self))
            count = min(self._wanted - self.samples, 7 * self.samples)
            if time_limit is not None:
                count = min(count, int(0.95 * last * (start + time_limit - now) / (now - began)))

    def _round(self, count: int) -> None:
        blocks = self._schedule.blocks(self._rounds * MAX_SPP, count, self._passes)
        counts = [int(passes["sample_count"][passes["share"] == 0].sum()) for passes in blocks]
        self.film.begin_round(len(blocks))
        owners = np.repeat(np.arange(len(blocks)), [len(passes) for passes in blocks])
        self._take(np.concatenate(blocks), owners, count, 1 / count)
        self._end_round(np.array(counts, float), blocks[0])

    def _end_round(self, samples: Floats, passes: Passes) -> None:
        """With the samples in each block, and some of the round's passes."""
        self.film.end_round(self._core, samples)
        self._rounds += 1
        if self._schedule.use_photons:
            size, surveyed = (p["radius"][0] + p["spread"][0] for p in (passes, self._surveyed))
            self.radius = float(f"{self._surveyed_radius * size / surveyed:.5g}")

    def _take(self, passes: Passes, blocks: NDArray[Any], count: int, weight: float) -> None:
        def report(done: float) -> None:
            self._report(self.samples + count * done)

        self.film.add(self._core, passes, blocks, weight, report)
        self.samples += count
        self.photons += int(passes["photons"].sum())
        self._passes += len(passes)

    def _report(self, samples: float) -> None:
        done = samples / self._wanted
        if self._limit is not None:
            done = max(done, (runtime.clock() - self._limit[0]) / self._limit[1])
        self._progress.update(done)
