"""Approximation of any waves by ones that are periodic in space and time (Tessendorf 2001)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats
from caustica.geometry import spline
from caustica.geometry.ocean import Ocean, rest_positions
from caustica.geometry.waves import HeightField, Ripple, Wave, Waves, angular_frequency
from caustica.scene.water import Water

_RIPPLE_WAVES = 12  # plane waves that replace a circular ripple
_SAMPLES_PER_WAVE = 3  # per wavelength; shorter waves would alias, and are dropped
_MIN_AMPLITUDE = 1e-15  # metres; smaller modes are the rounding error of an FFT


class Sinusoids(NamedTuple):
    """A surface that is the real part of Σ amplitude × exp(i (k·x − ω t)).

    Attributes
    ----------
    k : ndarray
        Wave vectors as kx + i ky, in rad/m.
    amplitude : ndarray
        Complex, in metres.
    steepness : ndarray
        As for `Wave`.
    is_moving : ndarray
        1, or 0 for a frozen mode.
    """

    k: NDArray[np.complex128]
    amplitude: NDArray[np.complex128]
    steepness: Floats
    is_moving: Floats

    @classmethod
    def of(cls, water: Water) -> Sinusoids:
        parts = [np.broadcast_arrays(*part) for waves in water.waves for part in _modes(waves)]
        k, amplitude, steepness, is_moving = (
            np.concatenate([np.zeros(0), *(part[i].ravel() for part in parts)]) for i in range(4)
        )
        used = (k != 0) & (abs(amplitude) > _MIN_AMPLITUDE)
        return cls(k[used], amplitude[used], steepness[used], is_moving[used])

    @property
    def wavelength(self) -> float:
        """The wavelength that dominates the caustics, in metres; 1 for calm water.

        Modes are weighted by a² k³, between slope (k²) and curvature (k⁴).
        """
        weights = abs(self.amplitude) ** 2 * abs(self.k) ** 3
        if not weights.any():
            return 1
        return float(2 * np.pi / np.exp(np.average(np.log(abs(self.k)), weights=weights)))

    def looped(
        self, tile: float, period: float, count: int, size: int, depth: float | None
    ) -> Iterator[HeightField]:
        """Height fields of `size` × `size` samples, at `count` times through the period.

        Each wave vector snaps to the nearest harmonic of the tile, and each frequency to the
        nearest nonzero harmonic of the period.
        """
        steps = np.round(self.k * tile / (2 * np.pi))
        fits = (steps != 0) & (abs(steps) <= size / _SAMPLES_PER_WAVE)
        bins = steps.imag[fits].astype(int), steps.real[fits].astype(int)
        moving, choppy, frozen = grids = np.zeros((3, size, size), complex)
        for grid, weight in zip(
            grids, (self.is_moving, self.steepness, 1 - self.is_moving), strict=True
        ):
            np.add.at(grid, bins, (self.amplitude * weight)[fits])
        wavenumbers = 2 * np.pi * np.fft.fftfreq(size, tile / size)
        k = wavenumbers + 1j * wavenumbers[:, None]
        cycles = np.maximum(np.round(angular_frequency(abs(k), depth) * period / (2 * np.pi)), 1)
        direction = np.exp(1j * np.angle(k)) * size / tile
        for frame in range(count):
            phase = np.exp(-2j * np.pi * cycles * frame / count)
            heights = _synthesised(moving * phase + frozen)
            if choppy.any():
                displacements = (
                    _synthesised(1j * choppy * phase * component)
                    for component in (direction.real, direction.imag)
                )
                heights = spline.evaluate(
                    spline.coefficients(heights), *rest_positions(*displacements)
                )
            yield HeightField(heights, tile, (tile / 2, tile / 2), periodic=True, frozen=True)


def _synthesised(modes: NDArray[np.complex128]) -> Floats:
    return np.fft.ifft2(modes, norm="forward").real


def _modes(
    waves: Waves,
) -> Iterator[tuple[complex | np.ndarray, complex | np.ndarray, float, float]]:
    match waves:
        case Wave():
            direction, phase = np.exp(1j * np.radians([waves.direction_deg, waves.phase_deg]))
            k = 2 * np.pi / waves.wavelength * direction
            yield k, waves.amplitude * phase, waves.steepness, 1
        case Ocean():
            for cascade in waves._cascades:
                yield cascade.k, cascade.modes, waves.choppiness, 1
        case Ripple():  # cannot tile: use plane waves in random directions, at half its amplitude
            headings, phases = np.exp(
                2j * np.pi * np.random.default_rng(0).random((2, _RIPPLE_WAVES))
            )
            amplitude = waves.amplitude / (2 * np.sqrt(_RIPPLE_WAVES))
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
