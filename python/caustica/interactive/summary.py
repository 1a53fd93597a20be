"""The HTML representation of a Scene in Jupyter: counts, a table of items and a thumbnail."""

from __future__ import annotations

import threading
from html import escape

from ..geometry.mesh import Mesh, Prism, Triangles
from ..geometry.shapes import Shape, Transformed
from ..imaging.preview import Picture, auto_exposure, img_tag
from ..rendering.api import render
from ..rendering.default_lighting import with_preview_light
from ..rendering.frame import Frame
from ..rendering.framing import scene_camera
from ..scene.orbit import downscaled
from ..scene.portals import Portal
from ..scene.scene import Item, Object, Scene
from ..scene.water import Water
from ..sdf import Field
from ..shading.materials import Emitter
from .passes import tracing_seconds

_WIDTH, _HEIGHT = 256, 160  # of the thumbnail, in pixels
_TARGET_SECONDS = 0.7  # its render time, short enough not to hold up a notebook
_TIMEOUT = 2.0  # seconds, after which the summary is shown without it
_TRIAL_DOWNSCALE, _TRIAL_SPP = 8, 4  # of the small render that measures the scene's speed
_DOWNSCALES = (1, 2, 4)  # the finest that affords _MIN_SPP is used
_MIN_SPP = 6  # coarse pixels with several samples read better than fine ones with one
_MAX_SPP = 32  # enough for a thumbnail, so fast scenes finish early
_PHOTONS_PER_SAMPLE = 0.5  # fixed, so that the time is proportional to the samples
_MAX_ITEMS, _MAX_TRIANGLES = 50_000, 3_000_000  # with more, the BVH build alone takes too long
_MAX_ROWS, _MAX_CELL_CHARACTERS = 8, 70  # so that the table fits beside the thumbnail


def summary_html(scene: Scene) -> str:
    """The HTML for `Scene._repr_html_`. Triangles are counted once for each instance."""
    objects = [item for item in scene.items if isinstance(item, Object)]
    meshes = [base for item in objects if isinstance(base := _triangles_of(item.shape), Triangles)]
    counts = {
        "object": len(scene.objects) - len(scene.portals),
        "triangle": sum(len(mesh.faces) for mesh in meshes),
        "light": light_count(scene),
        "portal": len(scene.portals),
    }
    unique_triangles = sum({id(mesh): len(mesh.faces) for mesh in meshes}.values())
    if len(scene.items) > _MAX_ITEMS or unique_triangles > _MAX_TRIANGLES:
        thumbnail = _note("too large for a thumbnail")
    else:
        thumbnail = _thumbnail(scene) if scene.items else ""
    heading = ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items())
    return (
        '<div style="display: flex; flex-wrap: wrap; gap: 0 1em">'
        f"<div>{thumbnail}</div><div><b>Scene</b>: {heading}{_table(scene)}</div></div>"
    )


def light_count(scene: Scene) -> int:
    """The number of lights, including emissive objects."""
    materials = (item.material for item in scene.items if isinstance(item, Object))
    return len(scene.lights) + sum(isinstance(material, Emitter) for material in materials)


def _untransformed(shape: Shape) -> Shape:
    return _untransformed(shape.shape) if isinstance(shape, Transformed) else shape


def _triangles_of(shape: Shape) -> object:
    """A mesh's shared triangles, or None, without the cost of placing other kinds of shape."""
    shape = _untransformed(shape)
    return shape._placement()[0] if isinstance(shape, Mesh | Prism) else None


def _table(scene: Scene) -> str:
    rows = [_row(item) for item in scene.items[:_MAX_ROWS]]
    if len(scene.items) > _MAX_ROWS:
        rows.append(("", f"and {len(scene.items) - _MAX_ROWS:,} more", ""))
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    # These classes keep Jupyter from typesetting text between dollar signs as TeX.
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>' if rows else ""


def _row(item: Item) -> tuple[str, str, str]:
    if isinstance(item, Object):
        shape = _untransformed(item.shape)
        kind = "Field" if isinstance(shape, Field) else type(shape).__name__
        return item.name or "", kind, repr(item.material)
    name = item.name if isinstance(item, Water | Portal) else None
    return name or "", type(item).__name__, repr(item).partition("(")[2].removesuffix(")")


def _cell(text: str) -> str:
    text = text if len(text) <= _MAX_CELL_CHARACTERS else text[: _MAX_CELL_CHARACTERS - 1] + "…"
    return f'<td style="text-align: left">{escape(text)}</td>'


def _note(text: str) -> str:
    return f'<div style="max-width: {_WIDTH}px"><small>{escape(text)}</small></div>'


def _thumbnail(scene: Scene) -> str:
    """Renders in a thread with a timeout, since a BVH build or a pass cannot be interrupted."""
    results = [_note("too slow for a thumbnail")]

    def work() -> None:
        try:
            results.append(_render_thumbnail(scene))
        except Exception as error:  # a repr must not raise; `render` gives the full error
            results.append(_note(f"no thumbnail: {error}"))

    thread = threading.Thread(target=work, name="caustica-thumbnail")
    thread.start()
    thread.join(_TIMEOUT)
    return results[-1]


def _render_thumbnail(scene: Scene) -> str:
    """HTML of an image whose resolution and sample count are fitted to the time budget."""
    camera, notes = scene_camera(scene, _WIDTH, _HEIGHT), []

    def render_at(scene: Scene, downscale: int, spp: int) -> Frame:
        photons = int(_PHOTONS_PER_SAMPLE * _WIDTH * _HEIGHT * spp) // downscale**2
        small = downscaled(camera, downscale)
        return render(scene, small, spp=spp, photons=photons, progress=False)

    trial = render_at(scene, _TRIAL_DOWNSCALE, _TRIAL_SPP)
    if not trial.rgb.any():
        scene = with_preview_light(scene, camera)
        trial = render_at(scene, _TRIAL_DOWNSCALE, _TRIAL_SPP)
        notes.append("default light")
    full_size_spp = _TARGET_SECONDS / tracing_seconds(trial) * _TRIAL_SPP / _TRIAL_DOWNSCALE**2
    downscale = next((n for n in _DOWNSCALES if full_size_spp * n**2 >= _MIN_SPP), _DOWNSCALES[-1])
    frame = render_at(scene, downscale, min(max(int(full_size_spp * downscale**2), 1), _MAX_SPP))
    if exposure := auto_exposure(frame.rgb):
        notes.append(f"exposure {exposure:+}")
    pixels = frame.show(exposure).pixels.repeat(downscale, axis=0).repeat(downscale, axis=1)
    return img_tag(Picture(pixels), "the scene") + _note(", ".join(notes))
