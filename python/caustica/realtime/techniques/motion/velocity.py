"""How the surface at each pixel has moved since the frame before."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from caustica.base.values import Floats
from caustica.realtime.pipeline.gbuffer import Image
from caustica.realtime.pipeline.view import View
from caustica.realtime.scene.draws import Draw
from caustica.realtime.scene.world import World
from caustica.scene.motion import has_any_twist, untwisted


class Motion(NamedTuple):
    """Of the nearest surface, be it glass or water, or else of the sky.

    pixels: (height, width, 2), to the right and down, from where it was to where it is.
    nearness, nearness_then: one over its depth, now and in the frame before. That is 0 for the sky;
        and −1 for what was behind the camera, whose `pixels` are 0.
    """

    pixels: Image
    nearness: Image
    nearness_then: Image


def motion_of(view: View, drawn: View | None = None) -> Motion:
    """At the pixels' centres; or at those of `drawn`, whose jitter does not count as motion."""
    if drawn is None:
        return view.once(Motion, lambda: motion_of(view, view))
    before = view.previous or view
    pixels, nearness_then = view.run(
        "motion_vectors",
        drawn.viewpoint.shape,
        object=drawn.front("object"),
        position=drawn.front("position"),
        toward=drawn.opaque.toward,
        moves=_moves(view.world, before.world),
        now=view.viewpoint.packed,
        then=before.viewpoint.packed,
    )
    return Motion(pixels, 1 / np.maximum(drawn.front("z"), np.float32(1e-30)), nearness_then)


def _moves(now: World, then: World) -> Floats:
    """By id, the affine from where each object is to where it was: its rows, and then its offset.
    One that is new, or has become another shape, counts as still."""
    moves = np.tile(np.eye(4, 3), (len(now.scene.objects), 1, 1))
    for draw, old in () if then is now else _matches(now, then):
        if old.kind != draw.kind or np.array_equal(old.matrix, draw.matrix):
            continue
        if draw.kind == "shape" and old.base != draw.base:
            continue
        items = now.scene.objects[draw.id], then.scene.objects[old.id]
        shapes = (getattr(item, "shape", None) for item in items)
        start = (
            untwisted(old.matrix, draw.matrix) if all(map(has_any_twist, shapes)) else old.matrix
        )
        linear = start[:, :3] @ np.linalg.inv(draw.matrix[:, :3])
        moves[draw.id] = *linear, start[:, 3] - linear @ draw.matrix[:, 3]
    return moves.reshape(-1, 12)


def _matches(now: World, then: World) -> Iterator[tuple[Draw, Draw]]:
    """Draws with their earlier selves: by name and by their order within it. If some of a name have
    come or gone, those that stand where one did are matched first."""
    earlier = _by_name(then)
    for name, draws in _by_name(now).items():
        olds = earlier.get(name, [])
        if len(olds) != len(draws):
            both = {d.matrix.tobytes() for d in draws} & {d.matrix.tobytes() for d in olds}
            draws, olds = ([d for d in x if d.matrix.tobytes() not in both] for x in (draws, olds))
        yield from zip(draws, olds, strict=False)


def _by_name(world: World) -> dict[str | None, list[Draw]]:
    named: dict[str | None, list[Draw]] = {}
    for draw in world.draws:
        named.setdefault(world.scene.objects[draw.id].name, []).append(draw)
    return named
