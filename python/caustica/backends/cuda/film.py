"""The GPU's counterpart of Film."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ...base.tables import struct
from ...base.values import Floats
from ...spectra.color import XYZ_TO_RGB
from .arrays import DeviceArray
from .kernels import module
from .memory import Buffer
from .render import Render


class Film:
    def __init__(self, shape: tuple[int, int], layers: int, channels: int) -> None:
        self._shape, self._layers, self._channels = shape, layers, channels
        self._pixels = math.prod(shape)
        self._xyz, self._bands, self._variance = (
            Buffer.zeros(8 * self._pixels * width) for width in (3 * layers, channels, 3)
        )
        self._shares: Buffer | None = None

    def begin_round(self, blocks: int) -> None:
        self._shares = Buffer.zeros(12 * self._pixels * blocks)

    def add(
        self,
        core: Render,
        passes: NDArray[Any],
        blocks: NDArray[Any],
        weight: float,
        report: Callable[[float], None],
    ) -> None:
        kernels = module("film")
        for new in core.samples(passes, blocks, self._pixels, self._layers, self._channels):
            sheet = struct(
                "FilmArguments",
                parts=int(new.listed),
                count=len(new.parts),
                samples=int(new.rows),
                layers=self._layers,
                xyz=int(self._xyz),
                channels=int(self._bands),
                blocks=int(self._shares or 0),
                weight=weight,
            )
            if new.parts["pass"]["sample_count"].mean() < _core.WIDE_THREADS:
                kernels.for_each("add_samples", core.job.setting, self._pixels, sheet)
            else:
                grid = self._pixels, _core.WIDE_THREADS
                kernels.launch("add_many_samples", core.job.setting, *grid, sheet)
            report(new.done)

    def end_round(self, _: Render, samples: Floats) -> None:
        assert self._shares is not None
        (height, width), tile = self._shape, _core.NOISE_TILE
        counts, to_rgb = Buffer.of(samples), Buffer.of(XYZ_TO_RGB)
        blocks = struct(
            "SampleBlocks",
            shares=int(self._shares),
            count=len(samples),
            width=width,
            height=height,
            samples=int(counts),
            to_rgb=int(to_rgb),
        )
        tiles = math.ceil(width / tile) * math.ceil(height / tile)
        module("film").launch(
            "add_variance", None, tiles, tile**2, blocks, samples.sum(), self._variance
        )
        self._shares = None

    def developed(
        self, samples: int, matrix: Floats = XYZ_TO_RGB, layer: int | None = None
    ) -> DeviceArray:
        first, count = (0, self._layers) if layer is None else (layer, 1)
        image = DeviceArray.empty((*self._shape, 3), np.float32)
        film = self._xyz, np.int64(self._pixels), self._layers, first, count
        module("film").for_each(
            "develop", None, self._pixels, *film, matrix / samples, image._buffer
        )
        return image

    def stderr(self, samples: int) -> DeviceArray:
        return self._averaged(self._variance, 3, samples, takes_root=True)

    def spectral(self, samples: int) -> DeviceArray:
        return self._averaged(self._bands, self._channels, samples, takes_root=False)

    def channel_sums(self) -> Floats:
        return self._bands.read((*self._shape, self._channels), np.float64)

    def _averaged(self, sums: Buffer, width: int, samples: int, takes_root: bool) -> DeviceArray:
        image, count = DeviceArray.empty((*self._shape, width), np.float32), self._pixels * width
        arguments = sums, np.int64(count), float(samples), takes_root, image._buffer
        module("film").for_each("average", None, count, *arguments)
        return image
