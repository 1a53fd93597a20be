"""Runs passes on any back end: for still frames, shutters and sensors.

A back end decides only how much fits in one launch. Progressive and distributed rendering call
`render` several times and merge the frames, so they run through here too.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from ..base import runtime
from .planning import MAX_ROUNDS, MAX_SPP, PassPlanner, block_count, plan_moments
from .protocol import Blocks, Film, Job, Passes, Report, Stats

_MIN_SPP_FOR_TARGET = 16  # with fewer, the variance estimate is too rough to stop on
_MAX_ROUND_GROWTH = 7  # a round's samples over all before it, so that predictions stay short
_TIME_MARGIN = 0.95  # the fraction of the remaining time that a round is planned to fill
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

    job_at: Callable[[float], Job]  # builds the job at a time from 0 to 1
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
        requires_photons: bool,
        motion: Motion | None,
    ) -> None:
        self.film = job.new_film(layers)
        self.samples = self.photons = 0
        self.radius = 0.0
        self._job, self._motion = job, motion
        self._rounds = self._passes = 0
        self._earlier_stats: Stats | None = None  # the sum over past moments
        self._scene_seconds = 0.0  # spent on building this moment's job

        self._typical_pass = planner.typical_pass()
        self._pilot = job.run_pilot(self._typical_pass)
        self._planner = planner.tuned(self._pilot, requires_photons)

    def stats(self) -> Stats:
        """Summed over all moments. Its seconds for "scene" leave out the first job's."""
        stats = self._job.stats()
        stats["seconds"] = {"scene": self._scene_seconds, **stats["seconds"]}
        if self._earlier_stats is not None:
            stats = add_stats(self._earlier_stats, stats)
        return stats

    def run(
        self,
        report: Report,
        start: float,
        time_limit: float | None,
        samples_needed: Callable[[Accumulator], int] | None,
    ) -> None:
        """Takes the planner's samples, or stops early.

        It stops `time_limit` seconds after `start`, by `runtime.clock`; or when it has as many
        samples as `samples_needed` says, which is asked after each round.
        """
        spp = target = self._planner.spp

        def report_samples(samples: float) -> None:
            elapsed = 0 if time_limit is None else (runtime.clock() - start) / time_limit
            report(max(samples / target, elapsed))

        if time_limit is not None:
            count = 1  # to measure the cost of a sample
        else:
            count = spp if samples_needed is None else min(spp, _MIN_SPP_FOR_TARGET)
        while count > 0 and self._rounds < MAX_ROUNDS:
            round_start = runtime.clock()
            self._run_round(count, report_samples)
            now, last_count = runtime.clock(), count
            if samples_needed is not None and self.samples >= _MIN_SPP_FOR_TARGET:
                target = min(spp, samples_needed(self))
            count = min(target - self.samples, _MAX_ROUND_GROWTH * self.samples)
            if time_limit is not None:
                rounds_left = (start + time_limit - now) / (now - round_start)
                count = min(count, int(_TIME_MARGIN * last_count * rounds_left))

    def _run_round(self, count: int, report_samples: Report) -> None:
        motion = self._motion
        block_samples = np.zeros(block_count(min(count, motion.max_moments) if motion else count))

        def add(samples: int, block: int | None = None) -> None:
            """Samples of the current job: all in one block, or else spread over the blocks."""
            first = self._rounds * MAX_SPP + int(block_samples.sum())
            passes, blocks = self._planner.passes(first, samples, self._passes)
            if block is not None:
                blocks[:] = block
            report = report_part(report_samples, self.samples, self.samples + samples, 1)
            run_passes(self._job, self.film, passes, blocks, 1 / count, report)
            np.add.at(block_samples, blocks, passes["sample_count"] * (passes["share"] == 0))
            self._count(passes, samples)

        self.film.begin_round(len(block_samples))
        if motion is None:
            add(count)
        else:
            for moment in plan_moments(count, motion.max_moments, motion.rng.random()):
                self._move_to(motion, moment.time)
                add(moment.samples, moment.block)
        self.film.end_round(block_samples)
        self._rounds += 1

    def _move_to(self, motion: Motion, time: float) -> None:
        self._earlier_stats = self.stats()
        start = perf_counter()
        self._job = motion.job_at(time)
        self._scene_seconds = perf_counter() - start
        self._pilot = self._job.run_pilot(self._typical_pass)

    def _count(self, passes: Passes, samples: int) -> None:
        self.samples += samples
        self.photons += int(passes["photons"].sum())
        self._passes += len(passes)
        if self._planner.use_photons:  # the pilot measured the radius for the typical pass
            size, typical = (p["radius"][0] + p["spread"][0] for p in (passes, self._typical_pass))
            self.radius = float(f"{self._pilot.radius * size / typical:.{_RADIUS_DIGITS}g}")
