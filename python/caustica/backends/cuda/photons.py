"""Photons on the GPU: into maps for a camera, or onto a sensor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base.tables import struct
from .job import Job, parts_of
from .kernels import module
from .memory import Buffer

_HITS_AT_ONCE = 1 << 22  # on a sensor


def _room(c_type: str, count: int) -> Buffer:
    return Buffer(_core.dtypes[c_type].itemsize * count)


class Heap:
    """Room for what some paths leave. If `paths` is 0, their order is not kept."""

    def __init__(self, capacity: int, paths: int) -> None:
        self.capacity, self._size = capacity, Buffer.zeros(8)
        self._parts = [_room("Photon", capacity)]
        self._parts += [_room("Tag", capacity), _room("int32_t", paths)] if paths else []
        places = zip(("photons", "tags", "counts"), map(int, self._parts), strict=False)
        self.row = struct("PhotonBuffer", size=int(self._size), capacity=capacity, **dict(places))

    def size(self) -> int:
        """How many there are, or would be if there were room."""
        return self._size.count()


class Photons:
    """Those of some passes: on surfaces, and then in volumes if there are any.

    yields: how many each path is expected to leave in each. If they leave more, they are traced
        again and these are raised.
    """

    def __init__(self, job: Job, passes: NDArray[Any], yields: list[float]) -> None:
        self._job, self._passes = job, len(passes)
        paths = int(passes["photons"].sum())
        self._parts = Buffer.of(parts_of(passes, passes["photons"]))
        while True:
            self._heaps = [Heap(math.ceil(each * paths), paths) for each in yields]
            rows = self._heaps[0].row, self._heaps[-1].row
            job.trace_paths("light_paths", "trace_photons", range(paths), self._parts, *rows)
            sizes = [heap.size() for heap in self._heaps]
            if all(size <= heap.capacity for size, heap in zip(sizes, self._heaps, strict=True)):
                break
            yields[:] = [
                max(each, 1.1 * size / paths) for each, size in zip(yields, sizes, strict=True)
            ]
            self._heaps.clear()
            job.undo()
        self.stored = sum(sizes)

    def maps(self) -> list[tuple[Buffer, Buffer]]:
        """For each heap: its Mapping for each pass, and the memory that those point into."""
        return [self._map(heap, is_mist=i > 0) for i, heap in enumerate(self._heaps)]

    def _map(self, heap: Heap, is_mist: bool) -> tuple[Buffer, Buffer]:
        kernels, setting, passes = module("photon_map"), self._job.setting, self._passes
        maps = Buffer.zeros(_core.dtypes["PassMap"].itemsize * passes)
        kernels.launch(
            "count_photons", None, passes, _core.WIDE_THREADS, self._parts, heap.row, maps
        )
        counts = maps.read(passes, _core.dtypes["PassMap"])["count"]
        total, most = int(counts.sum()), int(counts.max())
        room = Buffer(
            total // _core.PHOTONS_PER_LEAF * _core.MAP_BYTES_PER_LEAF
            + passes * _core.MAP_BYTES_PER_PASS
        )
        points, spare = _room("Point", total), _room("Point", total)
        kernels.launch("lay_out_maps", None, 1, 1, maps, passes, room)
        kernels.for_each("list_points", None, total, heap.row, maps, points)
        span = 1 << max(most - 1, 0).bit_length()
        while span > _core.PACKING_THREADS:
            blocks = -(-most // span), passes
            kernels.launch(
                "split_spans", None, blocks, _core.WIDE_THREADS, maps, span, points, spare
            )
            points, spare, span = spare, points, span // 2
        blocks = -(-most // _core.PACKING_THREADS), passes
        rest = self._parts, is_mist, points, heap.row
        kernels.launch("pack_leaves", setting, blocks, _core.PACKING_THREADS, maps, *rest)
        kernels.launch("stack_levels", setting, passes, _core.WIDE_THREADS, maps)
        return maps, room


def watts_on_sensor(job: Job, one_pass: NDArray[Any], first: int, count: int, size: int) -> Buffer:
    """`size` sums, from `count` of the pass's photons."""
    watts, film = Buffer.zeros(8 * size), module("film")
    end, each = first + count, 2.0  # hits for each photon, at most
    while first < end:
        count = min(math.ceil(_HITS_AT_ONCE / each), end - first)
        heap = Heap(math.ceil(each * count), 0)
        job.trace_paths("sensor_paths", "trace_to_sensor", range(count), one_pass, first, heap.row)
        if (hits := heap.size()) > heap.capacity:
            each = 1.25 * hits / count
            job.undo()
            continue
        most, sums = Buffer.zeros(4 * size), Buffer.zeros(8 * size)
        for knows_most in (False, True):
            film.for_each("add_hits", job.setting, hits, heap.row, knows_most, most, sums)
        film.for_each("add_watts", None, size, most, sums, np.int64(size), watts)
        first += count
    return watts
