"""`trace_photons`: where the light of a scene ends up."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..backends.launch import Device, checked_device, checked_seed, new_render
from ..base import runtime
from ..base.values import Floats, instance, integer, number
from ..compile import Compiled, compiled
from ..compile.detector import Detector
from ..compile.lights import Source
from ..compile.wavelengths import BINS, Wavelengths
from ..geometry.shapes import Sphere
from ..scene.scene import Scene

_BYTES_PER_PHOTON = 220


@dataclass(frozen=True, eq=False, repr=False)
class Photons:
    """The end of each photon's path. Each has one wavelength, and keeps its power until then.

    position: (n, 3) where it was absorbed; or, if it escaped, the last point that turned it.
    direction: (n, 3) its unit direction at the end.
    power: in W.
    gain: the factor in that from portals that scale or copy light; otherwise 1.
    object: the index in `scene.objects` of what absorbed it; -1 for fog, or if nothing did.
    is_absorbed, is_escaped: a photon that is neither was still bouncing after 100,000 turns, or
        was lost in a field or in portals.
    """

    position: Floats
    direction: NDArray[np.float32]
    power: Floats
    gain: NDArray[np.float32]
    wavelength_nm: Floats
    object: NDArray[np.int32]
    is_absorbed: NDArray[np.bool_]
    is_escaped: NDArray[np.bool_]

    @property
    def emitted(self) -> float:
        """In W, as are the rest: emitted + gained = absorbed + escaped + trapped."""
        return float((self.power / self.gain).sum())

    @property
    def gained(self) -> float:
        """In portals that scale or copy light."""
        return float(self.power.sum()) - self.emitted

    @property
    def absorbed(self) -> float:
        return float(self.power[self.is_absorbed].sum())

    @property
    def escaped(self) -> float:
        return float(self.power[self.is_escaped].sum())

    @property
    def trapped(self) -> float:
        return float(self.power[~self.is_absorbed & ~self.is_escaped].sum())

    def __len__(self) -> int:
        return len(self.power)

    def __repr__(self) -> str:
        ends = f"{self.absorbed:.5g} absorbed, {self.escaped:.5g} escaped"
        return f"<Photons: {len(self):,}; {self.emitted:.5g} W emitted, {ends}>"


def trace_photons(
    scene: Scene,
    photons: int = 100_000,
    *,
    seed: int = 0,
    region: Sphere | None = None,
    time: float = 0,
    threads: int | None = None,
    device: Device = "cpu",
) -> Photons:
    """Sends photons from all lights in proportion to their power, and follows each to its end.

    A sun or a sky shines on the sphere `region`, by default the one round all the objects. Photons
    that would carry nothing, as from a dark part of a light, are left out.
    """
    instance("scene", scene, Scene)
    count, seed = integer("photons", photons, 1, 2**32), checked_seed(seed)
    runtime.check_memory(
        f"{count:,} photons (irradiance takes any number)", count * _BYTES_PER_PHOTON
    )
    tables = compiled(scene, number("time", time), Detector(radiometer=True), "particles")
    bins = tables.wavelengths
    assert isinstance(bins, Wavelengths)
    center, radius = _region(tables, region)
    counts = _apportioned(np.array([_watts(source, radius) for source in tables.sources]), count)

    rng = np.random.default_rng(seed)
    rows, scale = np.zeros(counts.sum(), _core.dtypes["Particle"]), np.zeros(counts.sum())
    rows["light"] = np.repeat(np.arange(len(counts)), counts)
    for source, end, own in zip(tables.sources, np.cumsum(counts), counts, strict=True):
        emission = bins.emission(source.spectrum)
        shares = emission / bins.weight / BINS  # of the light's power, in each bin
        place = np.interp(
            rng.permutation(own) + rng.random(own),
            np.cumsum([0, *shares]) * own,
            np.arange(BINS + 1),
        )
        chosen = rows["bin"][end - own : end] = np.minimum(
            place, np.flatnonzero(shares)[-1]
        ).astype(np.int32)
        rows["bin_offset"][end - own : end] = place % 1
        scale[end - own : end] = 1 / (emission[chosen] * own)
    core = new_render(tables, runtime.thread_count(threads), seed, device=checked_device(device))
    core.trace_particles(rows, tuple(center), radius, runtime.poll())
    return _as_photons(rows, rows["power"] * scale, tables, bins)


def _region(tables: Compiled, region: Sphere | None) -> tuple[Floats, float]:
    if region is not None:
        return instance("region", region, Sphere).center - tables.origin, region.radius
    layout = tables.layout
    if not len(layout.center):
        return np.zeros(3), 1
    low, high = (layout.center - layout.half).min(axis=0), (layout.center + layout.half).max(axis=0)
    return (low + high) / 2, math.dist(low, high) / 2


def _watts(source: Source, radius: float) -> float:
    """Roughly."""
    if source.kind == _core.LIGHT_POINT:
        return source.glare * 2 * math.pi * float(min(source.fields["one_minus_cos"], 2))
    if source.kind == _core.LIGHT_ENVIRONMENT:
        return source.glare * 4 * math.pi * radius**2
    across = {_core.LIGHT_BEAM: source.fields.get("radius", 0), _core.LIGHT_SUN: radius}
    return source.glare * math.pi * float(across.get(source.kind, 1)) ** 2


def _apportioned(watts: Floats, count: int) -> NDArray[np.intp]:
    """At least one for each light, so that none is left out of the balance."""
    spare = max(count - len(watts), 0)
    ends = np.rint(np.cumsum(watts) / (watts.sum() or 1) * spare).astype(np.intp)
    counts: NDArray[np.intp] = 1 + np.diff(ends, prepend=0)
    return counts


def _as_photons(rows: NDArray[Any], power: Floats, tables: Compiled, bins: Wavelengths) -> Photons:
    lit = np.isfinite(power) & (power > 0)
    rows = rows if lit.all() else rows[lit]
    low, high = bins.low[rows["bin"]], bins.high[rows["bin"]]
    return Photons(
        rows["position"] + tables.origin,
        rows["direction"].copy(),
        power[lit] * rows["gain"],
        rows["gain"].copy(),
        low + (high - low) * rows["bin_offset"],
        tables.ids[rows["object"]],
        rows["fate"] == _core.FATE_ABSORBED,
        rows["fate"] == _core.FATE_ESCAPED,
    )
