"""A camera that shows what a scene is about."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import Floats, axes_facing, instance
from ..compile import layout_of
from ..compile.layout import Layout
from ..instruments.rays import intersect
from ..instruments.tracing import look_through
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..shading.lights import PointLight, SpotLight
from ..shading.materials import Emitter

Mask: TypeAlias = NDArray[np.bool_]

_VAST = 50  # times the size of all smaller things together: it is the ground, or the sky
_THIN = 0.05  # of its length: it is a floor or a wall
_MARGIN = 1.2
_PROBES = 32  # rays along each side of a view that is on trial
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
# Toward the eye, 25° above the level. The first, from the front right, is preferred.
_SIDES = [
    (math.sin(turn), -math.cos(turn), math.tan(math.radians(25)))
    for turn in np.radians([25, -35, 85, -95, 145, -155])
]


def framing_camera(scene: Scene, width: int = 640, height: int = 360) -> Camera:
    """Of a few views of the scene's subject, the one that shows the most; indoors if need be."""
    instance("scene", scene, Scene)
    size = Camera((0, 0, 1), (0, 0, 0), width=width, height=height)  # which checks both
    shape = size.width, size.height
    layout = layout_of(scene)
    if not len(layout.ids):
        return _fitted(_CORNERS, (0, -1, 0), *shape)  # the horizon
    subject = _subject(layout)
    outdoors = [_dived(_fitted(subject, side, *shape), subject, layout) for side in _SIDES]
    camera, count = _best(scene, outdoors)
    if indoors := _indoor_views(scene, layout, *shape):
        # A box that is open along z was most likely modelled with y up.
        room = _box(layout, ~_endless(layout))
        ends = [_fitted(room, (0, 0, z), *shape, up=(0, 1, 0)) for z in (1, -1)]
        for views in (ends, indoors):
            other, other_count = _best(scene, views)
            if other_count > 1.3 * count:
                camera, count = other, other_count
    return camera


def _subject(layout: Layout) -> Floats:
    """The corners of a box about it, which leaves out lamps, the ground and the sea if it can."""
    endless = _endless(layout)
    lamps = np.array([isinstance(item.material, Emitter) for item in layout.objects])
    modest = _without_vast(layout, ~endless & ~lamps)
    sides = np.linalg.norm(layout.linear, axis=1)
    thin = layout.is_flat | (layout.half.min(axis=1) < _THIN * layout.size)
    thin |= sides.min(axis=1) < _THIN * sides.max(axis=1)
    thin[[*layout.openings, *layout.waters]] = False
    for things in (modest & ~thin, lamps & ~endless & ~thin):
        if things.any():
            reach = np.ptp(_box(layout, things), axis=0).max()
            return _box(layout, things | (modest & (layout.size <= reach)))
    for water in layout.waters.values():  # a sea, of which a few waves will do
        reach = max(3, 20 * sum(wave._reach for wave in water.waves))
        return np.asarray((*water.center, water.level) + _CORNERS * (reach, reach, 0.0))
    return _box(layout, next(chosen for chosen in (endless, modest, lamps) if chosen.any()))


def _endless(layout: Layout) -> Mask:
    """The layout's box for one of these is of a typical part."""
    endless = np.zeros(len(layout.ids), bool)
    endless[[i for i, water in layout.waters.items() if water.size is None]] = True
    endless[[i for i, shape in layout.fields.items() if shape.field._space.is_endless]] = True
    return endless


def _without_vast(layout: Layout, chosen: Mask) -> Mask:
    order = np.flatnonzero(chosen)[np.argsort(layout.size[chosen])]
    low = np.minimum.accumulate((layout.center - layout.half)[order])
    high = np.maximum.accumulate((layout.center + layout.half)[order])
    vast = layout.size[order[1:]] > _VAST * (high - low).max(axis=1)[:-1] / 2
    modest: Mask = chosen & (layout.size < layout.size[order[1:]][vast].min(initial=np.inf))
    return modest


def _box(layout: Layout, chosen: Mask) -> Floats:
    low = (layout.center - layout.half)[chosen].min(axis=0)
    high = (layout.center + layout.half)[chosen].max(axis=0)
    corners: Floats = layout.origin + np.where(_CORNERS < 0, low, high)
    return corners


