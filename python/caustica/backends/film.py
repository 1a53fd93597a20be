"""The sums of a render's samples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import runtime
from ..base.values import Floats
from ..spectra.color import XYZ_TO_RGB

_FLOAT32_MAX = float(np.finfo(np.float32).max)

Image = NDArray[np.float32]


def as_image(values: NDArray[np.floating]) -> Image:
    return np.asarray(np.clip(values, -_FLOAT32_MAX, _FLOAT32_MAX), np.float32)


def developed(film: Floats, samples: int = 1, matrix: Floats = XYZ_TO_RGB) -> Image:
    """The mean sample of a film (..., layers, 3) of XYZ, in the space that `matrix` leads to."""
    image: Image = _core.develop(film, matrix / samples)
    return image


class Film:
    """XYZ in 1 or 3 layers, any other channels, and the variance of the RGB sums."""

    def __init__(self, shape: tuple[int, int], layers: int, channels: int) -> None:
        self._xyz, self._channels = np.zeros((*shape, layers, 3)), np.zeros((*shape, channels))
        self._variance = np.zeros((*shape, 3))
        self.begin_round(0)

    def begin_round(self, blocks: int) -> None:
        """A round's noise is judged from each block's share of its mean."""
        self._shares = np.zeros((blocks, *self._variance.shape), np.float32)

    def add(
        self,
        core: _core.Render,
        passes: NDArray[Any],
        blocks: NDArray[Any],
        weight: float,
        report: Callable[[float], None],
    ) -> None:
        """Each pass is of a block, or of NONE. `weight` is one over the round's samples."""
        shares = [self._shares[block : block + 1] for block in blocks.tolist()]
        if not passes["photons"].any() and np.array_equal(blocks, np.arange(len(self._shares))):
            count = passes[
                "sample_count"
            ].sum()  # in one sweep, while each pixel's faces are cached
            passes, shares = passes[:1].copy(), [self._shares]
            passes["sample_count"] = count
        for i, own in enumerate(shares):

            def report_pass(done: float, i: int = i) -> None:
                report((i + done) / len(passes))

            poll = runtime.poll(report_pass)
            core.run(passes[i : i + 1], self._xyz, self._channels, own, weight, poll)
            report_pass(1)

    def end_round(self, core: _core.Render, samples: Floats) -> None:
        """With the samples in each block."""
        to_rgb = np.ascontiguousarray(XYZ_TO_RGB)
        core.add_variance(self._shares, samples, to_rgb, self._variance, runtime.poll())
        self.begin_round(0)

    def developed(
        self, samples: int, matrix: Floats = XYZ_TO_RGB, layer: int | None = None
    ) -> Image:
        return developed(
            self._xyz if layer is None else self._xyz[:, :, layer, None], samples, matrix
        )

    def stderr(self, samples: int) -> Image:
        return as_image(np.sqrt(self._variance) / samples)

    def spectral(self, samples: int) -> Image:
        return as_image(self._channels / samples)

    def channel_sums(self) -> Floats:
        return self._channels
