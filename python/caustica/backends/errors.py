"""What both devices' films, and frames, know of an image's error besides its standard errors.

The *parts* of an error are named arrays. Those of frames that are merged add as their pixels do.

"replicates", (rows, columns, 8, 3)
    The sum of each contrast (backends/contrasts.py) over each tile of pixels. The first seven are
    draws of the noise, whose squares sum to its variance. The last measures the kernel's bias.
"replicate_noise", (rows, columns, 3)
    The root of the variance that a tile's sum would have if its pixels were independent.
"bias", "bias_noise", (height, width)
    The contrast that measures the kernel's bias, for R + G + B, and its standard deviation.

An image whose pixels are independent and unbiased has none.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base import runtime
from .contrasts import AREA_CONTRAST
from .images import as_image
from .planning import MAX_BLOCKS
from .protocol import Rows

ErrorParts: TypeAlias = Mapping[str, NDArray[Any]]

# The squared bias, over the square of its contrast. The blur of a feature sharper than the kernel
# grows more slowly than the kernel's area, so the contrast shows less of it.
_SHARPNESS_ALLOWANCE = 1.5
BIAS_FACTOR = _SHARPNESS_ALLOWANCE / AREA_CONTRAST**2

_MAX_TILES = 1024  # which bounds a frame's replicates at 110 kB, whatever its size


def tile_size(shape: tuple[int, ...]) -> int:
    """The side of a tile of an image of that height and width, in pixels. Files depend on it."""
    size = math.ceil(math.sqrt(shape[0] * shape[1] / _MAX_TILES))
    while math.ceil(shape[0] / size) * math.ceil(shape[1] / size) > _MAX_TILES:
        size += 1
    return size


def empty_tiles(shape: tuple[int, ...]) -> Rows:
    """Rows of TileSums, as csrc/integrators/contrasts.h has them."""
    size = tile_size(shape)
    tiles = math.ceil(shape[0] / size), math.ceil(shape[1] / size)
    return np.zeros((*tiles, MAX_BLOCKS), _core.dtypes["TileSums"])


def tile_parts(tiles: Rows, samples: int) -> dict[str, NDArray[np.float32]]:
    """From rows of TileSums over that many samples."""
    return {
        "replicates": as_image(tiles["sum"] / samples),
        "replicate_noise": as_image(np.sqrt(tiles["squares"][:, :, :-1].sum(axis=2)) / samples),
    }


def with_kernel_bias(
    stderr: NDArray[np.float32],
    rgb: NDArray[np.float32],
    parts: ErrorParts,
    threads: int,
    sign: int = 1,
) -> NDArray[np.float32]:
    """The errors with the bias that `parts` show added in quadrature, or with -1 taken out."""
    if "bias" not in parts:
        return stderr
    result = np.array(stderr, order="C")
    rgb, contrast, noise = map(np.ascontiguousarray, (rgb, parts["bias"], parts["bias_noise"]))
    factor = sign * BIAS_FACTOR
    _core.add_kernel_bias(
        rgb.shape[:2], rgb, contrast, noise, factor, result, threads, runtime.poll()
    )
    return result


def merged_parts(a: float, first: ErrorParts, b: float, second: ErrorParts) -> ErrorParts:
    """Those of `a` times one image plus `b` times another, which is independent of it."""
    if not (a and b):
        return {name: part.copy() for name, part in (first if a else second).items()}
    return {
        name: as_image(
            (np.hypot if name.endswith("_noise") else np.add)(
                a * first.get(name, 0), b * second.get(name, 0)
            )
        )
        for name in {**first, **second}
    }
