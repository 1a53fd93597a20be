"""An exposure during which things move."""

from __future__ import annotations

from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from ..backends.accumulator import MAX_SPP, Exposure
from ..backends.launch import Core
from ..backends.schedule import MAX_BLOCKS
from ..base import runtime
from ..base.values import Floats
from ..scene.motion import radical_inverse
from .merging import summed


class LongExposure(Exposure):
    """Time is one more dimension of the samples, which stay those of one sequence. Each round, and
    each block of it, covers the whole time evenly; each moment covers the whole spectrum.

    core_at: makes the core of a moment, from 0 to 1.
    stats: those of all its cores, and the seconds spent on their scenes.
    """

    def __init__(
        self, *still: Any, core_at: Callable[[float], Core], moments: int, seed: int
    ) -> None:
        super().__init__(*still)
        self._core_at, self._moments = core_at, moments
        self._random = np.random.default_rng(seed)
        self.stats = _stats_of(self._core, 0)

    def _round(self, count: int) -> None:
        moments = min(count, self._moments)
        counts = np.diff(np.arange(moments + 1) * count // moments)
        samples = np.zeros(min(MAX_BLOCKS, 1 << moments.bit_length() - 1))  # in each block
        self.film.begin_round(len(samples))
        times = _stratified(counts, self._random.random())
        for i, (time, own) in enumerate(zip(times.tolist(), counts.tolist(), strict=True)):
            start = perf_counter()
            self._core = self._core_at(time)
            seconds, block = perf_counter() - start, i * len(samples) // moments
            self._surveyed_radius = self._core.pilot(self._surveyed, runtime.poll())[0]
            first = self._rounds * MAX_SPP + int(samples.sum())
            passes = np.concatenate(self._schedule.blocks(first, own, self._passes))
            self._take(passes, np.full(len(passes), block), own, 1 / count)
            samples[block] += own
            self.stats = summed(self.stats, _stats_of(self._core, seconds))
        self._end_round(samples, passes)


def _stats_of(core: Core, scene_seconds: float) -> dict[str, Any]:
    stats = core.stats()
    return stats | {"seconds": {"scene": scene_seconds, **stats["seconds"]}}


def _stratified(counts: Any, jitter: float) -> Floats:
    """A time for each count, in a stratum as long as its share. Any run of them is well spread.

    One jitter serves them all, since uneven gaps would show as ghosts.
    """
    order = np.argsort([radical_inverse(i, 2) for i in range(len(counts))])
    times = np.empty(len(counts))
    times[order] = (np.cumsum(counts[order]) - jitter * counts[order]) / counts.sum()
    return times
