"""A scene and a job on the GPU, and the launches that trace their paths."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base import runtime
from ...compile import building
from .driver import gpu
from .kernels import Argument, module
from .memory import Buffer, write

_CANCELLED = np.int32(_core.STATUS_CANCELLED).tobytes()
_REGISTERS = 32, 256, 1024, 4096  # in the machine that runs tapes
_LONGEST_WHOLE = 64  # instructions, in all fields

# Kernels that are quick as they are have all of these, and so are compiled less often.
_COMMON = {"THREADS": 512} | {
    f"WITH_{name}": 1
    for name in ("SHAPES", "INSTANCES", "GLASS", "GLOSS", "SCATTERING", "COMPLEX_WAVES")
}


class Job:
    """setting: the bytes of the kernels' Setting.
    has_guide: whether photons can be sent.
    """

    def __init__(self, scene: _core.Scene, render: _core.Render, surveyed: _core.Render) -> None:
        with building:
            self.setting, self._buffers, self.has_guide = render.launch_params(
                surveyed, Buffer.of_bytes, runtime.poll()
            )
        self.macros: dict[str, Any] = dict(scene.features())
        if registers := self.macros["FIELD_REGISTERS"]:
            self.macros["FIELD_REGISTERS"] = next(n for n in _REGISTERS if n >= registers)
        self._noted = np.zeros(1, _core.dtypes["LaunchStatus"])
        self._ledger = Buffer.of(self._noted)

    @property
    def counts(self) -> Any:
        """The core's Counts so far."""
        return self._noted["counts"][0]

    def trace_paths(
        self, file: str, name: str, paths: range, *arguments: Argument, **macros: int
    ) -> None:
        """For a kernel whose threads take path after path."""
        taken = Buffer.of(np.array(paths.start, np.int32))
        every = self.macros | macros
        blocks = min(gpu().multiprocessors, -(-len(paths) // every["THREADS"]))
        self._run(file, every, name, blocks, taken, paths.stop, *arguments)

    def trace_each(self, file: str, name: str, count: int, rows: NDArray[Any]) -> None:
        """For a kernel with a thread for each of the caller's rows."""
        self._run(file, self.macros | _COMMON, name, -(-count // _COMMON["THREADS"]), rows)

    def _run(
        self, file: str, macros: dict[str, Any], name: str, blocks: int, *arguments: Argument
    ) -> None:
        kernels, self._before = module(file, macros), self._noted
        try:
            kernels.launch(name, self.setting, blocks, macros["THREADS"], self._ledger, *arguments)
            self._noted = self._ledger.read(1, self._noted.dtype)
        except KeyboardInterrupt:
            write(self._ledger.address, _CANCELLED, len(_CANCELLED), gpu().side_stream)
            gpu().call("cuStreamSynchronize", gpu().side_stream)
            raise
        _core.check_status(int(self._noted["status"][0]))

    def undo(self) -> None:
        """Forgets the counts of the last launch, which is to be repeated."""
        self._noted, self._ledger = self._before, Buffer.of(self._before)


def whole_tapes(scene: _core.Scene) -> dict[str, str]:
    """The macro that makes the fields straight-line code; or none, if they are too long, or might
    be undefined where pruning would have hidden it."""
    tapes = scene.tapes(_LONGEST_WHOLE)
    if not tapes or any(
        line[0] in (_core.OP_SQRT, _core.OP_LOG) for tape in tapes for line in tape
    ):
        return {}
    bodies = (" ".join(f"LINE{line}" for line in tape) for tape in tapes)
    return {"WHOLE_TAPES": " ".join(f"TAPE({row}, {body})" for row, body in enumerate(bodies))}


def parts_of(passes: NDArray[Any], paths: NDArray[Any], **fields: object) -> NDArray[Any]:
    """The kernels' Part for each pass, which has that many paths."""
    parts = np.zeros(len(passes), _core.dtypes["PassRange"])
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
