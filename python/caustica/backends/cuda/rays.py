"""The caller's rays on the GPU, whether they come from the host or are there already."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base.tables import struct
from ...compile import Compiled
from ..launch import core_render
from .arrays import DeviceArray, packed_strides
from .driver import gpu
from .job import Job
from .memory import Buffer


class Foreign:
    """Another library's array of (..., 3) floats."""

    def __init__(self, name: str, array: Any) -> None:
        layout = array.__cuda_array_interface__
        self.shape, self.dtype = tuple(layout["shape"]), np.dtype(layout["typestr"])
        if self.dtype not in (np.float32, np.float64):
            raise TypeError(f"{name} on the GPU must be float32 or float64, not {self.dtype}")
        self._name, self._kept, self.address = name, array, layout["data"][0]
        self._strides = layout.get("strides") or packed_strides(self.shape, self.dtype.itemsize)

    def strides(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Between rays and between their axes, once it is broadcast to `shape`."""
        own = [step * (size > 1) for size, step in zip(self.shape, self._strides, strict=True)]
        steps = [0] * (len(shape) - len(own)) + own
        axes = [(size, step) for size, step in zip(shape[:-1], steps, strict=False) if size > 1]
        between = axes[-1][1] if axes else 0
        if tuple(step for _, step in axes) != packed_strides(
            tuple(size for size, _ in axes), between
        ):
            raise ValueError(
                f"{self._name} on the GPU must be one vector, or a contiguous array of {shape}"
            )
        return between, steps[-1]


def first_hits(
    tables: Compiled,
    origins: NDArray[Any] | Foreign,
    directions: NDArray[Any] | Foreign,
    foam: bool,
) -> DeviceArray:
    """As _core.Scene.intersect, in the rays' broadcast shape."""
    shape = np.broadcast_shapes(origins.shape, directions.shape)
    hits, ids = DeviceArray.empty(shape[:-1], _core.dtypes["QueryHit"]), Buffer.of(tables.ids)
    (starts, _starts), (headings, _headings) = (_vectors(a, shape) for a in (origins, directions))
    query = struct(
        "Query",
        origins=starts,
        directions=headings,
        shift=tables.origin,
        ids=int(ids),
        count=math.prod(hits.shape),
        hits=int(hits._buffer),
        wants_foam=foam,
    )
    render = core_render(tables, 1)
    Job(tables.core, render, render).trace_each(
        "intersect", "find_first_hits", math.prod(hits.shape), query
    )
    return hits


def _vectors(array: NDArray[Any] | Foreign, shape: tuple[int, ...]) -> tuple[NDArray[Any], object]:
    """The core's Vectors, and what must be kept while they are read."""
    if isinstance(array, Foreign):
        gpu().call("cuCtxSynchronize")  # for whatever stream is writing it
        first, strides, kept = array.address, array.strides(shape), None
    else:
        is_one = array.size == 3
        kept = Buffer.of(array if is_one else np.broadcast_to(array, shape))
        first, strides = int(kept), (0 if is_one else 3 * array.itemsize, array.itemsize)
    return struct(
        "Vectors", first=first, strides=strides, is_double=array.dtype == np.float64
    ), kept
