"""From linear sRGB to what a screen shows: exposure, tone maps and the sRGB curve."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import Floats, number, real_array, unknown_name

ToneMap: TypeAlias = Literal["filmic", "reinhard"] | None

MID_GREY = 0.18
_BRIGHTEST = 1e30  # stands in for infinity; its fifth power is still finite
_DARKEST = 1e-45  # stands in for zero as a divisor

# Linear sRGB to the cone responses of Oklab (Ottosson, 2020). In their cube roots, a straight
# line towards grey keeps the perceived hue; in RGB it would turn blue to purple.
_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_FROM_CONES = np.linalg.inv(_TO_CONES)


def srgb_encode(linear: ArrayLike) -> Floats:
    """The sRGB curve: linear light to signal, both 0 to 1. Nothing is clipped."""
    x = real_array("linear", linear).astype(np.float64)
    return np.where(x <= 0.0031308, 12.92 * x, 1.055 * np.abs(x) ** (1 / 2.4) - 0.055)


def srgb_decode(signal: ArrayLike) -> Floats:
    """The inverse of `srgb_encode`."""
    x = real_array("signal", signal).astype(np.float64)
    return np.where(x <= 0.04045, x / 12.92, np.abs((x + 0.055) / 1.055) ** 2.4)


def tone_map(
    rgb: ArrayLike, tonemap: ToneMap = "filmic", *, exposure: float = 0
) -> NDArray[np.float32]:
    """Linear sRGB `(..., 3)` of any brightness, brought into 0 to 1 and still linear.

    `exposure` is in stops and comes first. `tonemap` is "filmic", "reinhard", or None to clip.
    A pixel with a NaN stays NaN.
    """
    gain = 2.0 ** number("exposure", exposure, -100, 100)
    if not isinstance(tonemap, str | None):
        raise TypeError(f"tonemap must be a name or None, not {type(tonemap).__name__}")
    if tonemap is not None and tonemap not in _TONE_MAPS:
        raise unknown_name("tonemap", tonemap, _TONE_MAPS)
    array = real_array("rgb", rgb)
    if array.shape[-1:] != (3,):
        raise ValueError(f"rgb must have shape (..., 3), not {array.shape}")
    with np.errstate(all="ignore"):
        colors: Floats = np.clip(array.astype(np.float64) * gain, -_BRIGHTEST, _BRIGHTEST)
        if tonemap is not None:
            colors = _TONE_MAPS[tonemap](colors)
        return np.clip(colors, 0, 1).astype(np.float32)


def _reinhard(rgb: Floats) -> Floats:
    """x / (1 + x) in each channel."""
    positive: Floats = np.maximum(rgb, 0)
    return positive / (1 + positive)


def _filmic(rgb: Floats) -> Floats:
    """Bring the colour into gamut, put its brightness on an S-curve, and fade peaks to white."""
    brightness = _smooth_max(rgb)
    color = np.maximum(rgb / brightness, -10)  # no real light is below this

    # Adding all the white that a spectral colour lacks would wash it out, and adding none would
    # flatten neighbouring wavelengths into one primary. Add a part, and ease in the rest.
    lack = np.square(np.minimum(color, 0)).sum(axis=-1, keepdims=True)
    white = 0.3 * lack / np.sqrt(lack + 0.01)
    color = _eased((color + white) / (1 + white), knee=0.04)

    power = (brightness / MID_GREY) ** 1.15  # the contrast
    shown = power / (power + 1 / MID_GREY - 1)  # mid-grey stays where it is
    # The top channel can exceed `brightness` a little; leave it room, more so the nearer to 1.
    color = shown * color / (1 + shown**4 * (color.max(axis=-1, keepdims=True) - 1))

    fade = np.square(brightness / (brightness + 5))
    cones = np.cbrt(_transform(_TO_CONES, color))
    return _transform(_FROM_CONES, (cones + fade * (1 - cones)) ** 3)


def _transform(matrix: Floats, colors: Floats) -> Floats:
    result: Floats = np.einsum("ij,...j->...i", matrix, colors)
    return result


def _smooth_max(rgb: Floats) -> Floats:
    """Nearly the largest channel, without the creases that `max` would draw across a rainbow."""
    positive = np.maximum(rgb, _DARKEST)
    weight = np.square(np.square(positive))
    result: Floats = (weight * positive).sum(-1, keepdims=True) / weight.sum(-1, keepdims=True)
    return result


def _eased(x: Floats, knee: float) -> Floats:
    """`x` where it is over `knee`; below, a curve of the same slope that never reaches 0."""
    return np.where(x >= knee, x, knee * knee / (2 * knee - x))


_TONE_MAPS: dict[str, Callable[[Floats], Floats]] = {"filmic": _filmic, "reinhard": _reinhard}
