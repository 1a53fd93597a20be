"""The reader of Mitsuba 3's XML scenes.

`document` turns the files into a graph of `Plugin`s. `shapes`, `bsdfs`, `colors`, `emitters` and
`sensors` each have a table from a plugin's type to its reader, so a new type is one function and
one row. A type with no row, or a property that no reader asks for, is reported in `Model.skipped`.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ...base.values import Floats
from ...geometry.shapes import affine, compose
from ...shading.materials import Emitter
from ..model import Model
from .document import read_scene
from .emitters import read_light
from .plugin import Plugin
from .sensors import is_mirrored, read_sensor
from .shapes import read_objects

# A limit on a path's segments is reported up to this. Beyond it, even walls that reflect 85% have
# passed on under 1% of the light.
_MAX_NOTED_DEPTH = 30


def read_mitsuba(path: Path, to_world: Floats, parameters: Mapping[str, str]) -> Model:
    """Reads a file. `to_world` is the 3 × 4 matrix from its axes and units to the scene's."""
    try:
        return _read_model(read_scene(path, parameters), to_world)
    except (ValueError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ValueError(f"cannot read {path} as a Mitsuba scene: {cause}") from None


def _read_model(scene: Plugin, to_world: Floats) -> Model:
    with scene.reading():
        scene.plugins("bsdf", "texture", "spectrum", "medium", "phase", "volume")  # declarations
        plugins = scene.plugins("sensor")
        if plugins and is_mirrored(plugins[0]):
            scene.note("The camera is mirrored, so the scene is mirrored in x to give its picture.")
            to_world = compose(to_world, affine(np.diag([-1, 1, 1])))
        objects = read_objects(scene, to_world)
        lights = [light for p in scene.plugins("emitter") if (light := read_light(p, to_world))]
        bounds = Model(objects if plugins else ()).bounds
        sensors = [sensor for p in plugins if (sensor := read_sensor(p, to_world, bounds))]
        for integrator in scene.plugins("integrator"):
            integrator.read(_INTEGRATORS, fate="replaced by caustica's")
    notes = scene.context.notes
    if not (objects or lights or sensors):
        raise ValueError(
            " ".join(["it has no shapes, emitters or sensors.", *dict.fromkeys(notes)])
        )
    return Model(
        objects,
        lights,
        [sensor.camera for sensor in sensors],
        notes,
        fov_axis=sensors[0].fov_axis if sensors else "y",
        is_self_lit=any(isinstance(item.material, Emitter) for item in objects),
    )


def _integrator(plugin: Plugin) -> None:
    """A model holds no render settings, so this only reports those that change the picture."""
    plugin.ignore("rr_depth", "block_size", "samples_per_pass", "timeout")
    plugin.ignore("shading_samples", "emitter_samples", "bsdf_samples")
    plugin.assume("hide_emitters", "false")
    depth = 2 if plugin.type == "direct" else plugin.integer("max_depth", -1)
    if 0 < depth <= _MAX_NOTED_DEPTH:
        plugin.note(f"The file limits its paths; for its picture, render with max_depth={depth}.")


_INTEGRATORS = dict.fromkeys(("direct", "path", "ptracer", "volpath", "volpathmis"), _integrator)
