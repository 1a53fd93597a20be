"""The layers that describe the surfaces under each pixel's centre."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..backends.launch import Device
from ..base.values import Floats, unknown_name
from ..compile import Compiled
from ..instruments.rays import cast_rays
from ..instruments.tracing import Traces, look_through
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..shading.materials import Emitter, Glass, Metal
from ..shading.optics import fresnel
from ..spectra import color
from ..spectra.catalogue import metal_ior
from ..spectra.spectrum import Spectrum

SURFACE = ("depth", "position", "normal", "albedo", "object_id", "foam", "steps", "portal_depth")
BEHIND = (
    "behind_depth",
    "behind_position",
    "behind_normal",
    "behind_object_id",
    "flow",
    "water_length",
)
LIGHT = ("direct", "indirect", "caustic")  # in the core's order
ALL = SURFACE + BEHIND + LIGHT


def checked(aovs: str | Iterable[str]) -> tuple[str, ...]:
    if not isinstance(aovs, Iterable):
        raise TypeError(f"aovs must be a list of names, not {type(aovs).__name__}")
    names = [aovs] if isinstance(aovs, str) else list(aovs)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"aovs must be names, not {type(name).__name__}")
        if name not in ALL:
            raise unknown_name("name in aovs:", name, ALL)
    return tuple(dict.fromkeys(names))


def surface_layers(
    tables: Compiled, camera: Camera, names: Iterable[str], threads: int, device: Device
) -> dict[str, NDArray[Any]]:
    """Not averaged over the pixel: halfway between two depths or two ids there is nothing."""
    wanted = [name for name in names if name in SURFACE]
    if not wanted:
        return {}
    hits = cast_rays(tables, *camera.rays(), threads, foam="foam" in wanted, device=device)
    ids = hits["object"].copy()
    layers: dict[str, Callable[[], NDArray[Any]]] = {
        "depth": lambda: hits["t"].astype(np.float32),
        "position": lambda: np.where(ids[..., None] < 0, 0, hits["position"]).astype(np.float32),
        "normal": lambda: hits["shading"].copy(),
        "albedo": lambda: _albedo(tables, hits),
        "object_id": lambda: ids,
        "foam": lambda: hits["foam"].copy(),
        "steps": lambda: hits["steps"].copy(),
        "portal_depth": lambda: hits["portals"].copy(),
    }
    return {name: layers[name]() for name in wanted}


def behind_layers(
    scene: Scene, camera: Camera, names: Iterable[str], time: float, threads: int, device: Device
) -> dict[str, NDArray[Any]]:
    """Of the first surface that is not glass or water, along the refracted ray."""
    wanted = [name for name in names if name in BEHIND]
    if not wanted:
        return {}
    rays = look_through(scene, *camera.rays(), time, threads, device)
    found = (rays.object >= 0) & ~rays.trapped
    layers: dict[str, Callable[[], NDArray[Any]]] = {
        "behind_depth": lambda: np.where(found, rays.length, np.inf).astype(np.float32),
        "behind_position": lambda: (rays.position * found[..., None]).astype(np.float32),
        "behind_normal": lambda: rays.normal * found[..., None],
        "behind_object_id": lambda: np.where(found, rays.object, np.int32(-1)),
        "flow": lambda: _flow(camera, rays, found),
        "water_length": lambda: rays.water_length.astype(np.float32),
    }
    return {name: layers[name]() for name in wanted}


def _flow(camera: Camera, rays: Traces, found: NDArray[np.bool_]) -> NDArray[np.float32]:
    """From each pixel to where what it sees would be with no refraction; inf if that is nowhere."""
    position, direction = rays._apparent
    far = position + direction * 1e9 * (1 + rays.length[..., None])
    place = camera.project(np.where(found[..., None], position, far))
    flow = place - np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1)
    flow[
        np.isnan(flow) | rays.trapped[..., None] | ((camera.extent is not None) & ~found[..., None])
    ] = np.inf
    flow[rays._refractions == 0] = 0
    return flow.astype(np.float32)


def hit_colors(tables: Compiled, hits: NDArray[Any]) -> NDArray[np.float32]:
    """The material's colour at each hit, as linear sRGB under D65."""
    colors: NDArray[np.float32] = hits["rgb"].copy()
    for row in np.unique(hits["row"]).tolist():
        if row in tables.spectrum_of_row:
            colors[hits["row"] == row] *= under_white(tables.spectrum_of_row[row])
    return colors


def _albedo(tables: Compiled, hits: NDArray[Any]) -> NDArray[np.float32]:
    """Glass is white, a metal is seen head on, and an emitter is black."""
    fixed = np.full((len(tables.materials) + 1, 3), np.nan)
    ids = hits["material"]
    for i in np.unique(ids[ids > 0]).tolist():
        material = tables.materials[i - 1]
        if isinstance(material, Metal):
            fixed[i] = metal_color(material.name)
        elif isinstance(material, Glass | Emitter):
            fixed[i] = isinstance(material, Glass)
    return np.where(np.isnan(fixed[ids]), hit_colors(tables, hits), fixed[ids]).astype(np.float32)


@functools.cache
def metal_color(name: str) -> Floats:
    """Head on."""
    nm = color.d65().wavelength_nm
    n, k = metal_ior(name, nm)
    return under_white(Spectrum(nm, fresnel(1, n + 1j * k)))


def under_white(reflectance: Spectrum) -> Floats:
    nm = np.arange(360.25, 780, 0.5)
    bars = color.observer(nm) * color.d65()(nm)
    rgb: Floats = color.XYZ_TO_RGB @ (bars @ reflectance(nm)) / bars[1].sum()
    return rgb
