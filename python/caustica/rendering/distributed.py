"""One frame on a cluster: each worker takes some of its samples, with all its cores."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..backends.cluster import checked_client, shipped
from ..base.progress import Progress
from .frame import Frame
from .merging import merged

_PARTS_WITHOUT_WORKERS = 16  # a cluster that adapts has none until there is work


def split_frame(client: Any, take: Callable[[int, int], Frame], spp: int, bar: Progress) -> Frame:
    """`take(before, count)` renders `count` samples that follow `before` others."""
    cores = checked_client(client).nthreads()
    places = sorted(cores, key=cores.get) or [None] * _PARTS_WITHOUT_WORKERS
    weights = np.cumsum([0, *(cores.get(place, 1) for place in places)])
    edges = (spp * weights // weights[-1]).tolist()
    with shipped(client, take) as submit:
        futures = [
            submit(
                start,
                end - start,
                threads=cores.get(place, 1),
                workers=place,
                allow_other_workers=place is not None,
            )
            for place, start, end in zip(places, edges, edges[1:], strict=False)
            if end > start
        ]

        def frames() -> Iterator[Frame]:
            for done in range(count := len(futures)):
                bar.update(done / count)
                yield futures.pop(0).result()

        try:
            return functools.reduce(merged, frames())
        finally:
            client.cancel(futures)
