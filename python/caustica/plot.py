"""Plots of the instruments' results. Needs matplotlib, from the ``plot`` extra.

Each plot draws on `ax`, or on a new figure, and returns the axes.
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
from .imaging.tone_mapping import srgb_encode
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

_VISIBLE_NM = (380, 780)
_COLORED_NM = (410, 660)  # beyond these the observer is too weak to give a reliable chromaticity
_BRIGHTNESS, _INVISIBLE_GREY = 0.85, 0.4  # sRGB values that show against a white page

_MAX_RAYS = 10**6  # bounds the memory for one diagram
_ESCAPE_LENGTH = 3  # the default length of an escaping ray, over the size of the traced paths
_PADDING = 0.15  # around a ray diagram, as a fraction of its size

_SCAN_LINES = 500  # along each axis of an outline: about one for each pixel of a figure
_MAX_CROSSINGS = 1000  # on one scan line, which bounds the time for a fractal
_SCAN_OFFSET = 1e-4  # of a line's length: the step past a hit, to avoid self-intersection
# A scan draws the surfaces whose normal is within 51° of its direction, and the perpendicular scan
# draws the rest. This is the cotangent of that angle. Below 1, the two overlap and leave no gap.
_MIN_NORMAL_RATIO = 0.8

_ERROR_BAND = 2  # standard errors on each side of a profile: about 95% confidence
_HISTOGRAM_BINS = 60  # of photon wavelengths
_MICRONS_PER_METRE = 1e6


def wavelength_color(wavelength_nm: ArrayLike) -> Floats:
    """Display colours for wavelengths, dark enough to read on a white page.

    Parameters
    ----------
    wavelength_nm : array_like
        Wavelengths in nanometres, of any shape.

    Returns
    -------
    (..., 3) ndarray
        sRGB-encoded values from 0 to 1. They are grey outside 380 to 780 nm.
    """
    nm = finite_array("wavelength_nm", wavelength_nm)
    xyz = np.moveaxis(color.observer(np.clip(nm, *_COLORED_NM)), 0, -1)
    rgb = np.maximum(xyz @ color.XYZ_TO_RGB.T, 0)
    encoded = _BRIGHTNESS * srgb_encode(rgb / rgb.max(axis=-1, keepdims=True))
    is_invisible = (nm < _VISIBLE_NM[0]) | (nm > _VISIBLE_NM[1])
    return np.where(is_invisible[..., None], _INVISIBLE_GREY, encoded)


def rays(
    scene: Scene,
    traces: Traces,
    plane: str = "xz",
    *,
    ax: Axes | None = None,
    max_rays: int = 500,
    extend: float | None = None,
) -> Axes:
    """Draw a ray diagram, coloured by wavelength, over a cross-section of the scene.

    The rays are projected onto `plane`. The section is at the median depth of their vertices.

    Parameters
    ----------
    scene : Scene
    traces : Traces
        The result of `trace`.
    plane : {"xz", "yz", "xy", "zx", "zy", "yx"}, default "xz"
        The world axes that run horizontally and vertically.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    max_rays : int, default 500
        If there are more rays, this many are drawn, evenly spaced by index.
    extend : float, optional
        The length in metres of rays that leave the scene. By default, three times the paths' size.

    Returns
    -------
    matplotlib.axes.Axes
    """
    instance("traces", traces, Traces)
    plane_axes, ax = _plane_axes(plane), _axes(ax)
    count = traces.count.ravel()
    if not count.size:
        raise ValueError("traces has no rays")
    max_rays = integer("max_rays", max_rays, 1, _MAX_RAYS)
    shown = np.linspace(0, count.size - 1, min(count.size, max_rays)).astype(int)
    vertices = traces.vertices.reshape(count.size, -1, 3)[shown]
    size = np.nanmax(np.nanmax(vertices, axis=(0, 1)) - np.nanmin(vertices, axis=(0, 1))) or 1
    escape_direction = traces.direction.reshape(-1, 3) * (traces.object.reshape(-1, 1) < 0)
    escape_length = _ESCAPE_LENGTH * size if extend is None else extend
    ends = traces.position.reshape(-1, 3) + escape_direction * escape_length
    portal_jumps = traces.leaps.reshape(count.size, -1)
    lines = []
    for i, path in zip(shown, vertices, strict=True):
        line = np.vstack([path[: count[i]], ends[i]])[:, plane_axes]
        # A row of NaN breaks the line at each portal.
        lines.append(np.insert(line, np.flatnonzero(portal_jumps[i]) + 1, np.nan, 0))
    colors = wavelength_color(traces.wavelength_nm.ravel()[shown])
    ax.add_collection(LineCollection(lines, colors=colors, linewidths=0.7, alpha=0.8))
    points = np.concatenate(lines)
    points = points[~np.isnan(points[:, 0])]
    pad = _PADDING * (np.ptp(points, axis=0).max() or 1)
    (left, bottom), (right, top) = points.min(axis=0) - pad, points.max(axis=0) + pad
    depth = float(np.nanmedian(vertices[..., 3 - sum(plane_axes)]))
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
    """Draw the cross-section of a scene's surfaces in an axis-aligned plane.

    Parameters
    ----------
    scene : Scene
    xlim, ylim : (2,) array_like
        The low and high limits of the plot's horizontal and vertical axes, in metres.
    plane : {"xz", "yz", "xy", "zx", "zy", "yx"}, default "xz"
        The world axes that run horizontally and vertically.
    at : float, default 0
        The plane's coordinate along the third axis, in metres.
    time : float, default 0
        The scene time in seconds, for animated waves.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    plane_axes, ax = _plane_axes(plane), _axes(ax)
    limits = finite_array("xlim and ylim", np.array([xlim, ylim]))
    if limits.shape != (2, 2) or (limits[:, 0] >= limits[:, 1]).any():
        raise ValueError("xlim and ylim must each be a low and a high")
    if instance("scene", scene, Scene).portals:  # made opaque, so that they are drawn
        scene = Scene(
            Object(o.shape, Diffuse(0)) if isinstance(o, Portal) else o for o in scene.objects
        )
    segments = [_scan_outline(scene, limits, plane_axes, along, at, time) for along in (0, 1)]
    ax.add_collection(
        LineCollection(
            list(np.concatenate(segments)), colors="0.2", linewidths=1.2, capstyle="round"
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


def _scan_outline(
    scene: Scene, limits: Floats, plane_axes: list[int], along: int, at: float, time: float
) -> Floats:
    """(n, 2, 2): a short tangent segment at every hit of parallel rays along plot axis `along`.

    It needs only ray casting, so it works for every kind of shape.
    """
    other, (start, end) = 1 - along, limits[along]
    spacing, scan_direction = np.ptp(limits[other]) / _SCAN_LINES, np.eye(3)[plane_axes[along]]
    origins = np.full((_SCAN_LINES, 3), float(at))
    origins[:, plane_axes[along]] = start
    origins[:, plane_axes[other]] = limits[other, 0] + (np.arange(_SCAN_LINES) + 0.5) * spacing
    segments = [np.empty((0, 2, 2))]
    for _ in range(_MAX_CROSSINGS):
        hits = intersect(scene, origins, scan_direction, time=time)
        in_range = hits.position @ scan_direction < end
        if not in_range.any():
            break
        points, normals = (
            hits.position[in_range][:, plane_axes],
            hits.normal[in_range][:, plane_axes],
        )
        is_steep = np.abs(normals[:, along]) > _MIN_NORMAL_RATIO * np.abs(normals[:, other])
        half = normals[is_steep, ::-1] * (1, -1) / normals[is_steep, along, None] * spacing / 2
        segments.append(np.stack([points[is_steep] - half, points[is_steep] + half], axis=1))
        origins = hits.position[in_range] + scan_direction * (end - start) * _SCAN_OFFSET
    return np.concatenate(segments)


def irradiance(result: Irradiance, *, ax: Axes | None = None, **options: Any) -> Axes:
    """Draw an irradiance map in W/m², with a colour bar.

    A sensor with one row or column is drawn as a profile, with a band of ±2 standard errors.

    Parameters
    ----------
    result : Irradiance
        The result of `caustica.irradiance`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        Passed to matplotlib's ``imshow``, or to ``plot`` for a profile.

    Returns
    -------
    matplotlib.axes.Axes
    """
    sensor, ax = instance("result", result, Irradiance).sensor, _axes(ax)
    if min(result.total.shape) == 1:
        name, position = ("x", sensor.x) if sensor.height == 1 else ("y", sensor.y)
        total, error = result.total.ravel(), _ERROR_BAND * result.stderr.ravel()
        (line,) = ax.plot(position, total, **options)
        ax.fill_between(
            position, total - error, total + error, color=line.get_color(), alpha=0.3, linewidth=0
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
    """Draw a spot diagram in µm about the centroid, titled with its rms radius.

    Parameters
    ----------
    traces : Traces
        The result of `trace`. Absorbed and trapped rays are left out.
    center : (3,) array_like, optional
        A point on the image plane, in metres. Each ray is extended to that plane along its final
        direction. By default, rays are shown at the surface where they stopped.
    normal : (3,) array_like, default +z
        The image plane's normal.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Raises
    ------
    ValueError
        If no ray reaches the plane or, without `center`, a surface.
    """
    instance("traces", traces, Traces)
    axes, ax = axes_facing(direction("normal", normal), None), _axes(ax)
    points, directions = traces.position.reshape(-1, 3), traces.direction.reshape(-1, 3)
    shown = (traces.throughput > 0).ravel() & ~traces.trapped.ravel()
    shown &= traces.object.ravel() >= 0 if center is None else directions @ axes[2] != 0
    if not shown.any():
        raise ValueError("no ray of traces ends on a surface; give the center of a plane")
    points, directions = points[shown], directions[shown]
    if center is not None:
        distance = (finite_array("center", center) - points) @ axes[2] / (directions @ axes[2])
        points = points + directions * distance[:, None]
    offsets = (points - points.mean(axis=0)) @ axes[:2].T * _MICRONS_PER_METRE
    ax.scatter(
        offsets[:, 0],
        offsets[:, 1],
        s=4,
        c=wavelength_color(traces.wavelength_nm.ravel()[shown]),
        linewidths=0,
    )
    ax.update_datalim(np.outer((-1, 1), (1, 1)) * (np.abs(offsets).max() or 1))  # square limits
    ax.autoscale_view()
    rms = np.sqrt((offsets**2).sum(axis=1).mean())
    ax.set(xlabel="x (µm)", ylabel="y (µm)", aspect="equal", title=f"rms radius {rms:.3g} µm")
    return ax


def spectrum(
    source: Spectrum | Irradiance | Photons, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw a spectrum against wavelength in nanometres.

    Parameters
    ----------
    source : Spectrum, Irradiance or Photons
        A `Spectrum` is drawn in its own units. The others are drawn as spectral power in W/nm; an
        `Irradiance` must have been measured with ``bands``.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.
    **options
        Passed to matplotlib's ``plot``, or to ``stairs`` for photons.

    Returns
    -------
    matplotlib.axes.Axes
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
        watts, edges = np.histogram(source.wavelength_nm, _HISTOGRAM_BINS, weights=source.power)
        ax.stairs(watts / np.diff(edges), edges, **options)
    ax.set(xlabel="wavelength (nm)", ylabel="" if isinstance(source, Spectrum) else "power (W/nm)")
    return ax


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots()[1] if ax is None else instance("ax", ax, Axes)


def _plane_axes(plane: str) -> list[int]:
    """The indices of a plane's horizontal and vertical world axes."""
    if instance("plane", plane, str) not in _PLANES:
        raise unknown_name("plane", plane, _PLANES)
    return ["xyz".index(letter) for letter in plane]
