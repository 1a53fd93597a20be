"""Renders one frame on a Dask cluster, with a range of its samples on each worker."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..backends.cluster import checked_client, shipped
from ..backends.protocol import Report
from .frame import Frame
from .local import render_locally
from .merging import merge_frames
from .settings import RenderSettings

_TASKS_WITHOUT_WORKERS = 16  # an adaptive cluster has no workers until there are tasks


def render_on_cluster(client: Any, settings: RenderSettings, report: Report) -> Frame:
    """Each worker uses all its cores, and gets samples in proportion to them."""
    cores = checked_client(client).nthreads()
    workers = sorted(cores, key=cores.get) or [None] * _TASKS_WITHOUT_WORKERS
    weights = np.cumsum([0, *(cores.get(worker, 1) for worker in workers)])
    edges = (settings.spp * weights // weights[-1]).tolist()
    with shipped(client, functools.partial(render_locally, settings)) as submit:
        futures = [
            submit(
                start,
                end - start,
                threads=cores.get(worker, 1),
                workers=worker,
                allow_other_workers=worker is not None,
            )
            for worker, start, end in zip(workers, edges, edges[1:], strict=False)
            if end > start
        ]

        def frames() -> Iterator[Frame]:
            for done in range(count := len(futures)):
                report(done / count)
                yield futures.pop(0).result()

        try:
            return functools.reduce(merge_frames, frames())
        finally:
            client.cancel(futures)
