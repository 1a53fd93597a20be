"""Arrays that stay on the GPU, for other libraries to use there."""

from __future__ import annotations

import ctypes
import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .driver import gpu
from .memory import Buffer

_DLPACK_CUDA = 2
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}  # in the capsule's struct

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceArray:
    """An array in the GPU's memory. `torch.from_dlpack` and `cupy.from_dlpack` share it without a
    copy, and `np.asarray` brings it to the host."""

    def __init__(
        self,
        buffer: Buffer,
        shape: tuple[int, ...],
        dtype: DTypeLike,
        offset: int,
        strides: tuple[int, ...],
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._buffer, self._offset, self._strides = buffer, offset, strides  # in bytes

    @classmethod
    def empty(cls, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        size = np.dtype(dtype).itemsize
        return cls(Buffer(size * math.prod(shape)), shape, dtype, 0, packed_strides(shape, size))

    @classmethod
    def of(cls, array: NDArray[Any]) -> DeviceArray:
        return cls(
            Buffer.of(array),
            array.shape,
            array.dtype,
            0,
            packed_strides(array.shape, array.itemsize),
        )

    def _member(self, name: str, dtype: DTypeLike | None = None) -> DeviceArray:
        """Of an array of structs; or its first bytes, as `dtype`."""
        assert self.dtype.fields is not None
        member, offset = self.dtype.fields[name][:2]
        strides = self._strides + packed_strides(member.shape, member.base.itemsize)
        return DeviceArray(
            self._buffer, self.shape + member.shape, dtype or member.base, offset, strides
        )

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} {self.dtype}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("a DeviceArray has no operators: use np.asarray or from_dlpack first")

    def __eq__(self, _: object) -> NoReturn:
        """Or `hits.object != -1` would be one True, where a mask is wanted."""
        self.__bool__()

    __hash__ = object.__hash__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on the GPU must be copied to the host")
        if self._buffer.is_lent:
            gpu().call("cuCtxSynchronize")
        if not self._buffer.size:
            return np.zeros(self.shape, dtype or self.dtype)
        data = self._buffer.read(self._buffer.size, np.uint8)
        return np.asarray(
            np.ndarray(self.shape, self.dtype, data, self._offset, self._strides), dtype
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a NumPy array."""
        return np.asarray, (np.asarray(self),)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """All work on it is done, so there is no stream to wait for."""
        gpu().wait()
        self._buffer.is_lent = True
        data = self._buffer.address + self._offset, False
        layout = {"shape": self.shape, "typestr": self.dtype.str, "strides": self._strides}
        return layout | {"data": data, "version": 3, "stream": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CUDA, 0

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared as it is; np.asarray copies it to the host")
        # NumPy makes the capsule, and never reads the data. Only its device is then wrong.
        options: dict[str, Any] = {"max_version": max_version} if max_version else {}
        capsule = np.asarray(_Disguise(self)).__dlpack__(**options)
        name = _capsule_name(capsule)
        place = _capsule_pointer(capsule, name) + _DEVICE_OFFSETS[name]
        (ctypes.c_int32 * 2).from_address(place)[:] = list(self.__dlpack_device__())
        return capsule


class _Disguise:
    def __init__(self, array: DeviceArray) -> None:
        self._kept, self.__array_interface__ = array, array.__cuda_array_interface__


def packed_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
