"""`trace_photons`: analog particle tracing, to find where a scene's light ends up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..backends.devices import Device, backend_for
from ..backends.protocol import JobOptions, Rows
from ..backends.seeds import checked_seed
from ..base import runtime
from ..base.values import Floats, instance, integer, number
from ..compile import Compiled, compiled
from ..compile.detector import Detector
from ..compile.lights import Source
from ..compile.wavelengths import BINS, Wavelengths
from ..geometry.shapes import Sphere
from ..scene.scene import Scene

_BYTES_PER_PHOTON = 220  # a row of Particle, the result and temporaries, for the check of memory
_MAX_PHOTONS = 2**32  # sample indices are 32 bits


@dataclass(frozen=True, eq=False, repr=False)
class Photons:
    """The end of each photon's path, from `trace_photons`.

    A photon has one wavelength, and keeps its power until it is absorbed whole. The totals balance:
    ``emitted + gained == absorbed + escaped + trapped``.

    Attributes
    ----------
    position : float64 (n, 3)
        Where it was absorbed; or, if it escaped, its last scattering event. In m.
    direction : float32 (n, 3)
        Its final unit direction.
    power : float64 (n,)
        In W.
    gain : float32 (n,)
        The factor in `power` that comes from portals that scale or copy light; otherwise 1.
    wavelength_nm : float64 (n,)
    object : int32 (n,)
        The index in `scene.objects` of what absorbed it; -1 for fog, or if nothing did.
    is_absorbed, is_escaped : bool (n,)
        A photon that is neither is trapped: it was still going after 100,000 scattering events, or
        was lost in a signed distance field or in portals.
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
        """The power that left the lights, in W."""
        return float((self.power / self.gain).sum())

    @property
    def gained(self) -> float:
        """The power added by portals that scale or copy light, in W."""
        return float(self.power.sum()) - self.emitted

    @property
    def absorbed(self) -> float:
        """The power absorbed by surfaces and media, in W."""
        return float(self.power[self.is_absorbed].sum())

    @property
    def escaped(self) -> float:
        """The power that left the scene, in W."""
        return float(self.power[self.is_escaped].sum())

    @property
    def trapped(self) -> float:
        """The power of the photons that were neither absorbed nor escaped, in W."""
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
    """Emits photons from all lights in proportion to their power, and follows each to its end.

    Parameters
    ----------
    scene : Scene
    photons : int, default 100,000
        The number to emit, and at least one for each light. Those with no power, as from a dark
        part of a light, are left out of the result.
    seed : int, default 0
        The same seed gives the same bytes, at any number of threads.
    region : Sphere, optional
        The sphere that suns and skies shine on. By default it encloses all the objects.
    time : float, default 0
        In s. It moves the waves.
    threads : int, optional
        By default, one for each core.
    device : {"cpu", "cuda"}, default "cpu"

    Returns
    -------
    Photons

    Raises
    ------
    MemoryError
        If the result would not fit in memory. `irradiance` takes any number of photons.
    """
    instance("scene", scene, Scene)
    count, seed = integer("photons", photons, 1, _MAX_PHOTONS), checked_seed(seed)
    runtime.check_memory(
        f"{count:,} photons (irradiance takes any number)", count * _BYTES_PER_PHOTON
    )
    tables = compiled(scene, number("time", time), Detector(radiometer=True), "particles")
    bins = tables.wavelengths
    assert isinstance(bins, Wavelengths)
    center, radius = _region(tables, region)
    powers = np.array([_approximate_power(source, radius) for source in tables.sources])
    particles, scale = _emit(tables.sources, _apportion(powers, count), bins, seed)
    options = JobOptions(runtime.thread_count(threads), seed)
    backend_for(device).upload(tables, options).trace_particles(particles, center, radius)
    return _as_photons(particles, particles["power"] * scale, tables, bins)


def _emit(
    sources: list[Source], counts: NDArray[np.intp], bins: Wavelengths, seed: int
) -> tuple[Rows, Floats]:
    """Rows of Particle with a light and a wavelength, and the factor from their power to watts.

    Each light's wavelengths are stratified over its power spectrum. Where a narrow filter needs
    more, its photons are more numerous and weaker.
    """
    rng = np.random.default_rng(seed)
    particles, scale = np.zeros(counts.sum(), _core.dtypes["Particle"]), np.zeros(counts.sum())
    particles["light"] = np.repeat(np.arange(len(counts)), counts)
    for source, end, count in zip(sources, np.cumsum(counts), counts, strict=True):
        own, emission = slice(end - count, end), bins.emission(source.spectrum)
        pmf = emission / bins.weight / BINS * bins.oversampling
        pmf /= (total := pmf.sum())
        strata = rng.permutation(count) + rng.random(count)
        position = np.interp(strata, np.cumsum([0, *pmf]) * count, np.arange(BINS + 1))
        index = np.minimum(position, np.flatnonzero(pmf)[-1]).astype(np.int32)
        particles["bin"][own], particles["bin_offset"][own] = index, position % 1
        scale[own] = total / (emission[index] * bins.oversampling[index] * count)
    return particles, scale


def _region(tables: Compiled, region: Sphere | None) -> tuple[Floats, float]:
    """The centre, in the core's coordinates, and the radius of what infinite lights shine on."""
    if region is not None:
        return instance("region", region, Sphere).center - tables.origin, region.radius
    layout = tables.layout
    if not len(layout.center):
        return np.zeros(3), 1
    low, high = (layout.center - layout.half).min(axis=0), (layout.center + layout.half).max(axis=0)
    return (low + high) / 2, math.dist(low, high) / 2


def _approximate_power(source: Source, radius: float) -> float:
    """In W. It only apportions the photons, so an error in it adds no bias."""
    if source.kind == _core.LIGHT_POINT:
        return source.irradiance_scale * 2 * math.pi * float(min(source.fields["one_minus_cos"], 2))
    if source.kind == _core.LIGHT_ENVIRONMENT:
        return source.irradiance_scale * 4 * math.pi * radius**2
    radii = {_core.LIGHT_BEAM: source.fields.get("radius", 0), _core.LIGHT_SUN: radius}
    return source.irradiance_scale * math.pi * float(radii.get(source.kind, 1)) ** 2


def _apportion(watts: Floats, count: int) -> NDArray[np.intp]:
    """The photons of each light: at least one, so that none is left out of the balance."""
    spare = max(count - len(watts), 0)
    ends = np.rint(np.cumsum(watts) / (watts.sum() or 1) * spare).astype(np.intp)
    counts: NDArray[np.intp] = 1 + np.diff(ends, prepend=0)
    return counts


def _as_photons(rows: Rows, power: Floats, tables: Compiled, bins: Wavelengths) -> Photons:
    has_power = np.isfinite(power) & (power > 0)
    rows = rows if has_power.all() else rows[has_power]
    low, high = bins.low[rows["bin"]], bins.high[rows["bin"]]
    return Photons(
        rows["position"] + tables.origin,
        rows["direction"].copy(),
        power[has_power] * rows["gain"],
        rows["gain"].copy(),
        low + (high - low) * rows["bin_offset"],
        tables.ids[rows["object"]],
        rows["fate"] == _core.FATE_ABSORBED,
        rows["fate"] == _core.FATE_ESCAPED,
    )
