"""Camera paths on the GPU, and then the gathers that they put off."""

from __future__ import annotations

import math
from typing import Any

from numpy.typing import NDArray

from ... import _core
from ...base.tables import struct
from .driver import gpu
from .job import Job
from .kernels import module
from .memory import Buffer

_GATHERS_AT_ONCE = 1 << 25  # or as many as fill a tenth of the GPU


def trace_view(
    job: Job,
    parts: NDArray[Any],
    listed: Buffer,
    rows: Buffer,
    layers: int,
    maps: list[Buffer],
    gathers: list[float],
) -> None:
    """Fills the rows of the parts' samples. `listed` is the parts' copy.

    maps: on surfaces, and in volumes if there are any; or none.
    gathers: holds how many gathers a path is expected to have. It follows what they do have.
    """
    total, shares = int(parts["end"][-1]), int(parts["pass"]["shares"][0])
    if not maps:
        job.trace_paths(
            "camera_paths",
            "trace_camera_paths",
            range(total),
            listed,
            None,
            None,
            struct("GatherQueue"),
            rows,
            layers,
        )
        return
    size, film = _core.dtypes["GatherSlot"].itemsize, module("film")
    most = min(_GATHERS_AT_ONCE, gpu().total_memory // (10 * size))
    last, first = Buffer.zeros(4 * total), 0
    while first < total:
        paths = range(first, min(first + math.ceil(most * shares / gathers[0]), total))
        capacity = math.ceil(len(paths) * gathers[0] / shares)
        room, counter = Buffer(size * capacity), Buffer.zeros(8)
        backlog = struct(
            "GatherQueue", slots=int(room), last=int(last), size=int(counter), capacity=capacity
        )
        rest = backlog, rows, layers
        job.trace_paths(
            "camera_paths",
            "trace_camera_paths",
            paths,
            listed,
            maps[0],
            maps[-1],
            *rest,
            WITH_PHOTONS=1,
        )
        later, firsts = divmod(counter.count(), _core.LATER_UNIT)
        count = firsts + later
        gathers[0] = max(1.25 * count * shares / len(paths), 0.7 * gathers[0], 0.01)
        if count > capacity:
            job.undo()
        else:
            errands = firsts, maps[0], backlog
            job.trace_paths("gather", "gather_all", range(count), *errands, THREADS=512)
            film.for_each("add_gathers", job.setting, len(paths), first, paths.stop, *rest)
            first = paths.stop
        del room
