"""Fewer triangles for what is far away."""

from __future__ import annotations

import functools
import math

import numpy as np

from caustica import _core
from caustica.base.values import Floats, number
from caustica.geometry.lens import Faces
from caustica.realtime.pipeline.bounds import boxes_of, stretches
from caustica.realtime.pipeline.technique import Technique
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import SEGMENTS, Draw
from caustica.realtime.scene.models import SQUARE_FACED, Model, tessellated

from .simplification import simplified
from .tessellation import Tessellation

_FEWEST_SEGMENTS = 3


class LevelOfDetail(Technique):
    """Each object is drawn with its coarsest model that strays by at most `error` pixels, at its
    distance from the main camera. Round shapes halve their segments from level to level, and meshes
    merge their vertices in cells that double. Fields and waves are left as they are.
    """

    roles = ("level of detail",)
    order = -90

    error: float = 1

    def __post_init__(self) -> None:
        self._set(error=number("error", self.error, 0, 1e6))

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        copies: dict[int, list[int]] = {}
        for n, draw in enumerate(draws):
            if draw.kind == "mesh" or (draw.kind == "shape" and draw.base not in SQUARE_FACED):
                copies.setdefault(id(draw.model), []).append(n)
        linear = np.reshape([draw.matrix for draw in draws], (-1, 3, 4))[:, :, :3]
        linear[[_is_round_only_about_z(draw) for draw in draws], :, 2] = 0
        allowed = self.error * _pixel_widths(view.main, boxes_of(draws)) / stretches(linear)
        chosen = list(draws)
        for numbers in map(np.array, copies.values()):
            for coarser, error in reversed(_levels(view, draws[numbers[0]])):
                fits = allowed[numbers] >= error
                for n in numbers[fits].tolist():
                    chosen[n] = draws[n]._replace(model=coarser)
                view.counts["simplified"] += int(fits.sum())
                numbers = numbers[~fits]
        return chosen


def _is_round_only_about_z(draw: Draw) -> bool:
    """A cylinder's length adds nothing to its error."""
    return isinstance(draw.base, int) and draw.base != _core.SHAPE_SPHERE


def _pixel_widths(viewpoint: Viewpoint, boxes: Floats) -> Floats:
    """The least move in each box that can cross a pixel, whichever way the camera turns."""
    least = np.linalg.norm(viewpoint.from_film[:, :2], -2)
    if viewpoint.is_parallel:
        return np.full(len(boxes), least)
    eye = viewpoint.eye
    distances = np.linalg.norm(eye.clip(boxes[:, 0], boxes[:, 1]) - eye, axis=1)
    corners = viewpoint.rays([0, viewpoint.width], [[0], [viewpoint.height]])[1]
    widths: Floats = least * distances / (corners**2).sum(axis=-1).max()
    return widths


def _levels(view: View, draw: Draw) -> list[tuple[Model, float]]:
    """The coarser models from the finest, with their errors in the model's own units."""
    if draw.kind == "mesh":
        make = functools.partial(simplified, draw.model)
        return view.baked("simplified", make, draw.model.vertices)
    assert isinstance(draw.base, int | Faces)
    segments = next((t.segments for t in view.techniques if isinstance(t, Tessellation)), SEGMENTS)
    levels = []
    while (segments := segments // 2) >= _FEWEST_SEGMENTS:
        nearest = math.cos(math.pi / segments)  # a chord's middle, to the axis
        if not _is_round_only_about_z(draw):
            nearest *= math.cos(math.pi / 2 / max(segments // 2, 2))
        levels.append((tessellated(draw.base, segments), 1 - nearest))
    return levels
