"""What a water surface is the sum of. Heights are in metres above the level."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import (
    MAX_LENGTH,
    Floats,
    Value,
    finite_array,
    flag,
    length,
    lengths,
    number,
    plane_point,
    value_type,
)

GRAVITY = 9.80665  # m/s²
_TENSION = 7.29e-5  # surface tension over density at 20 °C, in m³/s²
_MAX_SLOPE = 20
_MAX_SAMPLES = 4096  # along each side of a height field

# A crest is a cusp at 1.
MAX_SQUEEZE = 0.99


def angular_frequency(k: ArrayLike, depth: float | None = None) -> Floats:
    """ω in rad/s for wavenumbers `k` in rad/m: ω² = (g k + T k³ / ρ) tanh(k depth)."""
    k = np.asarray(k, dtype=np.float64)
    shallow = 1 if depth is None else np.tanh(k * depth)
    omega: Floats = np.sqrt((GRAVITY * k + _TENSION * k**3) * shallow)
    return omega


def group_velocity(k: ArrayLike, depth: float | None = None) -> Floats:
    """dω/dk in m/s."""
    k = np.asarray(k, dtype=np.float64)
    faster, slower = (angular_frequency(k * (1 + step), depth) for step in (1e-5, -1e-5))
    speed: Floats = (faster - slower) / (2e-5 * k)
    return speed


class Tile(NamedTuple):
    """Heights that repeat every `period`, with [0, 0] at `corner` and rows along +y."""

    heights: Floats
    period: tuple[float, float]
    corner: tuple[float, float] = (0, 0)
    strain: Floats | None = None  # the downward acceleration over g, which decides foam


class Waves(Value, ABC):
    """The base of everything that can ruffle `Water`."""

    @property
    @abstractmethod
    def _reach(self) -> float:
        """About the most that it rises or falls."""


class Tiled(Waves):
    @abstractmethod
    def _tiles(self, time: float, depth: float | None) -> list[Tile]: ...


def _amplitude(amplitude: float, wavelength: float) -> dict[str, float]:
    amplitude, wavelength = number("amplitude", amplitude, 0), length("wavelength", wavelength)
    if 2 * math.pi * amplitude > _MAX_SLOPE * wavelength:
        raise ValueError(
            f"amplitude {amplitude:g} is too great for a wavelength of {wavelength:g}: "
            "both are in metres"
        )
    return {"amplitude": amplitude, "wavelength": wavelength}


@value_type
class Wave(Waves):
    """z = amplitude cos(k·x − ωt + phase), travelling toward `direction_deg` from +x.

    With `steepness`, the water also moves to and fro by that share of the amplitude, which sharpens
    the crests. At 1 it moves in circles: Gerstner's wave.
    """

    amplitude: float
    wavelength: float
    direction_deg: float
    phase_deg: float
    steepness: float

    def __init__(
        self,
        amplitude: float,
        wavelength: float,
        direction_deg: float = 0,
        phase_deg: float = 0,
        steepness: float = 0,
    ) -> None:
        self._set(
            **_amplitude(amplitude, wavelength),
            direction_deg=number("direction_deg", direction_deg),
            phase_deg=number("phase_deg", phase_deg),
            steepness=number("steepness", steepness, 0),
        )
        check_folding([self])
        if self.steepness > 1:
            raise ValueError(f"steepness must be at most 1, not {steepness}: waves would fold over")

    @property
    def _reach(self) -> float:
        return self.amplitude


class Trains(NamedTuple):
    """Waves as arrays."""

    amplitude: Floats
    sway: Floats
    k: Floats  # rad/m
    heading: Floats  # (n, 2)

    @classmethod
    def of(cls, waves: list[Wave]) -> Trains:
        rows = [(w.amplitude, w.steepness, w.wavelength, w.direction_deg % 360) for w in waves]
        amplitude, steepness, wavelength, degrees = np.reshape(rows, (-1, 4)).T
        heading = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        return cls(amplitude, amplitude * steepness, 2 * np.pi / wavelength, heading.round(15))

    def most(self, each: Floats) -> float:
        """The largest sum of `each` times the squared cosine to any one direction."""
        return float(np.linalg.eigvalsh((self.heading.T * each) @ self.heading)[-1])

    @property
    def squeeze(self) -> float:
        """The most that the surface is compressed, where all crests meet."""
        return self.most(self.sway * self.k)


def check_folding(waves: list[Wave]) -> None:
    if (squeeze := Trains.of(waves).squeeze) > MAX_SQUEEZE:
        raise ValueError(
            f"waves fold over: steepness × amplitude × 2π / wavelength comes to {squeeze:.3g} "
            f"along one direction, and must be below {MAX_SQUEEZE}"
        )


@value_type
class Ripple(Waves):
    """Rings that spread from `center`, an (x, y), and thin as the root of the distance.

    Without `radius` they come from a steady source, `amplitude` high, and die out over `width`.
    With it they are a packet, as from a drop: `width` wide, `amplitude` high at that radius at time
    0, and moving out at the group velocity. `width` defaults to 10 wavelengths, or 2 for a packet.
    """

    center: tuple[float, float]
    amplitude: float
    wavelength: float
    radius: float | None
    width: float
    phase_deg: float

    def __init__(
        self,
        center: ArrayLike,
        amplitude: float,
        wavelength: float,
        radius: float | None = None,
        width: float | None = None,
        phase_deg: float = 0,
    ) -> None:
        self._set(center=plane_point("center", center), **_amplitude(amplitude, wavelength))
        usual = self.wavelength * (10 if radius is None else 2)
        self._set(
            radius=None if radius is None else number("radius", radius, 0, MAX_LENGTH),
            width=usual
            if width is None
            else number("width", width, self.wavelength / 4, MAX_LENGTH),
            phase_deg=number("phase_deg", phase_deg),
        )

    @property
    def _reach(self) -> float:
        return self.amplitude


@value_type
class HeightField(Tiled):
    """Your own heights, joined by a cubic spline that passes through them.

    `heights[j, i]` is at the i-th place along +x and the j-th along +y, as `np.meshgrid(x, y)` lays
    them out. The outer samples lie on the edges of `size`, about `center`, and beyond them it is
    mirrored, as waves are by a wall. If `periodic` it repeats instead, and the far edges have no
    samples. It is released from rest at time 0, unless `frozen`.
    """

    heights: Floats
    size: tuple[float, float]
    center: tuple[float, float]
    periodic: bool
    frozen: bool

    def __init__(
        self,
        heights: ArrayLike,
        size: ArrayLike,
        center: ArrayLike = (0, 0),
        *,
        periodic: bool = False,
        frozen: bool = False,
    ) -> None:
        values = finite_array("heights", heights)
        if values.ndim != 2 or min(values.shape) < 2 or max(values.shape) > _MAX_SAMPLES:
            raise ValueError(
                f"heights must have from 2 to {_MAX_SAMPLES} rows and columns, "
                f"not shape {values.shape}"
            )
        self._set(
            heights=values,
            size=lengths("size", size, 2),
            center=plane_point("center", center),
            periodic=flag("periodic", periodic),
            frozen=flag("frozen", frozen),
        )
        number("the greatest of heights", np.abs(values).max(), high=MAX_LENGTH)
        for axis, side in zip((1, 0), self.size, strict=True):
            slope = np.abs(np.diff(values, axis=axis)).max() * (values.shape[axis] - 1) / side
            if slope > 10 * _MAX_SLOPE:
                raise ValueError(f"heights has a slope of {slope:.3g}: it and size are in metres")

    @property
    def _reach(self) -> float:
        return float(np.abs(self.heights).max())

    def _tiles(self, time: float, depth: float | None) -> list[Tile]:
        heights, (width, height) = self.heights, self.size
        corner = self.center[0] - width / 2, self.center[1] - height / 2
        if not self.periodic:
            heights = np.pad(heights, [(0, count - 2) for count in heights.shape], "reflect")
            width, height = 2 * width, 2 * height
        rows, columns = heights.shape
        k = (
            2
            * np.pi
            * np.hypot(
                np.fft.fftfreq(rows, height / rows)[:, None],
                np.fft.rfftfreq(columns, width / columns),
            )
        )
        modes = np.fft.rfft2(heights) * np.cos(
            angular_frequency(k, depth) * time * (not self.frozen)
        )
        heights, strain = (np.fft.irfft2(m, (rows, columns)) for m in (modes, modes * k))
        return [Tile(heights, (width, height), corner, strain)]
