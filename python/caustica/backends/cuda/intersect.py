"""Closest-hit queries on the GPU, for rays on the host or already in its memory."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ... import _core
from ...base.tables import struct
from ...compile import Compiled
from ..host import new_render
from ..protocol import JobOptions, RayArray, Rows
from .arrays import DeviceArray, packed_strides
from .driver import gpu
from .launcher import Launcher
from .memory import Buffer


class ForeignArray:
    """Another library's array of (..., 3) floats, by its `__cuda_array_interface__`."""

    def __init__(self, name: str, array: Any) -> None:
        layout = array.__cuda_array_interface__
        self.shape: tuple[int, ...] = tuple(layout["shape"])
        self.dtype = np.dtype(layout["typestr"])
        if self.dtype not in (np.float32, np.float64):
            raise TypeError(f"{name} on the GPU must be float32 or float64, not {self.dtype}")
        self._name, self._owner, self.address = name, array, layout["data"][0]
        self._strides = layout.get("strides") or packed_strides(self.shape, self.dtype.itemsize)

    def strides(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """The bytes between vectors and between components, once it is broadcast to `shape`."""
        own = [step * (size > 1) for size, step in zip(self.shape, self._strides, strict=True)]
        steps = [0] * (len(shape) - len(own)) + own
        axes = [axis for axis, size in enumerate(shape[:-1]) if size > 1]
        ray_stride = steps[axes[-1]] if axes else 0
        uniform = packed_strides(tuple(shape[axis] for axis in axes), ray_stride)
        if tuple(steps[axis] for axis in axes) != uniform:
            raise ValueError(
                f"{self._name} on the GPU must be one vector, or a contiguous array of {shape}"
            )
        return ray_stride, steps[-1]


def closest_hits(
    tables: Compiled, origins: RayArray, directions: RayArray, foam: bool
) -> DeviceArray:
    """Rows of QueryHit, in the rays' broadcast shape."""
    shape = np.broadcast_shapes(origins.shape, directions.shape)
    hits, ids = DeviceArray.empty(shape[:-1], _core.dtypes["QueryHit"]), Buffer.of(tables.ids)
    count = math.prod(hits.shape)
    origin_row, _origin_buffer = _vectors(origins, shape)
    direction_row, _direction_buffer = _vectors(directions, shape)
    query = struct(
        "Query",
        origins=origin_row,
        directions=direction_row,
        shift=tables.origin,
        ids=ids.address,
        count=count,
        hits=hits._buffer.address,
        wants_foam=foam,
    )
    render = new_render(tables, JobOptions(threads=1))
    launcher = Launcher(tables.core, render, render)
    launcher.launch_instrument("intersect", "find_first_hits", count, query)
    return hits


def _vectors(array: RayArray, shape: tuple[int, ...]) -> tuple[Rows, Buffer | None]:
    """A row of Vectors, and any copy on the GPU that it points to, which must outlive its use."""
    if isinstance(array, ForeignArray):
        gpu().call("cuCtxSynchronize")  # waits for whichever stream is writing it
        first, strides, copy = array.address, array.strides(shape), None
    else:
        assert isinstance(array, np.ndarray)
        is_single = array.size == 3
        copy = Buffer.of(array if is_single else np.broadcast_to(array, shape))
        first, strides = copy.address, (0 if is_single else 3 * array.itemsize, array.itemsize)
    is_double = array.dtype == np.float64
    return struct("Vectors", first=first, strides=strides, is_double=is_double), copy
