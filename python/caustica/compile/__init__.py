"""Turns scene values into the flat tables that the core reads.

That goes in three layers, each kept with the scene and shared by the next: the surfaces with their
hierarchy; the materials and lights at some wavelengths; and the water at some time.
"""

from __future__ import annotations

import math
import os
import threading
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import OPTICS_TABLES, Store
from ..base.values import Floats
from ..scene.scene import Scene
from ..shading.materials import Material
from ..spectra.spectrum import Spectrum
from .colors import Palette
from .detector import Detector
from .fields import palettes_of
from .knots import Knots
from .layout import Layout
from .lights import Lighting, Source, add_lights, find_sources, relit
from .materials import add_materials, holds_photons, is_polished, is_smooth, is_specular
from .surfaces import surfaces_of
from .water import water_tables
from .wavelengths import Wavelengths

_KEPT_OPTICS = 6


class Compiled(NamedTuple):
    core: _core.Scene
    time: float
    layout: Layout
    swell: Floats
    wavelengths: Wavelengths | Knots
    sources: list[Source]
    materials: list[Material]  # after the vacuum
    spectrum_of_row: dict[int, Spectrum]
    face_count: int  # stored, so shared faces count once
    photon_depth: float  # the fewest segments in a path that photons could serve; or infinity
    has_echoes: bool  # as csrc/cameras/sensor.h defines them
    scatters: bool  # whether any medium does
    needs_photons: bool  # whether it has caustics that scattered rays cannot find

    @property
    def origin(self) -> Floats:
        """Where the core's origin lies."""
        return self.layout.origin

    @property
    def ids(self) -> NDArray[np.int32]:
        """The scene's id of each of the core's objects; and last, -1."""
        return np.append(self.layout.ids, np.int32(-1))


# A fork waits for any build, which would leave Embree's and TBB's locks held in the child.
building = threading.Lock()
os.register_at_fork(
    before=building.acquire, after_in_parent=building.release, after_in_child=building.release
)


def compiled(
    scene: Scene,
    time: float = 0,
    spectral: Detector | Knots | None = None,
    lighting: Lighting = "camera",
    *,
    exact: bool = False,
) -> Compiled:
    """If `exact`, nothing swells (see contact.py)."""
    with building:
        return _geometry(scene, exact).seen(time, spectral or Detector(), lighting)


def layout_of(scene: Scene) -> Layout:
    with building:
        return _geometry(scene, exact=False).layout


def _geometry(scene: Scene, exact: bool) -> Geometry:
    kept = scene._cached(_geometries)
    if exact not in kept:
        geometry = kept[exact] = Geometry(scene, exact)
        if not geometry.surfaces.would_swell:
            kept[not exact] = geometry
    return kept[exact]


class Geometry:
    """A scene's surfaces, with its own materials and lights."""

    def __init__(self, scene: Scene, exact: bool) -> None:
        self.layout = Layout(scene.objects)
        self.surfaces = surfaces_of(self.layout, exact)
        objects, contacts = self.surfaces.objects.copy(), self.surfaces.contacts
        self._swell, self._fog = self.surfaces.swell, scene.fog
        self._sources = find_sources(scene.lights, self.layout, self.surfaces.area)
        own = [item.material for item in self.layout.objects]
        for i, paints in palettes_of(self.layout).items():
            palette = [own[i], *paints]
            own[i] = max(palette, key=is_specular)  # photons are aimed by an object's own material
            objects["first_paint"][i] = len(own) - len(objects)
            own += palette
        self._materials, material_of = _distinct(own)
        self._objects, self._paints = objects, material_of[len(objects) :] + 1
        material_of = material_of[: len(objects)]
        self._around = defaultdict(set)
        for a, b in np.unique(material_of[contacts.pairs], axis=0).tolist():
            self._around[a].add(b)
            self._around[b].add(a)
        objects["material"] = material_of + 1  # after the vacuum
        for index, source in enumerate(self._sources):
            if "object" in source.fields:
                objects["light"][source.fields["object"]] = index
        self._optics: dict[object, list[Compiled]] = {}  # as first made, and at the latest time

    def seen(self, time: float, spectral: Detector | Knots, lighting: Lighting) -> Compiled:
        key = type(spectral), spectral, lighting
        kept = self._optics.pop(key, None) or [self._with_optics(time, spectral, lighting)] * 2
        self._optics = {**dict(list(self._optics.items())[1 - _KEPT_OPTICS :]), key: kept}
        if self.layout.waters and kept[1].time != time:
            core = kept[0].core.with_tables(water_tables(self.layout, self._swell, time))
            kept[1] = kept[0]._replace(core=core, time=time)
        return kept[1]

    def _with_optics(self, time: float, spectral: Detector | Knots, lighting: Lighting) -> Compiled:
        sources, materials = relit(self._sources, lighting), self._materials
        lights = [(source.spectrum, source.share) for source in sources if source.share]
        wavelengths = spectral if isinstance(spectral, Knots) else Wavelengths(lights, spectral)
        store = Store()
        store.extend("objects", self._objects)
        store.extend("paints", self._paints)
        store.extend("cdfs", self.surfaces.cdfs)
        palette = Palette(store, wavelengths)
        add_materials(store, palette, materials, self._around, self._fog, self.layout.origin)
        sends_photons = add_lights(store, palette, sources, lighting)
        tables = store.tables(OPTICS_TABLES) | water_tables(self.layout, self._swell, time)
        core = self.surfaces.core_with(tables)

        scatters = any(getattr(medium, "scattering", 0) != 0 for medium in (*materials, self._fog))
        gathers = sends_photons and (scatters or any(map(holds_photons, materials)))
        has_caustics = gathers and any(map(is_specular, materials))
        has_spots = gathers and (
            self.surfaces.has_long_routes or any(source.fields.get("width") for source in sources)
        )
        diffuses = any(holds_photons(m) and getattr(m, "albedo", 1) != 0 for m in materials)
        return Compiled(
            core,
            time,
            self.layout,
            self._swell,
            wavelengths,
            sources,
            materials,
            palette.spectrum_of_row,
            face_count=self.surfaces.face_count,
            photon_depth=2 if has_spots else 3 if has_caustics else math.inf,
            has_echoes=scatters or (diffuses and any(map(is_smooth, materials))),
            scatters=scatters,
            needs_photons=has_caustics
            and any(map(is_polished, materials))
            and not all(source.has_extent for source in sources),
        )


def _distinct(materials: list[Material]) -> tuple[list[Material], NDArray[np.intp]]:
    by_value: dict[Material, int] = {}
    by_id = {id(m): m for m in materials}  # far quicker than hashing each
    place = {key: by_value.setdefault(m, len(by_value)) for key, m in by_id.items()}
    return list(by_value), np.array([place[id(m)] for m in materials], dtype=np.intp)


def _geometries(_: Scene) -> dict[bool, Geometry]:
    return {}
