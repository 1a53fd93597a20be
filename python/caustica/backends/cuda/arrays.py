"""Arrays that stay on the GPU, for other libraries to use there."""

from __future__ import annotations

import ctypes
import math
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .driver import gpu
from .memory import Buffer

_DLPACK_CUDA = 2  # kDLCUDA in dlpack.h
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}  # bytes, to a tensor's DLDevice

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceArray:
    """An array in the GPU's memory, from a call with ``keep_on_device=True``.

    `torch.from_dlpack` and `cupy.from_dlpack` share its memory without a copy. `np.asarray`,
    `pickle` and `copy` give a NumPy array on the host. It has no operators.

    Attributes
    ----------
    shape : tuple of int
    dtype : numpy.dtype
    """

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
        """An uninitialised array in C order."""
        strides = packed_strides(shape, np.dtype(dtype).itemsize)
        return cls(Buffer.empty(dtype, math.prod(shape)), shape, dtype, 0, strides)

    @classmethod
    def of(cls, array: NDArray[Any]) -> DeviceArray:
        """A copy of a NumPy array, in C order."""
        strides = packed_strides(array.shape, array.itemsize)
        return cls(Buffer.of(array), array.shape, array.dtype, 0, strides)

    def _field(self, name: str, dtype: DTypeLike | None = None) -> DeviceArray:
        """A view of one field of a structured array; or of its first bytes, as `dtype`."""
        assert self.dtype.fields is not None
        field, offset = self.dtype.fields[name][:2]
        strides = self._strides + packed_strides(field.shape, field.base.itemsize)
        return DeviceArray(
            self._buffer, self.shape + field.shape, dtype or field.base, offset, strides
        )

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} {self.dtype}>"

    def __bool__(self) -> NoReturn:
        raise TypeError("a DeviceArray has no operators: use np.asarray or from_dlpack first")

    def __eq__(self, _: object) -> NoReturn:
        """Otherwise `hits.object != -1` would give a single True where a mask is expected."""
        self.__bool__()

    __hash__ = object.__hash__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on the GPU must be copied to the host")
        if self._buffer.is_exported:
            gpu().call("cuCtxSynchronize")
        if not self._buffer.size:
            return np.zeros(self.shape, dtype or self.dtype)
        data = self._buffer.read(self._buffer.size, np.uint8)
        return np.asarray(
            np.ndarray(self.shape, self.dtype, data, self._offset, self._strides), dtype
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a NumPy array."""
        return np.asarray, (np.asarray(self),)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        """Waits for all queued work, so that the consumer has no stream to wait for."""
        gpu().wait()
        self._buffer.is_exported = True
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
        # NumPy builds the capsule without reading the data. Its device is then corrected.
        options: dict[str, Any] = {"max_version": max_version} if max_version else {}
        capsule = np.asarray(_AsHostArray(self)).__dlpack__(**options)
        name = _capsule_name(capsule)
        device = _capsule_pointer(capsule, name) + _DEVICE_OFFSETS[name]
        (ctypes.c_int32 * 2).from_address(device)[:] = list(self.__dlpack_device__())
        return capsule


class _AsHostArray:
    """Presents the GPU's memory to NumPy as if it were the host's. It must not be read."""

    def __init__(self, array: DeviceArray) -> None:
        self._owner, self.__array_interface__ = array, array.__cuda_array_interface__


def packed_strides(shape: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    """The strides of C order, in bytes."""
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