def _fitted(
    corners: Floats,
    side: ArrayLike,
    width: int,
    height: int,
    fov_deg: float = 35,
    up: ArrayLike = (0, 0, 1),
) -> Camera:
    target, axes = corners.mean(axis=0), axes_facing(side, up)
    x, y, z = axes @ (corners - target).T
    slope = math.tan(math.radians(fov_deg) / 2) / _MARGIN
    distance = np.max(z + np.maximum(np.abs(x) * height / width, np.abs(y)) / slope)
    return Camera(target + distance * axes[2], target, up, fov_deg, width, height)


def _dived(view: Camera, subject: Floats, layout: Layout) -> Camera:
    """What lies deep in a murky sea can be seen only from within it."""
    (x, y, z), top = view.eye, subject[:, 2].max()
    for water in layout.waters.values():
        if water.size is None and water.scattering != 0 and top < water.level:
            z = min(z, (top + water.level) / 2)
    return Camera((x, y, z), view.target, view.up, view.fov_deg or 0, view.width, view.height)


def _indoor_views(scene: Scene, layout: Layout, width: int, height: int) -> list[Camera]:
    """From within the bounds of everything, toward the smaller things, with a roof overhead."""
    finite = ~_endless(layout)
    if not finite.any():
        return []
    room = _box(layout, finite)
    middle, half = room.mean(axis=0), np.ptp(room, axis=0) / 2
    small = finite & (layout.size < 0.6 * layout.size[finite].max())
    if not small.any() and not (np.abs(_lamps(scene, layout) - middle) < half).all(axis=1).any():
        return []
    furniture = small & [not isinstance(item.material, Emitter) for item in layout.objects]
    subject = _box(layout, furniture) if furniture.any() else room
    views = [_fitted(subject, side, width, height, 60) for side in _SIDES]
    eyes = np.clip([view.eye for view in views], middle - 0.85 * half, middle + 0.85 * half)
    roofed = look_through(scene, eyes, np.tile((0.0, 0, 1), (len(eyes), 1)), 0, 1).object >= 0
    return [
        Camera(eye, view.target, fov_deg=60, width=width, height=height)
        for eye, view, is_roofed in zip(eyes, views, roofed, strict=True)
        if is_roofed and tuple(eye) != view.target
    ]


def _lamps(scene: Scene, layout: Layout) -> Floats:
    """Where the first few are."""
    places = [light.position for light in scene.lights if isinstance(light, PointLight | SpotLight)]
    shining = [isinstance(item.material, Emitter) for item in layout.objects]
    return np.vstack([np.reshape(places, (-1, 3)), layout.center[shining] + layout.origin])[:16]


def _best(scene: Scene, views: Sequence[Camera]) -> tuple[Camera, int]:
    """The view that shows most; and how many objects it shows, with one more for a lamp nearby."""
    scores, counts = [], []
    for view in views:
        grid = [np.linspace(-1, 1, _PROBES) * reach for reach in (view.width / view.height, 1)]
        slope = math.tan(math.radians(view.fov_deg or 0) / 2)
        x, y = (slope * part.reshape(-1, 1) for part in np.meshgrid(*grid))
        right, up, back = view._axes()
        ways = x * right + y * up - back
        first = intersect(scene, view.eye, ways)
        behind = look_through(scene, np.broadcast_to(view.eye, ways.shape), ways, 0, 1).object
        ids = np.concatenate([first.object, behind])
        rays = np.unique(ids[ids >= 0], return_counts=True)[1]
        elbow_room = min(1, 2 * float(np.median(first.t)) / math.dist(view.eye, view.target))
        scores.append(np.sqrt(rays).sum() * elbow_room)  # many things count for more than one
        counts.append(len(rays))
    scores[0] *= 1.2
    best = int(np.argmax(scores))
    ways = _lamps(scene, layout_of(scene)) - views[best].eye
    ways = ways[ways.any(axis=1)]
    clear = intersect(scene, views[best].eye, ways).t > 0.95 * np.linalg.norm(ways, axis=1)
    return views[best], counts[best] + bool(clear.any())
