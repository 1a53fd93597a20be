"""A film in the GPU's memory. Its kernels are in csrc/backends/cuda/film.cu."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ... import _core
from ...base.tables import struct
from ...base.values import Floats
from ...spectra.color import XYZ_TO_RGB
from .arrays import DeviceArray
from .camera_paths import SampleBuffer
from .kernels import module
from .memory import Buffer


class CudaFilm:
    """Implements `protocol.Film`, with the same arrays as the CPU's film."""

    def __init__(self, shape: tuple[int, int, int], layers: int) -> None:
        self._shape, self._channels, self.layers = shape[:2], shape[2], layers
        self._pixels = math.prod(self._shape)
        self._xyz, self._channel_sums, self._variance = (
            Buffer.zeros(np.float64, self._pixels * n) for n in (3 * layers, self._channels, 3)
        )
        self._blocks: Buffer | None = None

    def begin_round(self, blocks: int) -> None:
        self._blocks = Buffer.zeros(np.float32, blocks * self._pixels * 3)

    def add(self, samples: SampleBuffer, params: bytes, weight: float) -> None:
        """Adds each range's samples of a pixel: by one thread, or by a block if there are many."""
        kernels, address = module("film"), samples.device_ranges.address
        have_many = samples.ranges["pass"]["sample_count"] >= _core.WIDE_THREADS
        largest, sums = (b.address for b in samples.splats) if samples.splats else (0, 0)
        for has_many, run in itertools.groupby(have_many.tolist()):
            count = len(list(run))
            arguments = struct(
                "FilmArguments",
                ranges=address,
                range_count=count,
                samples=samples.values.address,
                splats=(largest, sums),
                layers=self.layers,
                xyz=self._xyz.address,
                channels=self._channel_sums.address,
                blocks=0 if self._blocks is None else self._blocks.address,
                weight=weight,
            )
            if has_many:
                grid = self._pixels, _core.WIDE_THREADS
                kernels.launch("add_many_samples", params, *grid, arguments)
            else:
                kernels.for_each("add_samples", params, self._pixels, arguments)
            address += count * samples.ranges.itemsize
            if samples.splats:
                rows = count * self._pixels
                largest += rows * np.uint32().itemsize
                sums += rows * (3 * self.layers + self._channels) * np.int64().itemsize

    def end_round(self, block_samples: Floats) -> None:
        assert self._blocks is not None
        (height, width), tile = self._shape, _core.VARIANCE_TILE
        counts, to_rgb = Buffer.of(block_samples), Buffer.of(XYZ_TO_RGB)
        blocks = struct(
            "SampleBlocks",
            shares=self._blocks.address,
            count=len(block_samples),
            width=width,
            height=height,
            samples=counts.address,
            to_rgb=to_rgb.address,
        )
        tiles = math.ceil(width / tile) * math.ceil(height / tile)
        arguments = blocks, block_samples.sum(), self._variance
        module("film").launch("add_variance", None, tiles, tile**2, *arguments)
        self._blocks = None

    def image(self, samples: int, matrix: Floats, layer: int | None = None) -> DeviceArray:
        first, count = (0, self.layers) if layer is None else (layer, 1)
        image = DeviceArray.empty((*self._shape, 3), np.float32)
        sums = self._xyz, np.int64(self._pixels), self.layers, first, count
        arguments = *sums, matrix / samples, image._buffer
        module("film").for_each("resolve", None, self._pixels, *arguments)
        return image

    def stderr(self, samples: int) -> DeviceArray:
        return self._mean(self._variance, 3, samples, takes_root=True)

    def spectral(self, samples: int) -> DeviceArray:
        return self._mean(self._channel_sums, self._channels, samples, takes_root=False)

    def channel_sums(self) -> Floats:
        return self._channel_sums.read((*self._shape, self._channels), np.float64)

    def _mean(self, sums: Buffer, channels: int, samples: int, takes_root: bool) -> DeviceArray:
        """The sums, or their square roots, over `samples`."""
        image = DeviceArray.empty((*self._shape, channels), np.float32)
        count = self._pixels * channels
        arguments = sums, np.int64(count), float(samples), takes_root, image._buffer
        module("film").for_each("average", None, count, *arguments)
        return image
