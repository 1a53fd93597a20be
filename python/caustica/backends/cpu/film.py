"""A film in host memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base import runtime
from ...base.values import Floats
from ...spectra.color import XYZ_TO_RGB
from ..images import as_image, resolve


class CpuFilm:
    """Implements `protocol.Film`. The arrays are those of Film in csrc/host/render.h."""

    def __init__(self, render: _core.Render, shape: tuple[int, int, int], layers: int) -> None:
        self._render = render  # its threads estimate the variance
        self.xyz, self.channels = np.zeros((*shape[:2], layers, 3)), np.zeros(shape)
        self._variance = np.zeros((*shape[:2], 3))  # of the RGB sums
        self.begin_round(0)

    def begin_round(self, blocks: int) -> None:
        self.blocks = np.zeros((blocks, *self._variance.shape), np.float32)

    def end_round(self, block_samples: Floats) -> None:
        to_rgb, poll = np.ascontiguousarray(XYZ_TO_RGB), runtime.poll()
        self._render.add_variance(self.blocks, block_samples, to_rgb, self._variance, poll)
        self.begin_round(0)

    def image(self, samples: int, matrix: Floats, layer: int | None = None) -> NDArray[np.float32]:
        return resolve(self.xyz if layer is None else self.xyz[:, :, layer, None], matrix / samples)

    def stderr(self, samples: int) -> NDArray[np.float32]:
        return as_image(np.sqrt(self._variance) / samples)

    def spectral(self, samples: int) -> NDArray[np.float32]:
        return as_image(self.channels / samples)

    def channel_sums(self) -> Floats:
        return self.channels
