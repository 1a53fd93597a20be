"""Launches the kernels that trace paths in one job's scene."""

from __future__ import annotations

import math

import numpy as np

from ... import _core
from ...base import runtime
from ...compile import build_lock
from ..protocol import Rows
from .driver import gpu
from .features import INSTRUMENT_MACROS, Macros, scene_macros
from .kernels import Argument, module
from .memory import Buffer, write

_CANCELLED = np.int32(_core.STATUS_CANCELLED).tobytes()


class Launcher:
    """Uploads the scene and the job of `render`, with what the pilot pass learned in `piloted`.

    Attributes
    ----------
    params : bytes
        The kernels' LaunchParams.
    has_guide : bool
        Whether there is an emission guide, without which no light paths can be traced.
    macros : dict
        What the kernels are compiled with.
    """

    def __init__(self, scene: _core.Scene, render: _core.Render, piloted: _core.Render) -> None:
        with build_lock:  # the first upload of a scene builds its BVH with Embree
            self.params, self._buffers, self.has_guide = render.launch_params(
                piloted, Buffer.of_bytes, runtime.poll()
            )
        self.macros = dict(scene_macros(scene))
        self._status = self._previous_status = np.zeros(1, _core.dtypes["LaunchStatus"])
        self._device_status = Buffer.of(self._status)

    @property
    def counts(self) -> Rows:
        """One row of Counts, summed over the launches so far."""
        return self._status["counts"]

    def launch_persistent(
        self, file: str, name: str, paths: range, *arguments: Argument, **overrides: int
    ) -> None:
        """Runs a kernel with path regeneration, in at most one block for each multiprocessor."""
        next_path = Buffer.of(np.array(paths.start, np.int32))
        macros = {**self.macros, **overrides}
        blocks = min(gpu().multiprocessors, math.ceil(len(paths) / int(macros["THREADS"])))
        self._launch(file, macros, name, blocks, next_path, paths.stop, *arguments)

    def launch_instrument(self, file: str, name: str, count: int, task: Rows) -> None:
        """Runs a kernel with a thread for each of the task's `count` rays."""
        blocks = math.ceil(count / INSTRUMENT_MACROS["THREADS"])
        self._launch(file, {**self.macros, **INSTRUMENT_MACROS}, name, blocks, task)

    def _launch(
        self, file: str, macros: Macros, name: str, blocks: int, *arguments: Argument
    ) -> None:
        """Waits for the kernel. On Ctrl-C, it is told to stop through the other stream."""
        kernels, threads = module(file, macros), int(macros["THREADS"])
        self._previous_status = self._status
        try:
            kernels.launch(name, self.params, blocks, threads, self._device_status, *arguments)
            self._status = self._device_status.read(1, self._status.dtype)
        except KeyboardInterrupt:
            write(self._device_status.address, _CANCELLED, len(_CANCELLED), gpu().side_stream)
            gpu().call("cuStreamSynchronize", gpu().side_stream)
            raise
        _core.check_status(int(self._status["status"][0]))

    def discard_counts(self) -> None:
        """Discards the counts of the last launch, which is about to be repeated."""
        self._status = self._previous_status
        self._device_status = Buffer.of(self._status)
