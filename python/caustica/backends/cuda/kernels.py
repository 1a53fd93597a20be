"""Loading and launching kernels."""

from __future__ import annotations

import functools
import math
import threading
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...base import runtime
from .compiler import compiled
from .driver import gpu
from .features import Macros
from .memory import Buffer, write

# A Buffer is a pointer, and None a null one. An int is an int32_t, a float a double, and an array a
# struct passed by value.
Argument: TypeAlias = Buffer | NDArray[Any] | np.generic | int | float | None

_ELEMENTWISE_THREADS = 256  # in a block of `for_each`, whose kernels need few registers


class Module:
    """The kernels of one file, and the LaunchParams in its constant memory."""

    def __init__(self, code: bytes) -> None:
        self._handle, self._params_address, self._params_size = c_void_p(), c_uint64(), c_size_t()
        gpu().call("cuModuleLoadData", byref(self._handle), code)
        result = byref(self._params_address), byref(self._params_size)
        gpu().call("cuModuleGetGlobal_v2", *result, self._handle, b"params")
        self._functions: dict[str, c_void_p] = {}
        self._lock = threading.Lock()
        self._params: bytes | None = None

    def _function(self, name: str) -> c_void_p:
        if name not in self._functions:
            gpu().call(
                "cuModuleGetFunction", byref(found := c_void_p()), self._handle, name.encode()
            )
            self._functions[name] = found
        return self._functions[name]

    def launch(
        self,
        name: str,
        params: bytes | None,
        blocks: int | tuple[int, int],
        threads: int,
        *arguments: Argument,
    ) -> None:
        """Queues a kernel. `params` is None if it reads none, and is sent only if it changed."""
        grid_x, grid_y = blocks if isinstance(blocks, tuple) else (blocks, 1)
        values = [_as_array(argument) for argument in arguments]
        pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
        with self._lock:
            if params is not None and params is not self._params:
                assert len(params) == self._params_size.value
                self._params = None
                write(self._params_address.value, params, len(params))
                self._params = params
            if grid_x * grid_y > 0:
                grid = grid_x, grid_y, 1, threads, 1, 1, 0  # and no dynamic shared memory
                gpu().call(
                    "cuLaunchKernel", self._function(name), *grid, gpu().stream, pointers, None
                )

    def for_each(self, name: str, params: bytes | None, count: int, *arguments: Argument) -> None:
        """Launches at least `count` threads."""
        blocks = math.ceil(count / _ELEMENTWISE_THREADS)
        self.launch(name, params, blocks, _ELEMENTWISE_THREADS, *arguments)


def _as_array(argument: Argument) -> NDArray[Any]:
    if argument is None or isinstance(argument, Buffer):
        return np.array(0 if argument is None else argument.address, np.uint64)
    if type(argument) is int:
        return np.array(argument, np.int32)
    return np.ascontiguousarray(argument)


def module(name: str, macros: Macros | None = None) -> Module:
    """csrc/backends/cuda/`name`.cu, compiled and loaded once for each set of macros."""
    return _module(name, tuple(sorted((macros or {}).items())))


@functools.cache
def _module(name: str, macros: tuple[tuple[str, int | str], ...]) -> Module:
    with runtime.off_the_clock():
        driver_major = gpu().driver_version // 1000
        code = compiled(name, dict(macros), gpu().architecture, driver_major)
    return Module(code)
