"""Automatic cameras.

`fit_camera` places a camera so that a set of points fills its view. `model_camera` and
`scene_camera` choose the points and the view direction: the first for a model file, all of which is
the subject, and the second for a scene, whose subject must be told from its surroundings.

The thresholds here are heuristics. They affect the composition only.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import Floats, axes_facing, instance
from ..compile import layout_of
from ..compile.layout import Layout
from ..instruments.rays import intersect
from ..instruments.tracing import trace_through_dielectrics
from ..scene.camera import Camera
from ..scene.scene import Object, Scene
from ..shading.lights import PointLight, SpotLight
from ..shading.materials import Emitter

Mask: TypeAlias = NDArray[np.bool_]


class Framing(NamedTuple):
    """How tightly a camera frames its subject."""

    fov_deg: float  # vertical field of view
    fill: float  # fraction of the image's width or height that the subject may span
    clearance: float = 0  # least depth of the nearest point, as a fraction of the subject's size


_MODEL = Framing(fov_deg=30, fill=0.88, clearance=0.1)
_EXTERIOR = Framing(fov_deg=35, fill=1 / 1.2)
_INTERIOR = Framing(fov_deg=60, fill=1 / 1.2)  # wide, since walls limit the distance


def spherical_direction(azimuth_deg: float, elevation_deg: float) -> Floats:
    """The unit vector at an azimuth from +x toward +y, and an elevation above the xy plane."""
    a, e = math.radians(azimuth_deg), math.radians(elevation_deg)
    return np.array([math.cos(a) * math.cos(e), math.sin(a) * math.cos(e), math.sin(e)])


# Candidate directions from the subject to the eye, with the preferred one first. That is a little
# to one side of -y, which is where the front of a glTF model ends up.
_MODEL_DIRECTIONS = [spherical_direction(azimuth, 15) for azimuth in (-72, 108, 18, 198)]
_SCENE_DIRECTIONS = [spherical_direction(azimuth, 25) for azimuth in (-65, -125, -5, 175, 55, 115)]

# Candidate views are compared by casting a square grid with this many rays on a side.
_MODEL_PROBE_RESOLUTION = 48
_SCENE_PROBE_RESOLUTION = 32
# The factor by which a candidate must beat the default view, so that near ties do not flip it.
_MODEL_FRONT_BIAS = 1.5  # in visible objects
_SCENE_FRONT_BIAS = 1.2  # in score
_EXTERIOR_BIAS = 1.3  # in visible objects, against views of a room

_BACKDROP_RATIO = 50  # size over that of all smaller objects together: above, a ground or a sky
_THIN_RATIO = 0.05  # thickness over length: below, a floor or a wall
_CONTENTS_RATIO = 0.6  # size over that of the largest object: below, a room's contents
_INTERIOR_EXTENT = 0.85  # fraction of a room's half size that the eye may use, to clear the walls
_MIN_SEA_RADIUS = 3  # m: how much of an empty, unbounded sea to show
_SEA_RADIUS_PER_HEIGHT = 20  # the same in wave amplitudes, so that several waves are in view
_MAX_PROBED_LIGHTS = 16  # bounds the number of shadow rays
_UNOCCLUDED = 0.95  # fraction of the distance to a light that must be clear; emitters have a size

_UNIT_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


def fit_camera(
    points: Floats,
    direction: ArrayLike,
    width: int,
    height: int,
    framing: Framing,
    *,
    target: Floats | None = None,
    up: ArrayLike = (0, 0, 1),
) -> Camera:
    """The nearest perspective camera that has all of `points` in view.

    Parameters
    ----------
    points : (n, 3) array
        World positions, in metres.
    direction : (3,) array_like
        From the target toward the eye.
    width, height : int
        The image size in pixels.
    framing : Framing
        The field of view and margins.
    target : (3,) array, optional
        The point to look at. By default it is chosen to centre the points in the image.
    up : (3,) array_like, default +z
        The camera's up vector.
    """
    axes = axes_facing(direction, up)
    local = axes @ (points if target is None else points - target).T  # rows: right, up, back
    xy, z = local[:2], local[2]
    half_height = framing.fill * math.tan(math.radians(framing.fov_deg) / 2)
    slopes = half_height * np.array([[width / height], [1]])
    # Slide each side plane of the frustum inward until it touches a point. It then crosses z = 0 at
    # `low` or `high`, and the eye must be behind the line where opposite planes meet.
    low, high = (xy - slopes * z).min(axis=1), (xy + slopes * z).max(axis=1)
    if target is not None:
        low, high = np.minimum(low, -high), np.maximum(high, -low)
    size = np.ptp(local, axis=1).max() or 1
    eye_z = max(((high - low) / 2 / slopes.ravel()).max(), z.max() + size * framing.clearance)
    if target is None:
        center = (low + high) / 2
        eye, target = (np.array([*center, d]) @ axes for d in (eye_z, (z.min() + z.max()) / 2))
    else:
        eye = target + eye_z * axes[2]
    return Camera(eye, target, up, framing.fov_deg, width, height)


def model_camera(objects: Sequence[Object], points: Floats, width: int, height: int) -> Camera:
    """A camera that frames `points`, the (n, 3) vertices of `objects`.

    It looks from the front, unless another side shows far more objects, as a room's open side does.
    """
    best = 0
    if len(objects) > 2:  # fewer cannot make a room and its contents
        size = (_MODEL_PROBE_RESOLUTION,) * 2
        rays = np.array([fit_camera(points, d, *size, _MODEL).rays() for d in _MODEL_DIRECTIONS])
        hits = intersect(Scene(objects), rays[:, 0], rays[:, 1], threads=1).object
        visible = np.array([len(np.unique(ids[ids >= 0])) for ids in hits])
        best = int(visible.argmax()) if visible.max() > _MODEL_FRONT_BIAS * visible[0] else 0
    return fit_camera(points, _MODEL_DIRECTIONS[best], width, height, _MODEL)


def scene_camera(scene: Scene, width: int = 640, height: int = 360) -> Camera:
    """The best of several views of the scene's subject, from inside if it is in a closed room."""
    instance("scene", scene, Scene)
    validated = Camera((0, 0, 1), (0, 0, 0), width=width, height=height)
    size = validated.width, validated.height
    layout = layout_of(scene)
    if not len(layout.ids):
        return _fit_box(_UNIT_CORNERS, (0, -1, 0), *size)  # looks at the horizon
    subject = _subject_corners(layout)
    exterior = [_submerge(_fit_box(subject, d, *size), subject, layout) for d in _SCENE_DIRECTIONS]
    camera, visible = _best_view(scene, exterior)
    if interior := _interior_views(scene, layout, *size):
        # A box that is open along z was most likely modelled with y up.
        room = _box_corners(layout, ~_is_unbounded(layout))
        along_z = [_fit_box(room, (0, 0, z), *size, up=(0, 1, 0)) for z in (1, -1)]
        for views in (along_z, interior):
            other, other_visible = _best_view(scene, views)
            if other_visible > _EXTERIOR_BIAS * visible:
                camera, visible = other, other_visible
    return camera


