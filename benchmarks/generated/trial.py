"""One attempt at the invariants of one scene: its renders, each with random numbers of its own."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import caustica as ca

from .comparisons import Estimate
from .draws import Draws, Palette
from .scenes import Generated, generate

REFERENCE_FACTOR = 16  # the reference's samples, over a frame's
_PHOTONS_PER_SPP = 1000  # for instruments, so that they take about as long as a frame


@dataclass(frozen=True)
class Trial:
    seed: int
    spp: int = 16
    device: str = "cpu"
    without: tuple[str, ...] = ()
    attempt: int = 0

    def draws(self, purpose: str) -> Draws:
        """Choices of what to change, which are the same in each attempt."""
        return Draws((self.seed, zlib.crc32(purpose.encode())))

    def variant(self, palette: Palette, *without: str) -> Generated:
        return generate(self.seed, (*self.without, *without), palette)

    @cached_property
    def generated(self) -> Generated:
        return self.variant("coloured")

    @cached_property
    def frame(self) -> ca.Frame:
        return self.render("frame", self.generated)

    @cached_property
    def reference(self) -> ca.Frame:
        return self.render("reference", self.generated, spp=REFERENCE_FACTOR * self.spp)

    def _options(self, label: str) -> dict[str, Any]:
        """The seed depends on `label`, and not on which other invariants have run."""
        seed = zlib.crc32(f"{self.seed} {self.attempt} {label}".encode())
        return {"seed": seed, "threads": 1, "device": self.device}

    def render(self, label: str, g: Generated, **options: Any) -> ca.Frame:
        options = self._options(label) | {"spp": self.spp, "progress": False} | options
        return ca.render(g.scene, g.camera, **options)

    def watts(self, label: str, g: Generated, square: ca.Rectangle) -> Estimate:
        """The power on the front of a square, which is given before `g.placement`."""
        place = g.placement
        size, axes = place.scale * square.size[0], map(place.direction, (square.normal, square.up))
        sensor = ca.Sensor(place.point(square.center), size, *axes, width=1, height=1)
        options = self._options(label) | {"photons": _PHOTONS_PER_SPP * self.spp}
        result = ca.irradiance(g.scene, sensor, progress=False, **options)
        return Estimate(result.power, result.power_stderr)

    def photons(self, label: str, g: Generated) -> ca.Photons:
        return ca.trace_photons(g.scene, _PHOTONS_PER_SPP * self.spp, **self._options(label))
