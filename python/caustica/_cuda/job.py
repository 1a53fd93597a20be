"""A scene and a job on the GPU, and the launches that trace their paths."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core, _runtime
from .._tables import building
from .driver import gpu
from .kernels import Argument, Module, module
from .memory import Buffer, write

_CANCELLED = np.int32(_core.STATUS_CANCELLED).tobytes()

# Kernels that are quick as they are have all of these, and so are compiled less often.
_COMMON = dict.fromkeys(["WITH_GLASS", "WITH_GLOSS", "WITH_SCATTERING"], 1)


class Job:
    """setting: the bytes of the kernels' Setting.
    has_guide: whether photons can be sent.
    """

    def __init__(self, scene: _core.Scene, render: _core.Render, surveyed: _core.Render) -> None:
        with building:
            self.setting, self._buffers, self.has_guide = render.setting(
                surveyed, Buffer.of_bytes, _runtime.poll()
            )
        self.features = scene.features()
        if registers := self.features["FIELD_REGISTERS"]:
            self.features["FIELD_REGISTERS"] = next(
                n for n in (32, 256, 1024, 4096) if n >= registers
            )
        self._noted = np.zeros(1, _core.dtypes["Ledger"])
        self._ledger = Buffer.of(self._noted)

    @property
    def counts(self) -> Any:
        """The core's Counts so far."""
        return self._noted["counts"][0]

    def trace_paths(self, kernels: Module, name: str, count: int, *arguments: Argument) -> None:
        """For a kernel whose threads take path after path."""
        threads = _core.PATH_THREADS
        blocks = min(kernels.resident_blocks(name, threads), -(-count // threads))
        self._run(kernels, name, blocks, Buffer.zeros(4), *arguments)

    def trace_each(self, file: str, name: str, count: int, rows: NDArray[Any]) -> None:
        """For a kernel with a thread for each of the caller's rows."""
        kernels = module(file, self.features | _COMMON)
        self._run(kernels, name, -(-count // _core.PATH_THREADS), rows)

    def _run(self, kernels: Module, name: str, blocks: int, *arguments: Argument) -> None:
        self._before = self._noted
        try:
            kernels.launch(name, self.setting, blocks, _core.PATH_THREADS, self._ledger, *arguments)
            self._noted = self._ledger.read(1, self._noted.dtype)
        except KeyboardInterrupt:
            write(self._ledger.address, _CANCELLED, len(_CANCELLED), gpu().side_stream)
            gpu().call("cuStreamSynchronize", gpu().side_stream)
            raise
        _core.check_status(int(self._noted["status"][0]))

    def undo(self) -> None:
        """Forgets the counts of the last launch, which is to be repeated."""
        self._noted, self._ledger = self._before, Buffer.of(self._before)


def parts_of(passes: NDArray[Any], paths: NDArray[Any], **fields: object) -> NDArray[Any]:
    """The kernels' Part for each pass, which has that many paths."""
    parts = np.zeros(len(passes), _core.dtypes["Part"])
    parts["pass"], parts["end"] = passes, np.cumsum(paths)
    parts["first"] = parts["end"] - paths
    for name, value in fields.items():
        parts[name] = value
    return parts


def runs(sizes: NDArray[Any], most: float, longest: int = 256) -> list[slice]:
    """In order: each as long as it can be, and no larger in all than `most` unless it is of one."""
    edges, total = [0], 0
    for i, size in enumerate(sizes.tolist()):
        if i > edges[-1] and (total + size > most or i - edges[-1] == longest):
            edges.append(i)
            total = 0
        total += size
    return [slice(a, b) for a, b in zip(edges, [*edges[1:], len(sizes)], strict=True)]
