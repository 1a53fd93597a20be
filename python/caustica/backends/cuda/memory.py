"""Buffers on the GPU."""

from __future__ import annotations

from ctypes import c_size_t, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ... import _core
from .driver import gpu


class Buffer:
    """Its index is its address. It is freed in the stream's order, so it may be dropped while a
    kernel still needs it."""

    address, is_lent = 0, False

    def __init__(self, size: int) -> None:
        self._gpu, self.size = gpu(), size
        self.address = self._gpu.allocate(max(size, 1))

    @_core.finalizer
    def __del__(self) -> None:
        if self.address:
            self._gpu.free(self.address, self.is_lent)

    def __index__(self) -> int:
        return self.address

    @classmethod
    def zeros(cls, size: int) -> Buffer:
        buffer = cls(size)
        if size:
            gpu().call("cuMemsetD8Async", c_uint64(buffer.address), 0, c_size_t(size), gpu().stream)
        return buffer

    @classmethod
    def of(cls, array: NDArray[Any]) -> Buffer:
        array = np.ascontiguousarray(array)
        return cls.of_bytes(array.ctypes.data, array.nbytes)

    @classmethod
    def of_bytes(cls, address: int, size: int) -> Buffer:
        buffer = cls(size)
        write(buffer.address, address, size)
        return buffer

    def read(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
        return self.read_into(np.empty(shape, dtype))

    def count(self) -> int:
        """For a counter of 64 bits."""
        return int(self.read(1, np.uint64)[0])

    def read_into(self, array: NDArray[Any]) -> NDArray[Any]:
        """Once all work so far is done."""
        assert array.flags.c_contiguous and array.nbytes <= self.size
        self._gpu.wait()
        if array.size:
            to, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
            self._gpu.call(
                "cuMemcpyDtoHAsync_v2", to, c_uint64(self.address), size, self._gpu.stream
            )
            self._gpu.wait()
        return array


def write(to: int, source: int | bytes, size: int, stream: c_void_p | None = None) -> None:
    """The driver has read the source by the time that this returns, since it is not pinned."""
    data = c_void_p(source) if isinstance(source, int) else source
    if size:
        gpu().call(
            "cuMemcpyHtoDAsync_v2", c_uint64(to), data, c_size_t(size), stream or gpu().stream
        )
