"""How a Scene shows itself in Jupyter: counts, a table and a thumbnail."""

from __future__ import annotations

import math
import threading
from html import escape

import numpy as np

from ..geometry.mesh import Mesh, Prism, Triangles
from ..geometry.shapes import Shape, Transformed
from ..imaging.preview import Picture, auto_exposure, img_tag
from ..instruments.rays import intersect
from ..rendering.frame import Frame
from ..rendering.framing import framing_camera
from ..rendering.render import render
from ..scene.camera import Camera
from ..scene.orbit import shrunk
from ..scene.portals import Portal
from ..scene.scene import Item, Object, Scene
from ..scene.water import Water
from ..sdf import Field
from ..shading.lights import Environment, PointLight, Sun
from ..shading.materials import Emitter, Fog

_WIDTH, _HEIGHT = 256, 160
_LEAST_SPP, _MOST_SPP = 6, 32
_SECONDS, _PATIENCE = 0.7, 2.0  # what the thumbnail aims to take, and the longest wait for it
_MAX_ITEMS, _MAX_TRIANGLES = 50_000, 3_000_000  # beyond, the hierarchy alone takes too long
_ROWS, _CELL = 8, 70  # of the table; the second in characters


def summary_html(scene: Scene) -> str:
    objects = [item for item in scene.items if isinstance(item, Object)]
    meshes = [base for item in objects if isinstance(base := _base(item.shape), Triangles)]
    counts = {
        "object": len(scene.objects) - len(scene.portals),
        "triangle": sum(len(mesh.faces) for mesh in meshes),
        "light": light_count(scene),
        "portal": len(scene.portals),
    }
    stored = sum({id(mesh): len(mesh.faces) for mesh in meshes}.values())
    if len(scene.items) > _MAX_ITEMS or stored > _MAX_TRIANGLES:
        thumbnail = _note("too large for a thumbnail")
    else:
        thumbnail = _thumbnail(scene) if scene.items else ""
    heading = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
    return (
        '<div style="display: flex; flex-wrap: wrap; gap: 0 1em">'
        f"<div>{thumbnail}</div><div><b>Scene</b>: {heading}{_table(scene)}</div></div>"
    )


def light_count(scene: Scene) -> int:
    """With the objects that shine."""
    materials = (item.material for item in scene.items if isinstance(item, Object))
    return len(scene.lights) + sum(isinstance(material, Emitter) for material in materials)


def _unmoved(shape: Shape) -> Shape:
    return _unmoved(shape.shape) if isinstance(shape, Transformed) else shape


def _base(shape: Shape) -> object:
    """The triangles of a mesh, without the cost of placing every other shape."""
    shape = _unmoved(shape)
    return shape._placement()[0] if isinstance(shape, Mesh | Prism) else None


def _table(scene: Scene) -> str:
    rows = [_row(item) for item in scene.items[:_ROWS]]
    if len(scene.items) > _ROWS:
        rows.append(("", f"and {len(scene.items) - _ROWS:,} more", ""))
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    # These classes keep Jupyter from reading a pair of dollar signs as mathematics.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>' if rows else ""


def _row(item: Item) -> tuple[str, str, str]:
    if isinstance(item, Object):
        shape = _unmoved(item.shape)
        kind = "Field" if isinstance(shape, Field) else type(shape).__name__
        return item.name or "", kind, repr(item.material)
    name = item.name if isinstance(item, Water | Portal) else None
    return name or "", type(item).__name__, repr(item).partition("(")[2].removesuffix(")")


def _cell(text: str) -> str:
    text = text if len(text) <= _CELL else text[: _CELL - 1] + "…"
    return f'<td style="text-align: left">{escape(text)}</td>'


def _note(text: str) -> str:
    return f'<div style="max-width: {_WIDTH}px"><small>{escape(text)}</small></div>'


def _thumbnail(scene: Scene) -> str:
    """In a thread, since neither a build nor a first sample can be cut short."""
    results = [_note("too slow for a thumbnail")]

    def work() -> None:
        try:
            results.append(_rendered(scene))
        except Exception as error:  # showing a scene must not fail; rendering it will say more
            results.append(_note(f"no thumbnail: {error}"))

    thread = threading.Thread(target=work, name="caustica-thumbnail")
    thread.start()
    thread.join(_PATIENCE)
    return results[-1]


def _rendered(scene: Scene) -> str:
    camera, notes = framing_camera(scene, _WIDTH, _HEIGHT), []

    def take(scene: Scene, shrink: int, spp: int) -> Frame:
        """With photons in proportion to the samples, so that the time is too."""
        photons = _WIDTH * _HEIGHT * spp // (2 * shrink**2)
        return render(scene, shrunk(camera, shrink), spp=spp, photons=photons, progress=False)

    trial = take(scene, 8, 4)
    if not trial.rgb.any():
        scene = _with_default_light(scene, camera)
        trial = take(scene, 8, 4)
        notes.append("default light")
    seconds = sum(trial.stats["seconds"][part] for part in ("camera", "photons", "photon_map"))
    spp = _SECONDS / seconds * 4 / 8**2  # that there is time for, at full size
    # Coarse pixels with several samples read better than fine ones with one.
    shrink = next((n for n in (1, 2) if spp * n**2 >= _LEAST_SPP), 4)
    frame = take(scene, shrink, min(max(int(spp * shrink**2), 1), _MOST_SPP))
    if exposure := auto_exposure(frame.rgb):
        notes.append(f"exposure {exposure:+}")
    pixels = frame.show(exposure).pixels.repeat(shrink, axis=0).repeat(shrink, axis=1)
    return img_tag(Picture(pixels), "the scene") + _note(", ".join(notes))


def _with_default_light(scene: Scene, camera: Camera) -> Scene:
    """A sun over the camera's shoulder; or, under a roof, a lamp beside it."""
    clear = [item for item in scene.items if not isinstance(item, Fog)]  # which could be endless
    right, up, back = camera._axes()
    toward_sun = back + up - 0.8 * right
    if np.isinf(intersect(scene, camera.eye, toward_sun).t):
        return Scene(clear, Sun(-toward_sun, 2), Environment(0.25))
    distance = math.dist(camera.eye, camera.target)
    return Scene(clear, PointLight(camera.eye, distance**2))
