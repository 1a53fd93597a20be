"""Any waves, made to repeat in space and time (as by Tessendorf 2001)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry import spline
from caustica.geometry.ocean import Ocean, _places_at_rest
from caustica.geometry.waves import HeightField, Ripple, Wave, Waves, angular_frequency
from caustica.scene.water import Water

_RING = 12  # trains that stand for a ripple
_SAMPLES_PER_WAVE = 3  # of the shortest that is kept


class Sinusoids(NamedTuple):
    """The surface is the real part of the sum of amplitude × exp(i (k·x − ω t)).

    k: x + iy, in rad/m. sway: as a Wave's steepness. moves: 0 if it is frozen.
    """

    k: NDArray[np.complex128]
    amplitude: NDArray[np.complex128]
    sway: Floats
    moves: Floats

    @classmethod
    def of(cls, water: Water) -> Sinusoids:
        parts = [np.broadcast_arrays(*part) for waves in water.waves for part in _parts(waves)]
        k, amplitude, sway, moves = (
            np.concatenate([np.zeros(0), *(part[i].ravel() for part in parts)]) for i in range(4)
        )
        used = (k != 0) & (abs(amplitude) > 1e-15)
        return cls(k[used], amplitude[used], sway[used], moves[used])

    @property
    def wavelength(self) -> float:
        """Of those that shape the caustics, weighted between slope and curvature; 1 if calm."""
        weights = abs(self.amplitude) ** 2 * abs(self.k) ** 3
        if not weights.any():
            return 1
        return float(2 * np.pi / np.exp(np.average(np.log(abs(self.k)), weights=weights)))

    def looped(
        self, tile: float, period: float, count: int, size: int, depth: float | None
    ) -> Iterator[HeightField]:
        """At `count` times through the period. Each wave vector moves to the nearest that fits the
        tile, and each frequency to the nearest that fits the period, other than none."""
        steps = np.round(self.k * tile / (2 * np.pi))
        fits = (steps != 0) & (abs(steps) <= size / _SAMPLES_PER_WAVE)
        bins = steps.imag[fits].astype(int), steps.real[fits].astype(int)
        moving, swaying, frozen = grids = np.zeros((3, size, size), complex)
        for grid, share in zip(grids, (self.moves, self.sway, 1 - self.moves), strict=True):
            np.add.at(grid, bins, (self.amplitude * share)[fits])
        along = 2 * np.pi * np.fft.fftfreq(size, tile / size)
        k = along + 1j * along[:, None]
        turns = np.maximum(np.round(angular_frequency(abs(k), depth) * period / (2 * np.pi)), 1)
        heading = np.exp(1j * np.angle(k)) * size / tile
        for frame in range(count):
            phase = np.exp(-2j * np.pi * turns * frame / count)
            heights = _summed(moving * phase + frozen)
            if swaying.any():
                moved = (
                    _summed(1j * swaying * phase * way) for way in (heading.real, heading.imag)
                )
                heights = spline.cubic(spline.coefficients(heights), *_places_at_rest(*moved))
            yield HeightField(heights, tile, (tile / 2, tile / 2), periodic=True, frozen=True)


def _summed(modes: NDArray[np.complex128]) -> Floats:
    return np.fft.ifft2(modes, norm="forward").real


def _parts(
    waves: Waves,
) -> Iterator[tuple[complex | np.ndarray, complex | np.ndarray, float, float]]:
    match waves:
        case Wave():
            heading, phase = np.exp(1j * np.radians([waves.direction_deg, waves.phase_deg]))
            k = 2 * np.pi / waves.wavelength * heading
            yield k, waves.amplitude * phase, waves.steepness, 1
        case Ocean():
            for cascade in waves._cascades:
                yield cascade.k, cascade.modes, waves.choppiness, 1
        case Ripple():  # rings cannot tile: trains of their length, half as high, go all ways
            headings, phases = np.exp(2j * np.pi * np.random.default_rng(0).random((2, _RING)))
            amplitude = waves.amplitude / (2 * np.sqrt(_RING))
            yield 2 * np.pi / waves.wavelength * headings, amplitude * phases, 0, 1
        case HeightField():
            heights, (width, height), corner, _ = waves._tiles(0, None)[0]
            rows, columns = heights.shape
            x = 2 * np.pi * np.fft.fftfreq(columns, width / columns)
            y = 2 * np.pi * np.fft.fftfreq(rows, height / rows)[:, None]
            shift = np.exp(-1j * (x * corner[0] + y * corner[1]))
            yield (
                x + 1j * y,
                np.fft.fft2(heights, norm="forward") * shift,
                0,
                float(not waves.frozen),
            )
