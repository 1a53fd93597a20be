"""Making the core's Render, for a camera or for an instrument."""

from __future__ import annotations

import hashlib
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from numpy.typing import NDArray

from .. import _core
from ..base import runtime
from ..base.tables import struct
from ..base.values import flag, instance, integer
from ..compile import Compiled
from .film import Film

if TYPE_CHECKING:
    from .cuda import render

Device: TypeAlias = Literal["cpu", "cuda"]
Core: TypeAlias = "_core.Render | render.Render"

NO_DEPTH_LIMIT = 1 << 30

seeds_used: ContextVar[list[int] | None] = ContextVar("seeds", default=None)  # a sweep listens


def checked_seed(seed: int) -> int:
    seed = integer("seed", seed, 0, 2**64 - 1)
    if (seeds := seeds_used.get()) is not None:
        seeds.append(seed)
    return seed


def checked_depth(max_depth: int | None) -> int | None:
    return None if max_depth is None else integer("max_depth", max_depth, 1, NO_DEPTH_LIMIT)


def checked_device(device: Device, keep_on_device: bool = False) -> Device:
    if instance("device", device, str) not in ("cpu", "cuda"):
        hint = "; CUDA_VISIBLE_DEVICES chooses among GPUs" * device.startswith("cuda:")
        raise ValueError(f"device must be 'cpu', or 'cuda' for a GPU, not {device!r:.60}{hint}")
    if flag("keep_on_device", keep_on_device) and device == "cpu":
        raise ValueError('keep_on_device needs device="cuda"')
    return device


def new_render(
    tables: Compiled, threads: int, seed: int = 0, *, device: Device, **viewer: Any
) -> Core:
    """On either device, with the arguments of `core_render`."""
    core = core_render(tables, threads, seed, **viewer)
    if device == "cpu":
        return core
    from .cuda.render import Render

    return Render(tables.core, core)


def core_render(
    tables: Compiled,
    threads: int,
    seed: int = 0,
    *,
    camera: NDArray[Any] | None = None,
    sensor: NDArray[Any] | None = None,
    max_depth: int | None = None,
    calm: bool = False,
) -> _core.Render:
    return _core.Render(
        tables.core,
        struct("Camera", width=1, height=1) if camera is None else camera,
        struct("Sensor") if sensor is None else sensor,
        _key(seed),
        max_depth or NO_DEPTH_LIMIT,
        calm,
        runtime.INSTRUCTION_SET,
        threads,
    )


def new_film(core: Core, shape: tuple[int, int], layers: int, channels: int) -> Any:
    """A Film, or its counterpart on the core's device."""
    if isinstance(core, _core.Render):
        return Film(shape, layers, channels)
    from .cuda import film

    return film.Film(shape, layers, channels)


def instruction_set(device: Device) -> str:
    if device == "cpu":
        return runtime.INSTRUCTION_SET
    from .cuda.driver import gpu

    return f"sm_{gpu().architecture}"


def _key(seed: int) -> int:
    """32 bits, in which neighbouring seeds have nothing in common."""
    digest = hashlib.blake2s(seed.to_bytes(8, "little"), digest_size=4).digest()
    return int.from_bytes(digest, "little")
