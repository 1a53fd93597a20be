"""`irradiance`: the light that reaches a rectangle, in W/m²."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..backends.film import as_image, developed
from ..backends.launch import Device, checked_device, checked_seed
from ..base import runtime
from ..base.progress import Progress
from ..base.values import (
    Floats,
    Value,
    Vector,
    instance,
    integer,
    lengths,
    number,
    value_type,
    vector,
)
from ..compile.detector import Detector
from ..geometry.shapes import facing
from ..imaging.files import Image
from ..imaging.preview import picture
from ..scene.camera import MAX_SIDE
from ..scene.scene import Scene
from ..spectra.bands import Bands, BandsLike
from .sensor_estimator import Meter

_BATCHES = 16  # independent of each other, for the error bars
_MAX_PHOTONS = 10**10


@value_type
class Sensor(Value):
    """A rectangle of `width` by `height` cells that counts all light reaching its front.

    It disturbs nothing, and may lie exactly on a surface. `size` and `up` are as for a Rectangle.
    Seen from the front, row 0 is on top: facing +z, columns run along +x and rows along -y.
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
            **facing(normal, up),
            width=integer("width", width, 1, MAX_SIDE),
            height=integer("height", height, 1, MAX_SIDE),
        )

    @property
    def x(self) -> Floats:
        """Each column's middle, in metres to the right of the centre."""
        return ((np.arange(self.width) + 0.5) / self.width - 0.5) * self.size[0]

    @property
    def y(self) -> Floats:
        """Each row's middle, in metres above the centre."""
        return (0.5 - (np.arange(self.height) + 0.5) / self.height) * self.size[1]


@dataclass(frozen=True, eq=False, repr=False)
class Irradiance:
    """What a sensor measured.

    total, stderr: (height, width) in W/m², over all wavelengths; and its standard error.
    rgb, xyz: (height, width, 3), on the scale where white light's equal its `total`.
    power, power_stderr: on the whole sensor, in W.
    spectral: (height, width, bands), the W/m² in each band.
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
        """The watts in each band, on the whole sensor."""
        watts: Floats = self.spectral.mean(axis=(0, 1)) * math.prod(self.sensor.size)
        return watts

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.total, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        cells = f"{self.sensor.width} x {self.sensor.height}"
        return f"<Irradiance {cells}, {self.power:.5g} ± {self.power_stderr:.2g} W>"

    def _repr_png_(self) -> bytes:
        return picture("rgb", self.rgb / (self.rgb.max() or 1), 0, None)._repr_png_()


def irradiance(
    scene: Scene,
    sensor: Sensor,
    *,
    photons: int = 1_000_000,
    seed: int = 0,
    bands: BandsLike | None = None,
    time: float = 0,
    threads: int | None = None,
    device: Device = "cpu",
    progress: bool | str | None = None,
) -> Irradiance:
    """All light on `sensor`, by whatever path and at whatever wavelength.

    Photons are aimed where they prove to reach it, and take constant memory. `bands` and the rest
    are as for `render`.
    """
    start = perf_counter()
    instance("scene", scene, Scene), instance("sensor", sensor, Sensor)
    count = -(-integer("photons", photons, 1, _MAX_PHOTONS) // _BATCHES)
    detector = Detector(Bands.of(bands), radiometer=True)
    time, seed, threads = number("time", time), checked_seed(seed), runtime.thread_count(threads)
    cells = sensor.width * sensor.height
    runtime.check_memory(
        f"a sensor of {cells:,} cells", cells * (len(detector.bands.names) + 8) * 40
    )
    meter = Meter(scene, sensor, detector, time, seed, threads, checked_device(device))

    mean, squares, powers = np.zeros(meter.shape), np.zeros(meter.shape[:2]), []
    with closing(Progress(progress)) as bar:
        for done in range(_BATCHES):

            def report(share: float, done: int = done) -> None:
                bar.update((done + share) / _BATCHES)

            batch = meter.batch(done, count, report)
            powers.append(batch[..., 0].mean() * math.prod(sensor.size))
            batch -= mean
            mean += batch / (done + 1)
            squares += batch[..., 0] ** 2 * (done / (done + 1))
    return Irradiance(
        sensor,
        total=mean[..., 0].copy(),
        stderr=np.sqrt(squares / (_BATCHES * (_BATCHES - 1))),
        rgb=developed(mean[..., None, 1:4]),
        xyz=as_image(mean[..., 1:4]),
        power=float(np.mean(powers)),
        power_stderr=float(np.std(powers, ddof=1) / math.sqrt(_BATCHES)),
        spectral=mean[..., 4:].copy(),
        bands=detector.bands,
        stats={"photons": count * _BATCHES, **meter.stats, "seconds": perf_counter() - start},
    )
