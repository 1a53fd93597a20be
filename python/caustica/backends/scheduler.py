"""Runs passes on any back end: for still frames, shutters and sensors.

A back end decides only how much fits in one launch. Progressive and distributed rendering call
`render` several times and merge the frames, so they run through here too.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..base.values import Floats
from ..scene.camera import Camera
from .contrasts import Design, between_blocks, paired, vary_radius
from .host import camera_row
from .planning import MAX_SPP, Moment, PassPlanner, plan_moments
from .protocol import Blocks, Film, Job, Passes, Report, Stats

_RADIUS_DIGITS = 5  # significant digits in stats["radius"]


def run_passes(
    job: Job, film: Film, passes: Passes, blocks: Blocks, weight: float, report: Report
) -> None:
    """Adds the passes to the film, and `weight` times each to the sum of its block."""
    for launch in job.plan_launches(passes, blocks):
        report_launch = report_part(report, launch.start, launch.stop, len(passes))
        job.render(passes[launch], blocks[launch], film, weight, report_launch)
        report_launch(1)


def report_part(report: Report, start: float, stop: float, total: float) -> Report:
    """Reports the progress of the part of some work from `start` to `stop`, out of `total`."""
    return lambda done: report((start + done * (stop - start)) / total)


def add_stats(a: Any, b: Any) -> Any:
    """The sum of two numbers, or of two dicts or lists of them."""
    if isinstance(a, dict) and isinstance(b, dict):
        return {name: add_stats(a[name], b[name]) for name in b}
    if isinstance(a, list) and isinstance(b, list):
        return [x + y for x, y in itertools.zip_longest(a, b, fillvalue=0)]
    return a + b


class Motion(NamedTuple):
    """What changes while a shutter is open."""

    job_at: Callable[[float, int, int], Job]  # at a time from 0 to 1, with a width and a height
    max_moments: int  # in a round
    rng: np.random.Generator  # jitters each round's times


class Accumulator:
    """Runs the pilot pass, and then accumulates a frame's samples in rounds.

    With `motion`, time is one more dimension of the same sample sequence. Each moment is a job of
    its own, and its samples cover the whole spectrum.

    Attributes
    ----------
    film : Film
    samples, photons : int
        The samples per pixel and the light paths so far.
    radius : float
        The mean merge radius of the latest round, in m; 0 without photons.
    """

    def __init__(
        self,
        job: Job,
        planner: PassPlanner,
        layers: int,
        *,
        origin: Floats,
        requires_photons: bool,
        motion: Motion | None,
    ) -> None:
        self._job, self._motion, self._layers, self._origin = job, motion, layers, origin
        self._earlier_stats: Stats | None = None  # the sum over past moments
        self._scene_seconds = 0.0  # spent on building this moment's job

        self._typical_pass = planner.typical_pass()
        self._pilot = job.run_pilot(self._typical_pass)
        self._planner = planner.tuned(self._pilot, requires_photons)
        self._whole_planner = self._planner
        self._clear()

    def _clear(self) -> None:
        self.film = self._job.new_film(self._layers)
        self.samples = self.photons = self._rounds = self._passes = 0
        self.radius = 0.0

    def restart(self, camera: Camera, photons: int | None) -> None:
        """Drops all samples, and goes on at the resolution of `camera`. If given, `photons` is the
        number of light paths for each sample per pixel."""
        self._planner = replace(self._whole_planner, camera=camera)
        if photons:
            self._planner = replace(self._planner, spp=1, photons=photons)
        self._job.set_camera(camera_row(camera, self._origin))
        self._clear()

    @property
    def pilot_radiance(self) -> float:
        """The pilot pass's estimate of the image's mean; 0 if it made none."""
        return self._pilot.radiance

    def light_paths(self, count: int) -> int:
        """How many a round of that many samples has."""
        parts = 1 if self._motion is None else min(count, self._motion.max_moments)
        return parts * int(self._planner.passes(0, count // parts)[0]["photons"].sum())

    def stats(self) -> Stats:
        """Summed over all moments. Its seconds for "scene" leave out the first job's."""
        stats = self._job.stats()
        stats["seconds"] = {"scene": self._scene_seconds, **stats["seconds"]}
        if self._earlier_stats is not None:
            stats = add_stats(self._earlier_stats, stats)
        return stats

    def add_round(self, count: int, report_samples: Report) -> None:
        """Adds that many samples per pixel, and reports how many the frame has as it goes."""
        motion = self._motion
        moments = plan_moments(count, motion.max_moments, motion.rng.random()) if motion else []
        if len(moments) > 1:
            design = self._add_moments(moments, report_samples)
        else:
            for moment in moments:
                self._move_to(moment.time)
            design = self._add_still(count, report_samples)
        self.film.end_round(design.contrasts)
        self._rounds += 1

    @property
    def _varies_radius(self) -> bool:
        """To measure the kernel's bias. A radius that the caller chose is kept exactly."""
        return self._planner.use_photons and self._planner.radius is None

    def _add_still(self, count: int, report_samples: Report) -> Design:
        passes, blocks = self._planner.passes(self._rounds * MAX_SPP, count, self._passes)
        self._record_radius(passes)
        if self._planner.use_photons:
            passes, blocks, weights, design = paired(passes, self._varies_radius)
        else:
            design = between_blocks(tuple(passes["sample_count"].tolist()), False, False)
            weights = np.ones(len(passes))
        self.film.begin_round(int(design.contrasts["blocks"][0]))
        self._add_passes(passes, blocks, weights / count, count, report_samples)
        return design

    def _add_moments(self, moments: list[Moment], report_samples: Report) -> Design:
        _, samples, moment_blocks = zip(*moments, strict=True)
        block_samples = np.bincount(moment_blocks, samples).astype(int)
        design = between_blocks(tuple(block_samples.tolist()), True, self._varies_radius)
        self.film.begin_round(len(block_samples))
        first, weight = self._rounds * MAX_SPP, 1 / sum(samples)
        for time, count, block in moments:
            self._move_to(time)
            passes, _ = self._planner.passes(first, count, self._passes)
            self._record_radius(passes)
            vary_radius(passes, design.bias_signs[block])
            blocks, weights = np.full(len(passes), block), np.full(len(passes), weight)
            self._add_passes(passes, blocks, weights, count, report_samples)
            first += count
        return design

    def _add_passes(
        self, passes: Passes, blocks: Blocks, weights: Floats, samples: int, report_samples: Report
    ) -> None:
        report = report_part(report_samples, self.samples, self.samples + samples, 1)
        done = 0
        for weight in dict.fromkeys(weights.tolist()):
            (group,) = np.nonzero(weights == weight)
            report_group = report_part(report, done, done + len(group), len(passes))
            run_passes(self._job, self.film, passes[group], blocks[group], weight, report_group)
            done += len(group)
        self.samples += samples
        self.photons += int(passes["photons"].sum())
        self._passes += len(passes)

    def _move_to(self, time: float) -> None:
        assert self._motion is not None
        self._earlier_stats = self.stats()
        start = perf_counter()
        camera = self._planner.camera
        self._job = self._motion.job_at(time, camera.width, camera.height)
        self._scene_seconds = perf_counter() - start
        self._pilot = self._job.run_pilot(self._typical_pass)

    def _record_radius(self, passes: Passes) -> None:
        if self._planner.use_photons:  # the pilot measured the radius for the typical pass
            size, typical = (p["radius"][0] + p["spread"][0] for p in (passes, self._typical_pass))
            self.radius = float(f"{self._pilot.radius * size / typical:.{_RADIUS_DIGITS}g}")
