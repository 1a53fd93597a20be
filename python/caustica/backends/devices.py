"""The `device` argument, and the back end that it names."""

from __future__ import annotations

from typing import Literal, TypeAlias

from ..base.values import flag, instance
from .cpu.backend import CpuBackend
from .protocol import Backend

Device: TypeAlias = Literal["cpu", "cuda"]


def checked_device(device: Device, keep_on_device: bool = False) -> Device:
    if instance("device", device, str) not in ("cpu", "cuda"):
        hint = "; CUDA_VISIBLE_DEVICES chooses among GPUs" * device.startswith("cuda:")
        raise ValueError(f"device must be 'cpu', or 'cuda' for a GPU, not {device!r:.60}{hint}")
    if flag("keep_on_device", keep_on_device) and device == "cpu":
        raise ValueError('keep_on_device needs device="cuda"')
    return device


def backend_for(device: Device) -> Backend:
    """The CUDA modules are imported only if they are asked for."""
    if checked_device(device) == "cpu":
        return CpuBackend()
    from .cuda.backend import CudaBackend

    return CudaBackend()