def _fit_box(
    corners: Floats,
    direction: ArrayLike,
    width: int,
    height: int,
    framing: Framing = _EXTERIOR,
    up: ArrayLike = (0, 0, 1),
) -> Camera:
    """A camera that frames a box and looks at its centre."""
    center = corners.mean(axis=0)
    return fit_camera(corners, direction, width, height, framing, target=center, up=up)


def _subject_corners(layout: Layout) -> Floats:
    """(8, 3): the subject's bounding box. Emitters, ground and sea are left out if possible."""
    unbounded, emitters = _is_unbounded(layout), _is_emitter(layout)
    foreground = _without_backdrops(layout, ~unbounded & ~emitters)
    sides = np.linalg.norm(layout.linear, axis=1)
    thin = layout.is_flat | (layout.half.min(axis=1) < _THIN_RATIO * layout.size)
    thin |= sides.min(axis=1) < _THIN_RATIO * sides.max(axis=1)
    thin[[*layout.openings, *layout.waters]] = False
    for solids in (foreground & ~thin, emitters & ~unbounded & ~thin):
        if solids.any():  # thin objects of a similar size belong to the subject too
            extent = np.ptp(_box_corners(layout, solids), axis=0).max()
            return _box_corners(layout, solids | (foreground & (layout.size <= extent)))
    for water in layout.waters.values():
        amplitude = sum(wave._max_height for wave in water.waves)
        radius = max(_MIN_SEA_RADIUS, _SEA_RADIUS_PER_HEIGHT * amplitude)
        return np.asarray((*water.center, water.level) + _UNIT_CORNERS * (radius, radius, 0.0))
    return _box_corners(layout, next(m for m in (unbounded, foreground, emitters) if m.any()))


def _is_emitter(layout: Layout) -> Mask:
    return np.array([isinstance(item.material, Emitter) for item in layout.objects], bool)


def _is_unbounded(layout: Layout) -> Mask:
    """Seas and fields of infinite extent. The layout bounds only a representative part of each."""
    unbounded = np.zeros(len(layout.ids), bool)
    unbounded[[i for i, water in layout.waters.items() if water.size is None]] = True
    unbounded[[i for i, shape in layout.fields.items() if shape.field._space.is_infinite]] = True
    return unbounded


def _without_backdrops(layout: Layout, selected: Mask) -> Mask:
    """`selected`, up to the first object, by size, that dwarfs all the smaller ones together."""
    order = np.flatnonzero(selected)[np.argsort(layout.size[selected])]
    low = np.minimum.accumulate((layout.center - layout.half)[order])
    high = np.maximum.accumulate((layout.center + layout.half)[order])
    sizes = layout.size[order[1:]]
    is_backdrop = sizes > _BACKDROP_RATIO * (high - low).max(axis=1)[:-1] / 2
    foreground: Mask = selected & (layout.size < sizes[is_backdrop].min(initial=np.inf))
    return foreground


