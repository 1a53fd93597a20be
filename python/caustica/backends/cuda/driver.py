"""NVIDIA's driver: the first visible GPU, its memory, and one stream that all work goes to."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

_DRIVER, _LEAST_VERSION = "libcuda.so.1", 12000

# From cuda.h.
_OUT_OF_MEMORY, _NOT_INITIALIZED, _NO_DEVICE, _NOT_READY = 2, 3, 100, 600
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76
_NON_BLOCKING, _NO_TIMING, _PINNED, _ON_DEVICE, _RELEASE_THRESHOLD = 1, 2, 1, 1, 4

_MOST_KEPT = 8 << 30  # bytes of free memory that wait for the next frame; or an eighth of all


class DeviceError(RuntimeError):
    """There is no GPU to use, or it has failed."""


class Gpu:
    """In the primary context, which PyTorch and CuPy use too."""

    def __init__(self) -> None:
        try:
            self._driver = ctypes.CDLL(_DRIVER)
        except OSError as error:
            raise DeviceError(
                f'device="cuda" needs an NVIDIA GPU, and its driver was not found ({error})'
            ) from None
        self._pid, self._context = os.getpid(), c_void_p()
        self.driver_version = self._ask(c_int, "cuDriverGetVersion").value
        if self.driver_version < _LEAST_VERSION:
            raise DeviceError('device="cuda" needs NVIDIA\'s driver 525 or later')
        self.call("cuInit", 0)
        device = self._ask(c_int, "cuDeviceGet", 0)
        self.multiprocessors, major, minor = (
            self._ask(c_int, "cuDeviceGetAttribute", attribute, device).value
            for attribute in (_MULTIPROCESSORS, _MAJOR, _MINOR)
        )
        self.architecture = 10 * major + minor
        self.call("cuDeviceGetName", name := ctypes.create_string_buffer(256), 256, device)
        self.name = name.value.decode()
        self.total_memory = self._ask(c_size_t, "cuDeviceTotalMem_v2", device).value
        self._context = self._ask(c_void_p, "cuDevicePrimaryCtxRetain", device)
        self.stream, self.side_stream = (
            self._ask(c_void_p, "cuStreamCreate", _NON_BLOCKING) for _ in range(2)
        )
        properties = (c_int * 22)(_PINNED, 0, _ON_DEVICE, device.value)  # a CUmemPoolProps
        self._pool = self._ask(c_void_p, "cuMemPoolCreate", properties)
        kept = c_uint64(min(_MOST_KEPT, self.total_memory // 8))
        self.call("cuMemPoolSetAttribute", self._pool, _RELEASE_THRESHOLD, byref(kept))

    @property
    def is_ours(self) -> bool:
        """It is not in a forked child."""
        return os.getpid() == self._pid

    def call(self, name: str, *arguments: object) -> None:
        self._check(name, self._status(name, *arguments))

    def _ask(self, kind: type[Any], name: str, *arguments: object) -> Any:
        """For a function whose first argument is its result."""
        self.call(name, byref(result := kind()), *arguments)
        return result

    def _status(self, name: str, *arguments: object) -> int:
        """Leaves the thread's own context as it was."""
        if not self.is_ours:
            return _NOT_INITIALIZED
        if not self._context:
            return int(getattr(self._driver, name)(*arguments))
        try:
            self._driver.cuCtxPushCurrent_v2(self._context)
            return int(getattr(self._driver, name)(*arguments))
        finally:
            self._driver.cuCtxPopCurrent_v2(None)

    def _check(self, name: str, status: int, need: str = "") -> None:
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"the GPU ran out of memory{need}")
        if status == _NO_DEVICE:
            raise DeviceError(
                'device="cuda" needs an NVIDIA GPU, and the driver shows none; '
                "see nvidia-smi and CUDA_VISIBLE_DEVICES"
            )
        if status == _NOT_INITIALIZED:
            raise DeviceError(
                "CUDA could not start. It never can in a process that was forked after its parent "
                'used it: start workers with multiprocessing.get_context("spawn")'
            )
        if status:
            self._driver.cuGetErrorString(status, byref(text := ctypes.c_char_p()))
            raise DeviceError(
                f"{name} failed: {(text.value or b'').decode()} (CUDA error {status})"
            )

    def allocate(self, size: int) -> int:
        address, name = c_uint64(), "cuMemAllocFromPoolAsync"
        status = self._status(name, byref(address), c_size_t(size), self._pool, self.stream)
        if status == _OUT_OF_MEMORY:
            self.call("cuMemGetInfo_v2", byref(free := c_size_t()), byref(c_size_t()))
            need = f": {size / 1e9:,.2f} GB more was needed, and {free.value / 1e9:,.2f} GB"
            self._check(name, status, f"{need} of its {self.total_memory / 1e9:,.0f} GB is free")
        self._check(name, status)
        return address.value

    def free(self, address: int, is_lent: bool) -> None:
        """If it was lent, another library may still be at work on it."""
        if is_lent:
            self._status("cuCtxSynchronize")
        self._status("cuMemFreeAsync", c_uint64(address), self.stream)

    def wait(self) -> None:
        """For all work so far. Unlike the driver's own waits, Ctrl-C ends it."""
        event, start = self._ask(c_void_p, "cuEventCreate", _NO_TIMING), time.perf_counter()
        try:
            self.call("cuEventRecord", event, self.stream)
            while (status := self._status("cuEventQuery", event)) == _NOT_READY:
                if (waited := time.perf_counter() - start) > 0.02:
                    time.sleep(min(waited / 200, 0.01))
            self._check("a kernel", status)
            self.call("cuEventSynchronize", event)  # which is when spare memory is given back
        finally:
            self._status("cuEventDestroy_v2", event)


_opening = threading.Lock()
_opened: list[Gpu] = []


def gpu() -> Gpu:
    if not _opened:
        with _opening:
            _opened[:] = _opened or [Gpu()]
    return _opened[0]
