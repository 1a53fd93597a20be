"""Loading and launching kernels."""

from __future__ import annotations

import functools
import threading
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...base import runtime
from .compiler import Macros, compiled
from .driver import gpu
from .memory import Buffer, write

# None is a null pointer. An int is an int32_t, a float a double, and an array a struct.
Argument: TypeAlias = Buffer | NDArray[Any] | np.generic | int | float | None

_USUAL_THREADS = 256


class Module:
    """One file's kernels."""

    def __init__(self, code: bytes) -> None:
        self._handle, self._setting, self._size = c_void_p(), c_uint64(), c_size_t()
        gpu().call("cuModuleLoadData", byref(self._handle), code)
        place = byref(self._setting), byref(self._size)
        gpu().call("cuModuleGetGlobal_v2", *place, self._handle, b"setting")
        self._functions: dict[str, c_void_p] = {}
        self._lock = threading.Lock()
        self._latest: bytes | None = None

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
        setting: bytes | None,
        blocks: int | tuple[int, int],
        threads: int,
        *arguments: Argument,
    ) -> None:
        """`setting` is None for a kernel that reads none."""
        across, down = blocks if isinstance(blocks, tuple) else (blocks, 1)
        values = [_as_array(argument) for argument in arguments]
        pointers = (c_void_p * len(values))(*(value.ctypes.data for value in values))
        with self._lock:
            if setting is not None and setting is not self._latest:
                assert len(setting) == self._size.value
                self._latest = None
                write(self._setting.value, setting, len(setting))
                self._latest = setting
            if across * down > 0:
                grid = across, down, 1, threads, 1, 1, 0
                gpu().call(
                    "cuLaunchKernel", self._function(name), *grid, gpu().stream, pointers, None
                )

    def for_each(self, name: str, setting: bytes | None, count: int, *arguments: Argument) -> None:
        """With at least `count` threads."""
        self.launch(name, setting, -(-count // _USUAL_THREADS), _USUAL_THREADS, *arguments)


def _as_array(argument: Argument) -> NDArray[Any]:
    if argument is None or isinstance(argument, Buffer):
        return np.array(0 if argument is None else argument.address, np.uint64)
    if type(argument) is int:
        return np.array(argument, np.int32)
    return np.ascontiguousarray(argument)


def module(name: str, macros: Macros | None = None) -> Module:
    return _module(name, tuple(sorted((macros or {}).items())))


@functools.cache
def _module(name: str, macros: tuple[tuple[str, int | str], ...]) -> Module:
    with runtime.off_the_clock():
        code = compiled(name, dict(macros), gpu().architecture, gpu().driver_version // 1000)
    return Module(code)
