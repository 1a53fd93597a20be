"""A wind sea, summed by FFT."""

from __future__ import annotations

import math
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import Floats, finite_array, integer, number, value_type
from . import spline
from .waves import GRAVITY, Tile, Tiled, angular_frequency, group_velocity

_SIDE = 256  # samples along a tile
_SAMPLES_PER_WAVE = 5  # of a tile's shortest
_BAND = 9  # the most that one tile's longest wave exceeds its shortest by
_FULLY_GROWN = 2.2e4  # g fetch / wind², past which a sea grows no more
_RAREST_CREST = 4.5  # standard deviations: about one point in a tile
_BREAKING_BAND = 16  # waves shorter than the peak's by more than this make no foam


class _Cascade(NamedTuple):
    """The waves of one band of wavenumbers, on a tile of their own."""

    period: float
    k: NDArray[np.complex128]  # x + iy, in rad/m
    modes: NDArray[np.complex128]  # amplitudes with their phases


@value_type
class Ocean(Tiled):
    """The JONSWAP spectrum (Hasselmann et al. 1973), or with a `depth` its TMA form.

    wind: in m/s at 10 m, blowing toward `direction_deg` from +x.
    fetch: in metres, over which it has blown.
    depth: in metres; defaults to the water's.
    choppiness: how far the water moves to and fro, as a Wave's steepness.
    shortest: the least wavelength in metres; by default 0.1, or 1/32 of the peak's if less.

    Only the phases are random, so every seed has the spectrum's variance at every time.
    """

    wind: float
    fetch: float
    depth: float | None
    choppiness: float
    seed: int
    direction_deg: float
    shortest: float | None

    def __init__(
        self,
        wind: float = 5,
        fetch: float = 20_000,
        depth: float | None = None,
        choppiness: float = 0.8,
        seed: int = 0,
        direction_deg: float = 0,
        shortest: float | None = None,
    ) -> None:
        self._set(
            wind=number("wind", wind, 0.1, 100),
            fetch=number("fetch", fetch, 1),
            depth=None if depth is None else number("depth", depth, 0.01),
            choppiness=number("choppiness", choppiness, 0),
            seed=integer("seed", seed, 0, 2**64 - 1),
            direction_deg=number("direction_deg", direction_deg),
            shortest=None if shortest is None else number("shortest", shortest, 0.002),
        )
        if (self.shortest or 0) > self.peak_wavelength:
            raise ValueError(
                f"shortest must be below the peak's wavelength, {self.peak_wavelength:.3g} m"
            )
        strain = max(math.sqrt(self._moment(*band, power=2)) for band in pairwise(self._edges))
        if self.choppiness * strain * _RAREST_CREST >= 1:
            raise ValueError(
                f"choppiness {self.choppiness:g} makes these waves fold over; "
                f"it must be below {1 / (strain * _RAREST_CREST):.2f}"
            )

    def spectrum(self, omega: ArrayLike) -> Floats:
        """The variance of the height for each rad/s, in m² s, at angular frequencies `omega`."""
        omega = np.maximum(finite_array("omega", omega), self._peak / 100)
        width = np.where(omega <= self._peak, 0.07, 0.09) * self._peak
        enhancement = 3.3 ** np.exp(-0.5 * ((omega - self._peak) / width) ** 2)
        phillips = 0.076 * self._age**-0.22 * GRAVITY**2 / omega**5
        deep: Floats = phillips * np.exp(-1.25 * (self._peak / omega) ** 4) * enhancement
        if self.depth is None:
            return deep
        kh = np.minimum(_gravity_wavenumber(omega, self.depth) * self.depth, 50)
        shallow: Floats = deep * np.tanh(kh) ** 2 / (1 + 2 * kh / np.sinh(2 * kh))
        return shallow

    @property
    def significant_height(self) -> float:
        """Four standard deviations of the height, in metres."""
        return 4 * math.sqrt(sum(self._moment(*band) for band in pairwise(self._edges)))

    @property
    def peak_wavelength(self) -> float:
        return 2 * math.pi / float(_gravity_wavenumber(np.array(self._peak), self.depth))

    @property
    def _age(self) -> float:
        return min(GRAVITY * self.fetch / self.wind**2, _FULLY_GROWN)

    @property
    def _peak(self) -> float:
        return float(22 * GRAVITY / self.wind * self._age ** (-1 / 3))

    @property
    def _reach(self) -> float:
        return self.significant_height

    @cached_property
    def _edges(self) -> list[float]:
        """The wavenumbers between tiles. There is next to no energy below the first."""
        low = float(_gravity_wavenumber(np.array(0.62 * self._peak), self.depth))
        high = 2 * math.pi / (self.shortest or min(0.1, self.peak_wavelength / 32))
        edges: list[float] = np.geomspace(
            low, high, math.ceil(math.log(high / low, _BAND)) + 1
        ).tolist()
        return edges

    def _by_wavenumber(self, k: Floats) -> Floats:
        return self.spectrum(angular_frequency(k, self.depth)) * group_velocity(k, self.depth)

    def _moment(self, low: float, high: float, power: int = 0) -> float:
        k = np.geomspace(low, high, 400)
        return float(np.trapezoid(self._by_wavenumber(k) * k**power, k))

    @cached_property
    def _cascades(self) -> list[_Cascade]:
        rng = np.random.default_rng(self.seed)
        cascades = []
        for low, high in pairwise(self._edges):
            period = 2 * math.pi / high * _SIDE / _SAMPLES_PER_WAVE
            along = 2 * np.pi * np.fft.fftfreq(_SIDE, period / _SIDE)
            k = along + 1j * along[:, None]
            off_wind = np.angle(k * np.exp(-1j * (math.radians(self.direction_deg % 360) + 1e-9)))
            used = (np.abs(k) >= low) & (np.abs(k) < high) & (np.abs(off_wind) < np.pi / 2)
            size = np.abs(k[used])
            variance = self._by_wavenumber(size) / size * self._spread(size, off_wind[used])
            variance *= self._moment(low, high) / variance.sum()
            modes = np.zeros_like(k)
            modes[used] = np.sqrt(2 * variance) * np.exp(2j * np.pi * rng.random(len(size)))
            cascades.append(_Cascade(period, k, modes))
        return cascades

    def _spread(self, k: Floats, angle: Floats) -> Floats:
        """Hasselmann et al.'s (1980) cos²ˢ(θ/2), with the upwind half folded onto the downwind."""
        ratio = angular_frequency(k, self.depth) / self._peak
        s = np.where(ratio < 1, 6.97 * ratio**4.06, 9.77 * ratio**-2.33)
        knots = np.linspace(0, 10, 101)
        scale = np.interp(s, knots, [math.gamma(x + 1) / math.gamma(x + 0.5) for x in knots])
        spread: Floats = scale * (
            np.cos(angle / 2) ** (2 * s) + np.abs(np.sin(angle / 2)) ** (2 * s)
        )
        return spread

    def _tiles(self, time: float, depth: float | None) -> list[Tile]:
        return [self._tile(cascade, time) for cascade in self._cascades]

    def _tile(self, cascade: _Cascade, time: float) -> Tile:
        size = np.abs(cascade.k)
        modes = cascade.modes * np.exp(-1j * angular_frequency(size, self.depth) * time)

        def field(factor: Any) -> Floats:
            return np.fft.ifft2(modes * factor, norm="forward").real

        breaking = size * (size < _BREAKING_BAND * 2 * np.pi / self.peak_wavelength)
        heights, strain = field(1), field(breaking) if (breaking * modes).any() else None
        if self.choppiness:
            heading = (
                cascade.k / np.where(size > 0, size, 1) * (self.choppiness * _SIDE / cascade.period)
            )
            x, y = _places_at_rest(field(1j * heading.real), field(1j * heading.imag))
            heights = spline.cubic(spline.coefficients(heights), x, y)
        return Tile(heights - heights.mean(), (cascade.period, cascade.period), strain=strain)


def _places_at_rest(dx: Floats, dy: Floats) -> tuple[Floats, Floats]:
    """Where the water now at each sample came from, given how far each has moved, in samples."""
    moved = spline.coefficients(dx), spline.coefficients(dy)
    rows, columns = np.indices(dx.shape)
    for _ in range(3):
        dx, dy = (spline.cubic(part, columns - dx, rows - dy) for part in moved)
    return columns - dx, rows - dy


def _gravity_wavenumber(omega: Floats, depth: float | None) -> Floats:
    """Solves ω² = g k tanh(k depth), by Newton's method."""
    deep = omega**2 / GRAVITY
    if depth is None:
        return deep
    y = deep * depth
    x = y / np.sqrt(np.tanh(y))
    for _ in range(4):
        x = x - (x * np.tanh(x) - y) / (np.tanh(x) + x * (1 - np.tanh(x) ** 2))
    k: Floats = x / depth
    return k
