"""Plots of what the instruments return. Needs matplotlib: `pip install caustica[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .base.extras import require
from .base.values import (
    Floats,
    axes_facing,
    direction,
    finite_array,
    instance,
    integer,
    unknown_name,
)
from .imaging import tone_mapping as display
from .instruments.photons import Photons
from .instruments.rays import intersect
from .instruments.sensors import Irradiance
from .instruments.tracing import Traces
from .scene.portals import Portal
from .scene.scene import Object, Scene
from .shading.materials import Diffuse
from .spectra import color
from .spectra.spectrum import Spectrum

require("matplotlib", "plot", "caustica.plot")

import matplotlib.pyplot as plt  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.collections import LineCollection  # noqa: E402

__all__ = ["irradiance", "outline", "rays", "spectrum", "spots", "wavelength_color"]

_PLANES = ("xz", "yz", "xy", "zx", "zy", "yx")
_SCAN_LINES = 500
_MAX_CROSSINGS = 1000


def wavelength_color(wavelength_nm: ArrayLike) -> Floats:
    """sRGB colours from 0 to 1, (..., 3), that read on white. Beyond 380-780 nm they are grey."""
    nm = finite_array("wavelength_nm", wavelength_nm)
    rgb = np.maximum(
        np.moveaxis(color.observer(np.clip(nm, 410, 660)), 0, -1) @ color.XYZ_TO_RGB.T, 0
    )
    signal = 0.85 * display.srgb_encode(rgb / rgb.max(axis=-1, keepdims=True))
    return np.where(((nm < 380) | (nm > 780))[..., None], 0.4, signal)


def rays(
    scene: Scene,
    traces: Traces,
    plane: str = "xz",
    *,
    ax: Axes | None = None,
    max_rays: int = 500,
    extend: float | None = None,
) -> Axes:
    """A ray diagram, projected onto `plane`, over the scene's section through the rays' middle.

    Rays are coloured by wavelength. Those that leave go on for `extend` metres.
    """
    instance("traces", traces, Traces)
    across, ax = _plane_axes(plane), _axes(ax)
    count = traces.count.ravel()
    if not count.size:
        raise ValueError("traces has no rays")
    shown = np.linspace(
        0, count.size - 1, min(count.size, integer("max_rays", max_rays, 1, 10**6))
    ).astype(int)
    vertices = traces.vertices.reshape(count.size, -1, 3)[shown]
    size = np.nanmax(np.nanmax(vertices, axis=(0, 1)) - np.nanmin(vertices, axis=(0, 1))) or 1
    onward = traces.direction.reshape(-1, 3) * (traces.object.reshape(-1, 1) < 0)
    ends = traces.position.reshape(-1, 3) + onward * (3 * size if extend is None else extend)
    leaps = traces.leaps.reshape(count.size, -1)
    lines = [  # a NaN breaks a line, at each portal
        np.insert(np.vstack([v[: count[i]], ends[i]]), np.flatnonzero(leaps[i]) + 1, np.nan, 0)[
            :, across
        ]
        for i, v in zip(shown, vertices, strict=True)
    ]
    colors = wavelength_color(traces.wavelength_nm.ravel()[shown])
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=0.7, alpha=0.8))
    points = np.concatenate(lines)
    points = points[~np.isnan(points[:, 0])]
    pad = 0.15 * (np.ptp(points, axis=0).max() or 1)
    (left, bottom), (right, top) = points.min(axis=0) - pad, points.max(axis=0) + pad
    depth = float(np.nanmedian(vertices[..., 3 - sum(across)]))
    return outline(scene, (left, right), (bottom, top), plane, at=depth, time=traces.time, ax=ax)


def outline(
    scene: Scene,
    xlim: ArrayLike,
    ylim: ArrayLike,
    plane: str = "xz",
    *,
    at: float = 0,
    time: float = 0,
    ax: Axes | None = None,
) -> Axes:
    """Where the scene's surfaces cut `plane`, whose third coordinate is `at`, within the limits."""
    across, ax = _plane_axes(plane), _axes(ax)
    limits = finite_array("xlim and ylim", np.array([xlim, ylim]))
    if limits.shape != (2, 2) or (limits[:, 0] >= limits[:, 1]).any():
        raise ValueError("xlim and ylim must each be a low and a high")
    if instance("scene", scene, Scene).portals:  # they are drawn, and not looked through
        scene = Scene(
            Object(o.shape, Diffuse(0)) if isinstance(o, Portal) else o for o in scene.objects
        )
    strokes = [_scan(scene, limits, across, along, at, time) for along in (0, 1)]
    ax.add_collection(
        LineCollection(
            list(np.concatenate(strokes)), colors="0.2", linewidths=1.2, capstyle="round"
        )
    )
    ax.set(
        xlim=limits[0],
        ylim=limits[1],
        xlabel=f"{plane[0]} (m)",
        ylabel=f"{plane[1]} (m)",
        aspect="equal",
    )
    return ax


