"""Pictures of a frame's layers, for notebooks."""

from __future__ import annotations

import base64
import html
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..base.values import Floats
from .files import PathLike, write_image
from .tone_mapping import MID_GREY, ToneMap, srgb_decode, srgb_encode, tone_map

_MIN_SHOWN = 256  # pixels on the longer side
_NAN_COLOR = (1, 0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class Picture:
    """8-bit sRGB pixels, (height, width, 3), that show themselves in Jupyter."""

    pixels: NDArray[np.uint8]

    def save(self, path: PathLike) -> Path:
        """Write the picture at its own size."""
        return write_image(path, self.pixels)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Picture {self.pixels.shape[1]} x {self.pixels.shape[0]}>"

    def _repr_png_(self) -> bytes:
        zoom = -(-_MIN_SHOWN // max(self.pixels.shape[:2]))
        return encoded(self.pixels.repeat(zoom, axis=0).repeat(zoom, axis=1), "png")


def encoded(pixels: NDArray[np.uint8], extension: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:  # OpenImageIO's Python API needs a file
        return write_image(Path(folder, f"picture.{extension}"), pixels).read_bytes()


def img_tag(shown: Picture, description: str) -> str:
    data = base64.b64encode(encoded(shown.pixels, "png")).decode()
    return f'<img src="data:image/png;base64,{data}" alt="{html.escape(description)}">'


def level_of(light: NDArray[Any]) -> float:
    """The mean magnitude, with the top 1% of non-zero values capped, so that no lamp sways it."""
    sizes = np.abs(light[np.isfinite(light)], dtype=np.float64)
    if not sizes.any():
        return 0
    return float(np.minimum(sizes, np.percentile(sizes[sizes > 0], 99)).mean())


def auto_exposure(light: NDArray[Any]) -> int:
    """Whole stops that bring what is lit to mid-grey; but 0, as for a Frame, if that is near."""
    level = level_of(light[light != 0])
    stops = round(math.log2(MID_GREY) - math.log2(level)) if level else 0
    return 0 if abs(stops) <= 2 else min(max(stops, -100), 100)


def heat_map(values: Floats) -> Floats:
    """The sRGB signal for (..., 1) values: black at 0, through red and yellow, to white at 1."""
    return np.clip(3 * values - np.arange(3), 0, 1)


def is_light(name: str, layer: NDArray[Any]) -> bool:
    """Whether `picture` tone-maps this layer."""
    return (
        layer.shape[2:] == (3,)
        and not name.endswith(("normal", "position"))
        and name not in ("albedo", "spectral")
    )


def picture(
    name: str,
    layer: NDArray[Any],
    exposure: float,
    tonemap: ToneMap,
    like: NDArray[Any] | None = None,
) -> Picture:
    """Light is tone-mapped; other layers are coloured by what they hold. NaN is magenta.

    Colours are spread over the range of `like`, if it is given, so that pictures can share a scale.
    """
    with np.errstate(all="ignore"):
        values = np.atleast_3d(layer).astype(np.float64)
        if is_light(name, values):
            linear = tone_map(values, tonemap, exposure=exposure)
        else:
            like = values if like is None else np.atleast_3d(like).astype(np.float64)
            signal = _false_color(name, values, like, layer.dtype.kind in "iu")
            plain = None if tonemap in ("filmic", "reinhard") else tonemap  # a typo still raises
            linear = tone_map(srgb_decode(signal), plain, exposure=exposure)
    linear[np.isnan(values).any(axis=2)] = _NAN_COLOR
    return Picture(np.rint(srgb_encode(linear) * 255).astype(np.uint8))


def _false_color(name: str, values: Floats, like: Floats, whole: bool) -> Floats:
    """The sRGB signal for a layer of data."""
    channels = values.shape[2]
    if channels == 1 and whole and name.endswith("id"):
        # Golden-ratio steps round the hue circle keep neighbouring ids apart.
        hue = values * (5**0.5 - 1) / 2 - np.arange(3) / 3
        return np.where(values < 0, 0, 0.6 + 0.35 * np.cos(2 * np.pi * hue))
    if name in ("steps", "portal_depth"):
        return heat_map(values / (np.percentile(like, 99.5) or like.max() or 1))
    if channels == 1 and name.endswith("depth"):  # near is white, far is dark, a miss is black
        nearness = 1 - 0.85 * _stretched(values, like)
        return np.where(np.isfinite(values), nearness, 0).repeat(3, axis=2)
    if name == "foam":
        return values.repeat(3, axis=2)
    if name == "flow":  # the hue is its direction, and white is none
        flow, usual = (np.nan_to_num(x, posinf=0) @ np.array([1, 1j]) for x in (values, like))
        size = np.abs(flow)[..., None] / (np.percentile(np.abs(usual), 99) or 1)
        hue = np.cos(np.angle(flow)[..., None] - 2 * np.pi * np.arange(3) / 3)
        return np.where(np.isinf(values[..., :1]), 0, 1 - np.minimum(size, 1) * (1 - hue) / 2)
    if name == "spectral":
        return _stretched(*(x.sum(axis=2, keepdims=True) for x in (values, like))).repeat(3, axis=2)
    if channels != 3:
        return _stretched(values, like)[..., np.minimum(np.arange(3), channels - 1)]
    if name.endswith("normal"):
        return np.where(values.any(axis=2, keepdims=True), 0.5 + 0.5 * values, 0)
    return _stretched(values, like) if name.endswith("position") else srgb_encode(values)


def _stretched(values: Floats, like: Floats) -> Floats:
    """Each channel spread over 0 to 1, less its outer percentiles, such as a distant horizon."""
    result = np.zeros_like(values)
    for i in range(values.shape[2]):
        known, finite = like[..., i][np.isfinite(like[..., i])], np.isfinite(values[..., i])
        if known.size:
            low, high = np.percentile(known, [1, 99])
            if low == high:
                low, high = known.min(), known.max()
            result[finite, i] = np.clip((values[finite, i] - low) / (high - low or 1), 0, 1)
    return result
