"""Water at one moment, as the core's rows. Nothing else in a scene depends on time."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import FAR, Store
from ..base.values import Floats
from ..geometry import spline
from ..geometry.waves import Ripple, Tile, Tiled, Trains, Wave, angular_frequency, group_velocity
from ..scene.water import Water
from .layout import SLACK, Layout

_TABLES = ("waters", "sinusoids", "ripples", "grids", "heights")


def water_tables(layout: Layout, swell: Floats, time: float) -> dict[str, NDArray[Any]]:
    store = Store()
    for index, water in layout.waters.items():
        _add_water(store, layout, index, water, swell[index], time)
    return store.tables(_TABLES)


def _add_water(
    store: Store, layout: Layout, index: int, water: Water, swell: Floats, time: float
) -> None:
    origin, first = layout.origin[:2], store.count.copy()
    waves = [wave for wave in water.waves if wave._reach > 0]
    trains = [wave for wave in waves if isinstance(wave, Wave)]
    smooth = _add_trains(store, trains, origin, time, water.depth)
    rounding = 0.0  # lengths over which a rounding error moves the surface by as much
    for ripple in (wave for wave in waves if isinstance(wave, Ripple)):
        limits = _add_ring(store, ripple, origin, time, water.depth)
        smooth, rounding = smooth + limits, rounding + limits[1] * math.dist(ripple.center, origin)
    every = smooth.copy()
    tiles = [t for wave in waves if isinstance(wave, Tiled) for t in wave._tiles(time, water.depth)]
    for tile in sorted(tiles, key=lambda tile: -np.abs(tile.heights).max()):
        limits = _add_grid(store, tile, origin, with_strain=water.foam is not None)
        every, rounding = every + limits, rounding + limits[1] * max(tile.period)

    level = water.level - layout.origin[2]
    slack = SLACK / 4 * (abs(level) + 8 * every[0] + rounding + layout.finest / 16)
    level += 8 * slack * (not waves)  # still water covers a floor that is level with it
    low, high = np.full(3, -FAR), np.array([FAR, FAR, level + every[0] + 8 * slack])
    if water.size is not None:
        half = np.divide(water.size, 2) + swell[:2]
        low[:2], high[:2] = water.center - origin - half, water.center - origin + half
        low[2] = (
            -FAR if water.depth is None else water.level - layout.origin[2] - water.depth - swell[2]
        )
    spans = {f"first_{t[:-1]}": first[t] for t in _TABLES[1:4]}
    spans |= {f"{t[:-1]}_count": store.count[t] - first[t] for t in _TABLES[1:4]}
    foam = water.foam
    store.add(
        "waters",
        box=(low, high),
        level=level,
        error_bound=slack,
        analytic=smooth,
        total=every,
        object=index,
        is_gerstner=any(wave.steepness for wave in trains),
        foam_distance=foam.width if foam else 0,
        foam_strain=foam.steepness if foam and foam.steepness < 1 else FAR,
        foam_frequency=1 / foam.scale if foam else 0,
        **spans,
    )


def _add_trains(
    store: Store, waves: list[Wave], origin: Floats, time: float, depth: float | None
) -> Floats:
    """Returns the bounds on their height, slope and curvature, as the next two do."""
    t = Trains.of(waves)
    rows = np.zeros(len(waves), _core.dtypes["Sinusoid"])
    rows["k"], rows["displacement"] = (
        t.heading * t.k[:, None] / (2 * np.pi),
        t.heading * t.sway[:, None],
    )
    angle = t.k * (t.heading @ origin) - angular_frequency(t.k, depth) * time
    rows["phase"] = (angle / (2 * np.pi) + np.array([w.phase_deg % 360 / 360 for w in waves])) % 1
    rows["amplitude"] = t.amplitude
    store.extend("sinusoids", rows)
    stretch, steep = 1 / (1 - t.squeeze), t.amplitude * t.k
    slope = stretch * math.sqrt(steep.sum() * t.most(steep))
    curvature = stretch**2 * (t.most(steep * t.k) + slope * t.most(t.sway * t.k**2))
    return np.array([t.amplitude.sum(), slope, curvature])


def _add_ring(
    store: Store, ripple: Ripple, origin: Floats, time: float, depth: float | None
) -> Floats:
    k, blunt, width = 2 * math.pi / ripple.wavelength, ripple.wavelength / 4, ripple.width
    start = math.hypot(ripple.radius or 0, blunt)
    radius = start + (0 if ripple.radius is None else float(group_velocity(k, depth)) * time)
    angle = -k * start - float(angular_frequency(k, depth)) * time
    amplitude = ripple.amplitude * math.sqrt(start)
    store.add(
        "ripples",
        center=ripple.center - origin,
        k=1 / ripple.wavelength,
        phase=(angle / (2 * math.pi) + ripple.phase_deg % 360 / 360) % 1,
        amplitude=amplitude,
        radius=radius,
        width=width,
        core_radius=blunt,
    )
    r = np.geomspace(max(blunt, radius - 6 * width), max(radius, blunt) + 6 * width, 400)
    off = np.abs(r - radius) / width
    size, rate = 1.05 * amplitude * np.exp(-(off**2)) / np.sqrt(r), 2 * off / width + 0.5 / r + k
    bend = rate**2 + 2 / width**2 + 0.5 / r**2 + rate / r
    return np.array([size.max(), (size * rate).max(), (size * bend).max()])


def _add_grid(store: Store, tile: Tile, origin: Floats, *, with_strain: bool) -> Floats:
    rows, columns = tile.heights.shape
    padded, first_strain = spline.coefficients(tile.heights), _core.NONE
    limits = spline.limits(padded, tile.period[0] / columns, tile.period[1] / rows)
    if with_strain and tile.strain is not None:
        first_strain = store.extend("heights", spline.coefficients(tile.strain).ravel())
    store.add(
        "grids",
        frequency=np.divide(1, tile.period),
        phase=(origin - tile.corner) / tile.period % 1,
        columns=columns,
        rows=rows,
        first=store.extend("heights", padded.ravel()),
        first_strain=first_strain,
        bounds=limits,
    )
    return np.array(limits)
