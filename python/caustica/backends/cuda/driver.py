"""The CUDA driver API through ctypes: the first visible GPU, a memory pool and a stream."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

_DRIVER = "libcuda.so.1"
_MIN_VERSION = 12000  # CUDA 12.0, which came with driver 525

# From cuda.h.
_OUT_OF_MEMORY, _NOT_INITIALIZED, _NO_DEVICE, _NOT_READY = 2, 3, 100, 600
_MULTIPROCESSORS, _MAJOR, _MINOR = 16, 75, 76
_NON_BLOCKING, _NO_TIMING, _PINNED, _ON_DEVICE, _RELEASE_THRESHOLD = 1, 2, 1, 1, 4
_POOL_PROPS_INTS = 22  # the size of CUmemPoolProps
_MAX_NAME_BYTES = 256

# The pool keeps freed memory for the next frame: up to these bytes, and this part of the GPU's.
_MAX_POOL_BYTES, _POOL_DIVISOR = 8 << 30, 8

# A wait spins at first, so that short kernels lose no time. It then sleeps between polls, for a
# small part of the time so far.
_SPIN_SECONDS, _SLEEP_FRACTION, _MAX_SLEEP_SECONDS = 0.02, 1 / 200, 0.01


class DeviceError(RuntimeError):
    """Raised by a call with ``device="cuda"`` if there is no usable GPU, or CUDA fails."""


class Gpu:
    """Works in the primary context, which PyTorch and CuPy share.

    All work is queued on `stream`. `side_stream` only cancels a running kernel.
    """

    def __init__(self) -> None:
        try:
            self._driver = ctypes.CDLL(_DRIVER)
        except OSError as error:
            raise DeviceError(
                f'device="cuda" needs an NVIDIA GPU, and its driver was not found ({error})'
            ) from None
        self._pid, self._context = os.getpid(), c_void_p()
        self.driver_version = self._query(c_int, "cuDriverGetVersion").value
        if self.driver_version < _MIN_VERSION:
            raise DeviceError('device="cuda" needs NVIDIA\'s driver 525 or later')
        self.call("cuInit", 0)
        device = self._query(c_int, "cuDeviceGet", 0)
        self.multiprocessors, major, minor = (
            self._query(c_int, "cuDeviceGetAttribute", attribute, device).value
            for attribute in (_MULTIPROCESSORS, _MAJOR, _MINOR)
        )
        self.architecture = 10 * major + minor
        name = ctypes.create_string_buffer(_MAX_NAME_BYTES)
        self.call("cuDeviceGetName", name, _MAX_NAME_BYTES, device)
        self.name = name.value.decode()
        self.total_memory = self._query(c_size_t, "cuDeviceTotalMem_v2", device).value
        self._context = self._query(c_void_p, "cuDevicePrimaryCtxRetain", device)
        self.stream, self.side_stream = (
            self._query(c_void_p, "cuStreamCreate", _NON_BLOCKING) for _ in range(2)
        )
        properties = (c_int * _POOL_PROPS_INTS)(_PINNED, 0, _ON_DEVICE, device.value)
        self._pool = self._query(c_void_p, "cuMemPoolCreate", properties)
        threshold = c_uint64(min(_MAX_POOL_BYTES, self.total_memory // _POOL_DIVISOR))
        self.call("cuMemPoolSetAttribute", self._pool, _RELEASE_THRESHOLD, byref(threshold))

    def call(self, name: str, *arguments: object) -> None:
        """Calls a function of the driver, and raises if it fails."""
        self._check(name, self._status(name, *arguments))

    def _query(self, kind: type[Any], name: str, *arguments: object) -> Any:
        """Calls a function that writes a result of type `kind` through its first argument."""
        self.call(name, byref(result := kind()), *arguments)
        return result

    def _status(self, name: str, *arguments: object) -> int:
        """Calls a function and returns its CUresult. The thread's current context is restored."""
        if os.getpid() != self._pid:  # in a forked child
            return _NOT_INITIALIZED
        if not self._context:
            return int(getattr(self._driver, name)(*arguments))
        try:
            self._driver.cuCtxPushCurrent_v2(self._context)
            return int(getattr(self._driver, name)(*arguments))
        finally:
            self._driver.cuCtxPopCurrent_v2(None)

    def _check(self, name: str, status: int, detail: str = "") -> None:
        if status == _OUT_OF_MEMORY:
            raise MemoryError(f"the GPU ran out of memory{detail}")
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

    def free(self, address: int, is_exported: bool) -> None:
        """Exported memory may still be in use on another library's stream, so that waits."""
        if is_exported:
            self._status("cuCtxSynchronize")
        self._status("cuMemFreeAsync", c_uint64(address), self.stream)

    def wait(self) -> None:
        """Waits for all queued work. It polls, since Ctrl-C cannot end the driver's own waits."""
        event, start = self._query(c_void_p, "cuEventCreate", _NO_TIMING), time.perf_counter()
        try:
            self.call("cuEventRecord", event, self.stream)
            while (status := self._status("cuEventQuery", event)) == _NOT_READY:
                if (waited := time.perf_counter() - start) > _SPIN_SECONDS:
                    time.sleep(min(waited * _SLEEP_FRACTION, _MAX_SLEEP_SECONDS))
            self._check("a kernel", status)
            self.call("cuEventSynchronize", event)  # lets the pool release its excess
        finally:
            self._status("cuEventDestroy_v2", event)


_opening = threading.Lock()
_opened: list[Gpu] = []


def gpu() -> Gpu:
    """The process's GPU, opened on first use."""
    if not _opened:
        with _opening:
            _opened[:] = _opened or [Gpu()]
    return _opened[0]
