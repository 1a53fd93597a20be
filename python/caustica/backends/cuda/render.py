"""The GPU's counterpart of _core.Render. Its survey is taken on the CPU."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base.tables import struct
from ...compile.detector import Detector
from ...scene.scene import Scene
from .driver import gpu
from .job import Job, parts_of, runs, whole_tapes
from .memory import Buffer
from .photons import Photons, watts_on_sensor
from .surveys import Survey, lasting_survey, survey_of
from .views import trace_view

# Passes go together, since each launch ends with the GPU waiting for its longest path.
_PHOTONS_AT_ONCE = 1 << 23  # a third of this, with volumes
_FLOATS_AT_ONCE = 1 << 27  # of samples

# For this many samples, compiling for the very fields takes no longer than the CPU would.
_WORTH_COMPILING = 1 << 26


class Samples(NamedTuple):
    """What one launch of trace_view has left."""

    parts: NDArray[Any]
    listed: Buffer  # their copy
    rows: Buffer
    done: float  # the share of the passes, with these


class Render:
    def __init__(self, scene: _core.Scene, render: _core.Render) -> None:
        gpu()
        self._scene, self._render = scene, render
        self._survey: Survey | None = None
        self._shared_survey: Callable[[NDArray[Any]], Survey | None] = lambda _: None
        self._stored, self._seconds = (
            0,
            dict.fromkeys(("survey", "photons", "photon_map", "camera"), 0.0),
        )

    @cached_property
    def job(self) -> Job:
        return Job(self._scene, self._render, self._survey.render if self._survey else self._render)

    def share_surveys(
        self, scene: Scene, detector: Detector, threads: int, viewer: dict[str, Any]
    ) -> None:
        """With the other frames of a view: see `lasting_survey`."""
        self._shared_survey = partial(
            lasting_survey, scene, detector, threads, viewer, render=self._render
        )

    def pilot(self, one_pass: NDArray[Any], _: object) -> _core.Findings:
        start = perf_counter()
        self._survey = self._shared_survey(one_pass) or survey_of(
            self._scene, self._render, one_pass
        )
        self._seconds["survey"] += perf_counter() - start
        return self._survey.findings

    def samples(
        self, passes: NDArray[Any], blocks: NDArray[Any], pixels: int, layers: int, channels: int
    ) -> Iterator[Samples]:
        """Of the passes, each of which belongs to a block."""
        assert self._survey is not None
        has_photons = self.job.has_guide and bool(passes["photons"].any())
        if pixels * int(passes["sample_count"][passes["share"] == 0].sum()) >= _WORTH_COMPILING:
            self.job.macros |= whole_tapes(self._scene)
        width, yields = 3 * layers + channels, self._survey.yields
        most = _PHOTONS_AT_ONCE // (3 if len(yields) > 1 else 1) if has_photons else math.inf
        whole, done = int(passes["sample_count"].sum()), 0
        for run in runs(passes["photons"], most):
            maps = self._maps(passes[run], yields) if has_photons else []
            for parts in _launches(passes[run], blocks[run], pixels, _FLOATS_AT_ONCE // width):
                start, total = perf_counter(), int(parts["end"][-1])
                listed, rows = Buffer.of(parts), Buffer(4 * width * total)
                mappings = [mapping for mapping, _ in maps]
                trace_view(self.job, parts, listed, rows, layers, mappings, self._survey.gathers)
                self._seconds["camera"] += perf_counter() - start
                done += int(parts["pass"]["sample_count"].sum())
                yield Samples(parts, listed, rows, done / whole)
            del maps

    def _maps(self, passes: NDArray[Any], yields: list[float]) -> list[Any]:
        start = perf_counter()
        photons = Photons(self.job, passes, yields)
        traced, maps = perf_counter(), photons.maps()
        gpu().wait()
        self._stored += photons.stored
        self._seconds["photons"] += traced - start
        self._seconds["photon_map"] += perf_counter() - traced
        return maps

    def add_sensor_photons(
        self, one_pass: NDArray[Any], first: int, count: int, sums: NDArray[Any], _: object
    ) -> None:
        if self.job.has_guide:
            sums += watts_on_sensor(self.job, one_pass, first, count, sums.size).read(
                sums.shape, float
            )

    def trace_rays(
        self,
        tracks: NDArray[Any],
        vertices: NDArray[Any],
        events: bytes,
        max_vertices: int,
        through_mirrors: bool,
        _: object,
    ) -> None:
        rows, kept = Buffer.of(tracks), Buffer.zeros(vertices.nbytes)
        letters = Buffer.of(np.frombuffer(events, np.uint8))
        follow = struct(
            "TraceTask",
            rays=int(rows),
            count=tracks.size,
            events=int(letters),
            event_count=len(events),
            max_vertices=max_vertices,
            through_mirrors=through_mirrors,
            vertices=int(kept),
            room=vertices.shape[-1],
        )
        self.job.trace_each("trace", "trace_all_rays", tracks.size, follow)
        rows.read_into(tracks), kept.read_into(vertices)

    def trace_particles(
        self, particles: NDArray[Any], center: tuple[float, ...], radius: float, _: object
    ) -> None:
        rows = Buffer.of(particles)
        release = struct(
            "ParticleTask", particles=int(rows), count=len(particles), region=(*center, radius)
        )
        self.job.trace_each("particles", "trace_all_particles", len(particles), release)
        rows.read_into(particles)

    def stats(self) -> dict[str, Any]:
        counts = self.job.counts if "job" in vars(self) else struct("Counts")[0]
        return {
            "rays": int(counts["rays"] + counts["shadow_rays"]),
            "shadow_rays": int(counts["shadow_rays"]),
            "photons_stored": self._stored,
            "invalid_samples": int(counts["invalid"]),
            "march_steps": int(counts["steps"]),
            "unfinished_rays": int(counts["unfinished"]),
            "lost_rays": int(counts["lost"]),
            "rays_by_portal_depth": np.trim_zeros(counts["by_depth"], "b").tolist(),
            "seconds": dict(self._seconds),
        }


def _launches(
    passes: NDArray[Any], blocks: NDArray[Any], pixels: int, most: int
) -> Iterator[NDArray[Any]]:
    """The parts of each launch, which has at most that many paths, or one for each pixel."""
    each = max(most // pixels, 1)  # samples in a part
    owner = np.repeat(np.arange(len(passes)), -(-passes["sample_count"].astype(np.int64) // each))
    before = (np.arange(len(owner)) - np.searchsorted(owner, owner)) * each
    cut = passes[owner]
    cut["first_sample"] += before.astype(np.uint32)
    cut["sample_count"] = np.minimum(cut["sample_count"] - before, each)
    paths = cut["sample_count"].astype(np.int64) * pixels
    for run in runs(paths, most):
        yield parts_of(cut[run], paths[run], map=owner[run], block=blocks[owner[run]])