def _scan(
    scene: Scene, limits: Floats, across: list[int], along: int, at: float, time: float
) -> Floats:
    """A short stroke at every crossing of parallel rays. That works for any kind of shape."""
    other, (start, end) = 1 - along, limits[along]
    spacing, heading = np.ptp(limits[other]) / _SCAN_LINES, np.eye(3)[across[along]]
    origins = np.full((_SCAN_LINES, 3), float(at))
    origins[:, across[along]] = start
    origins[:, across[other]] = limits[other, 0] + (np.arange(_SCAN_LINES) + 0.5) * spacing
    strokes = [np.empty((0, 2, 2))]
    for _ in range(_MAX_CROSSINGS):
        hits = intersect(scene, origins, heading, time=time)
        within = hits.position @ heading < end
        if not within.any():
            break
        points, normals = hits.position[within][:, across], hits.normal[within][:, across]
        facing = np.abs(normals[:, along]) > 0.8 * np.abs(
            normals[:, other]
        )  # the other scan has the rest
        half = normals[facing, ::-1] * (1, -1) / normals[facing, along, None] * spacing / 2
        strokes.append(np.stack([points[facing] - half, points[facing] + half], axis=1))
        origins = hits.position[within] + heading * (end - start) * 1e-4
    return np.concatenate(strokes)


def irradiance(result: Irradiance, *, ax: Axes | None = None, **options: Any) -> Axes:
    """A map in W/m² with a colour bar; for a single row or column, a profile with its error.

    `options` go to matplotlib's `imshow` or `plot`.
    """
    sensor, ax = instance("result", result, Irradiance).sensor, _axes(ax)
    if min(result.total.shape) == 1:
        name, place = ("x", sensor.x) if sensor.height == 1 else ("y", sensor.y)
        total, error = result.total.ravel(), 2 * result.stderr.ravel()
        (line,) = ax.plot(place, total, **options)
        ax.fill_between(
            place, total - error, total + error, color=line.get_color(), alpha=0.3, linewidth=0
        )
        ax.set(xlabel=f"{name} on the sensor (m)", ylabel="irradiance (W/m²)")
        return ax
    x, y = np.divide(sensor.size, 2)
    image = ax.imshow(result.total, extent=(-x, x, -y, y), **{"cmap": "inferno", **options})
    ax.figure.colorbar(image, ax=ax, label="irradiance (W/m²)")
    ax.set(xlabel="x on the sensor (m)", ylabel="y on the sensor (m)")
    return ax


def spots(
    traces: Traces,
    center: ArrayLike | None = None,
    normal: ArrayLike = (0, 0, 1),
    *,
    ax: Axes | None = None,
) -> Axes:
    """A spot diagram in µm about the centroid, on the plane through `center` with that `normal`.

    Rays are carried to the plane along their last direction. Without `center`, they are shown where
    they stopped.
    """
    instance("traces", traces, Traces)
    axes, ax = axes_facing(direction("normal", normal), None), _axes(ax)
    points, headings = traces.position.reshape(-1, 3), traces.direction.reshape(-1, 3)
    shown = (traces.throughput > 0).ravel() & ~traces.trapped.ravel()
    shown &= traces.object.ravel() >= 0 if center is None else headings @ axes[2] != 0
    if not shown.any():
        raise ValueError("no ray of traces ends on a surface; give the center of a plane")
    points, headings = points[shown], headings[shown]
    if center is not None:
        points = (
            points
            + headings
            * ((finite_array("center", center) - points) @ axes[2] / (headings @ axes[2]))[:, None]
        )
    offsets = (points - points.mean(axis=0)) @ axes[:2].T * 1e6
    ax.scatter(
        offsets[:, 0],
        offsets[:, 1],
        s=4,
        c=wavelength_color(traces.wavelength_nm.ravel()[shown]),
        linewidths=0,
    )
    ax.update_datalim(np.outer((-1, 1), (1, 1)) * (np.abs(offsets).max() or 1))  # a square
    ax.autoscale_view()
    rms = np.sqrt((offsets**2).sum(axis=1).mean())
    ax.set(xlabel="x (µm)", ylabel="y (µm)", aspect="equal", title=f"rms radius {rms:.3g} µm")
    return ax


def spectrum(
    source: Spectrum | Irradiance | Photons, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """A Spectrum's values; or W/nm, on a sensor that had `bands` or carried by photons.

    `options` go to matplotlib.
    """
    if not isinstance(source, Spectrum | Irradiance | Photons):
        raise TypeError(
            f"source must be a Spectrum, an Irradiance or Photons, not {type(source).__name__}"
        )
    if isinstance(source, Irradiance) and not source.bands.names:
        raise ValueError("source has no spectrum: pass bands to irradiance")
    ax = _axes(ax)
    if isinstance(source, Spectrum):
        ax.plot(
            source.wavelength_nm,
            source.values,
            **{"marker": "o" if source.is_line else "", **options},
        )
    elif isinstance(source, Irradiance):
        edges = source.bands.edges
        ax.plot(edges.ravel(), np.repeat(source.spectrum / np.diff(edges)[:, 0], 2), **options)
    else:
        watts, edges = np.histogram(source.wavelength_nm, 60, weights=source.power)
        ax.stairs(watts / np.diff(edges), edges, **options)
    ax.set(xlabel="wavelength (nm)", ylabel="" if isinstance(source, Spectrum) else "power (W/nm)")
    return ax


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots()[1] if ax is None else instance("ax", ax, Axes)


def _plane_axes(plane: str) -> list[int]:
    if instance("plane", plane, str) not in _PLANES:
        raise unknown_name("plane", plane, _PLANES)
    return ["xyz".index(letter) for letter in plane]
