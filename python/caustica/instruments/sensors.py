"""A rectangular irradiance sensor, and the result of a measurement with it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..base.values import Floats, Value, Vector, integer, lengths, value_type, vector
from ..geometry.shapes import orientation_fields
from ..imaging.files import Image
from ..imaging.preview import preview_layer
from ..scene.camera import MAX_SIDE
from ..spectra.bands import Bands


@value_type
class Sensor(Value):
    """A rectangular grid of cells that measures all the light reaching its front.

    It does not block or scatter light. It may lie exactly on a surface, and is then on the side
    that it faces. Seen from the front, row 0 is on top: facing +z, columns run along +x and rows
    along -y.

    Parameters
    ----------
    center : array_like (3,)
        In m.
    size : float or array_like (2,)
        The width and the height, in m. One number gives a square.
    normal : array_like (3,), default (0, 0, 1)
        The direction that its front faces.
    up : array_like (3,), optional
        Toward row 0, as for a `Rectangle`. By default +z, or +y if the normal is along z.
    width, height : int, default 64
        The numbers of columns and rows.
    """

    center: Vector
    size: tuple[float, float]
    normal: Vector
    up: Vector | None
    width: int
    height: int

    def __init__(
        self,
        center: ArrayLike,
        size: ArrayLike,
        normal: ArrayLike = (0, 0, 1),
        up: ArrayLike | None = None,
        width: int = 64,
        height: int = 64,
    ) -> None:
        self._set(
            center=vector("center", center),
            size=lengths("size", size, 2),
            **orientation_fields(normal, up),
            width=integer("width", width, 1, MAX_SIDE),
            height=integer("height", height, 1, MAX_SIDE),
        )

    @property
    def x(self) -> Floats:
        """(width,): the centre of each column, in m to the right of the sensor's centre."""
        return ((np.arange(self.width) + 0.5) / self.width - 0.5) * self.size[0]

    @property
    def y(self) -> Floats:
        """(height,): the centre of each row, in m above the sensor's centre."""
        return (0.5 - (np.arange(self.height) + 0.5) / self.height) * self.size[1]


@dataclass(frozen=True, eq=False, repr=False)
class Irradiance:
    """A measurement from `irradiance`. As an array, it is `total`.

    Attributes
    ----------
    sensor : Sensor
    total, stderr : float64 (height, width)
        The irradiance over all wavelengths and its standard error, in W/m².
    rgb, xyz : float32 (height, width, 3)
        Its colour in linear sRGB and CIE XYZ, scaled so that white light has R = G = B = `total`.
    power, power_stderr : float
        The power on the whole sensor and its standard error, in W.
    spectral : float64 (height, width, bands)
        The irradiance in each band, in W/m².
    bands : Bands
        The `names` and `edges` of those bands.
    stats : dict
        "photons", "rays", "unfinished_rays", "lost_rays" and "seconds".
    """

    sensor: Sensor
    total: Floats
    stderr: Floats
    rgb: Image
    xyz: Image
    power: float
    power_stderr: float
    spectral: Floats
    bands: Bands
    stats: dict[str, Any]

    @property
    def spectrum(self) -> Floats:
        """(bands,): the power on the whole sensor in each band, in W."""
        watts: Floats = self.spectral.mean(axis=(0, 1)) * math.prod(self.sensor.size)
        return watts

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.total, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        cells = f"{self.sensor.width} x {self.sensor.height}"
        return f"<Irradiance {cells}, {self.power:.5g} ± {self.power_stderr:.2g} W>"

    def _repr_png_(self) -> bytes:
        return preview_layer("rgb", self.rgb / (self.rgb.max() or 1), 0, None)._repr_png_()