def _box_corners(layout: Layout, selected: Mask) -> Floats:
    """(8, 3): the bounding box of the selected objects, in world space."""
    low = (layout.center - layout.half)[selected].min(axis=0)
    high = (layout.center + layout.half)[selected].max(axis=0)
    corners: Floats = layout.origin + np.where(_UNIT_CORNERS < 0, low, high)
    return corners


def _submerge(view: Camera, subject: Floats, layout: Layout) -> Camera:
    """Lowers the eye into a scattering sea that covers the subject and would hide it from above."""
    (x, y, z), top = view.eye, subject[:, 2].max()
    for water in layout.waters.values():
        if water.size is None and water.scattering != 0 and top < water.level:
            z = min(z, (top + water.level) / 2)
    return Camera((x, y, z), view.target, view.up, _EXTERIOR.fov_deg, view.width, view.height)


def _interior_views(scene: Scene, layout: Layout, width: int, height: int) -> list[Camera]:
    """Views of a room's contents from inside the scene's bounds, each with a ceiling above it."""
    bounded = ~_is_unbounded(layout)
    if not bounded.any():
        return []
    room = _box_corners(layout, bounded)
    center, half = room.mean(axis=0), np.ptp(room, axis=0) / 2
    small = bounded & (layout.size < _CONTENTS_RATIO * layout.size[bounded].max())
    has_light = (np.abs(_light_positions(scene, layout) - center) < half).all(axis=1).any()
    if not (small.any() or has_light):
        return []
    contents = small & ~_is_emitter(layout)
    subject = _box_corners(layout, contents) if contents.any() else room
    views = [_fit_box(subject, d, width, height, _INTERIOR) for d in _SCENE_DIRECTIONS]
    limit = _INTERIOR_EXTENT * half
    eyes = np.clip([view.eye for view in views], center - limit, center + limit)
    covered = (
        trace_through_dielectrics(scene, eyes, np.tile((0.0, 0, 1), (len(eyes), 1)), 0, 1).object
        >= 0
    )
    return [
        Camera(eye, view.target, fov_deg=_INTERIOR.fov_deg, width=width, height=height)
        for eye, view, is_covered in zip(eyes, views, covered, strict=True)
        if is_covered and tuple(eye) != view.target
    ]


def _light_positions(scene: Scene, layout: Layout) -> Floats:
    """(n, 3): the first few point lights, spot lights and emitters."""
    points = [light.position for light in scene.lights if isinstance(light, PointLight | SpotLight)]
    emitters = layout.center[_is_emitter(layout)] + layout.origin
    return np.vstack([np.reshape(points, (-1, 3)), emitters])[:_MAX_PROBED_LIGHTS]


def _best_view(scene: Scene, views: Sequence[Camera]) -> tuple[Camera, int]:
    """The view with the top score, and its count of visible objects, plus 1 if it sees a light."""
    scores, counts = zip(*(_score_view(scene, view) for view in views), strict=True)
    best = int(np.argmax([_SCENE_FRONT_BIAS * scores[0], *scores[1:]]))
    to_lights = _light_positions(scene, layout_of(scene)) - views[best].eye
    to_lights = to_lights[to_lights.any(axis=1)]
    hit_distance = intersect(scene, views[best].eye, to_lights).t
    sees_light = (hit_distance > _UNOCCLUDED * np.linalg.norm(to_lights, axis=1)).any()
    return views[best], counts[best] + bool(sees_light)


def _score_view(scene: Scene, view: Camera) -> tuple[float, int]:
    """A view's score and its count of visible objects, including those behind glass or water."""
    ticks = np.linspace(-1, 1, _SCENE_PROBE_RESOLUTION)
    slope = math.tan(math.radians(view.fov_deg or 0) / 2)
    grid = np.meshgrid(ticks * (view.width / view.height), ticks)
    x, y = (slope * coordinate.reshape(-1, 1) for coordinate in grid)
    right, up, back = view._axes()
    directions = x * right + y * up - back
    first = intersect(scene, view.eye, directions)
    behind = trace_through_dielectrics(
        scene, np.broadcast_to(view.eye, directions.shape), directions, 0, 1
    )
    ids = np.concatenate([first.object, behind.object])
    coverage = np.unique(ids[ids >= 0], return_counts=True)[1]
    # Penalises a view that is mostly blocked less than halfway to its target.
    openness = min(1, 2 * float(np.median(first.t)) / math.dist(view.eye, view.target))
    # The square root favours many objects over one that covers the same area.
    return np.sqrt(coverage).sum() * openness, len(coverage)
