"""Where a lamp's shadow maps look. A point takes the first of them that holds it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from caustica.base.values import Floats, axes_facing
from caustica.realtime.pipeline.prepass import seen, strength_at
from caustica.realtime.pipeline.view import View
from caustica.realtime.pipeline.viewpoint import Viewpoint
from caustica.realtime.scene.draws import corners_of
from caustica.realtime.scene.lights import Lamp

from .casters import casters

_REACH = 10  # by default, times the median distance of what is seen
_CASCADE_RATIO = 3  # by default, of a cascade's far depth to its near one
_MOST_CASCADES = 4  # by default
_SLACK = 0.03  # of a fitted map's width, for what lies between the points of the survey
_DEEPEST = 1000  # times a parallel map's width: float32 depths then hold a tenth of a texel
_WIDEST = 0.5  # the cosine of the greatest half angle that one perspective map takes


def default_reach(view: View) -> float:
    distances = np.linalg.norm(seen(view).points - view.main.eye, axis=1)
    return _REACH * float(np.median(distances)) if len(distances) else view.world.size


@dataclass
class LightViews:
    """size: the texels across a map. border: how many more lie round it, for the filter."""

    view: View
    lamp: Lamp
    size: int
    border: int
    reach: float

    def planned(self, cascades: int | None) -> list[Viewpoint]:
        """Those fitted to the main view, and then coarse ones for whatever else is asked about."""
        points, depths = self._receivers()
        if self.lamp.is_parallel:
            return self._parallel(points, depths, cascades)
        return self._fitted(points) + self._all_round()

    def _receivers(self) -> tuple[Floats, Floats]:
        """What is seen and lit, drawn in to the reach."""
        (points, depths), eye = seen(self.view), self.view.main.eye
        shares = self.reach / np.maximum(np.linalg.norm(points - eye, axis=1), self.reach)
        points = eye + shares[:, None] * (points - eye)
        is_lit = strength_at(self.view, self.lamp, points) > 0
        return points[is_lit], (shares * depths)[is_lit]

    def _parallel(self, points: Floats, depths: Floats, cascades: int | None) -> list[Viewpoint]:
        """Cascades part the depths that are seen in equal ratios (Lauritzen et al. 2011)."""
        lamp, axes = self.lamp, axes_facing(self.lamp.direction, None)
        boxes = np.array([draw.bounds for draw in casters(self.view, self.view.world.draws)])
        is_finite = np.isfinite(boxes).all(axis=(1, 2))
        corners = corners_of(boxes[is_finite]).reshape(-1, 3) @ axes.T
        limits = axes @ self.view.main.eye + [[-self.reach], [self.reach]]
        first = corners[:, 2].min(initial=np.inf if is_finite.all() else limits[0, 2] - self.reach)
        if is_finite.all():
            limits = limits.clip(corners.min(axis=0), corners.max(axis=0))
        if lamp.radius:
            source = axes @ lamp.position
            limits, first = limits.clip(source - lamp.radius, source + lamp.radius), source[2]
        regions = []
        if len(points):
            ratio = depths.max() / depths.min()
            needed = np.ceil(np.log(ratio) / np.log(_CASCADE_RATIO))
            count = cascades or int(needed.clip(1, _MOST_CASCADES))
            for end in np.geomspace(depths.min(), depths.max(), count + 1)[1:]:
                regions.append(_box_about(points[depths <= end * (1 + 1e-9)] @ axes.T))
        viewpoints = []
        for region in [*regions, limits]:
            box = region[:, :2].clip(*limits[:, :2])
            if (sides := box[1] - box[0]).min() > 1e-9:
                start = max(first, region[0, 2] - _DEEPEST * sides.max())
                start -= _SLACK * sides.max() * lamp.is_sun
                corner, texel, counts = self._film(box)
                steps = axes.T * (texel, texel, 1)
                viewpoints.append(Viewpoint((*corner, start) @ axes, steps, True, *counts))
        return viewpoints

    def _fitted(self, points: Floats) -> list[Viewpoint]:
        """One about these points, if the lamp sees them in a narrow cone."""
        ways = points - self.lamp.position
        ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-300
        if not (middle := ways.sum(axis=0)).any():
            return []
        axes = axes_facing(middle, None)
        ways = ways @ axes.T
        if ways[:, 2].min() < max(np.sqrt(0.5), 1 - 0.8 * self.lamp.cap):
            return []
        box = _box_about(ways[:, :2] / ways[:, 2:])
        return [self._perspective(axes, box)] if np.ptp(box, axis=0).min() > 1e-6 else []

    def _all_round(self) -> list[Viewpoint]:
        """A spot's cone; or a cube, whose faces have half the texels across."""
        square, cosine = np.array([[-1.0, -1], [1, 1]]), 1 - self.lamp.cap
        if cosine >= _WIDEST:
            tangent = max(np.sqrt(1 - cosine**2) / cosine, 1e-6)
            return [self._perspective(axes_facing(self.lamp.direction, None), tangent * square)]
        ways = *np.eye(3), *-np.eye(3)
        return [self._perspective(axes_facing(way, None), square, 0.5) for way in ways]

    def _perspective(self, axes: Floats, box: Floats, share: float = 1) -> Viewpoint:
        """`box` is on the plane at a depth of 1."""
        (left, top), texel, counts = self._film(box, share)
        film = np.array([[texel, 0, left], [0, texel, top], [0, 0, 1]])
        return Viewpoint(self.lamp.position, axes.T @ film, False, *counts)

    def _film(self, box: Floats, share: float = 1) -> tuple[Floats, float, list[int]]:
        """Its corner, the side of a texel, and how many there are each way."""
        sides = box[1] - box[0]
        texel = sides.max() / (share * self.size)
        counts = np.ceil(sides / texel - 1e-6).astype(int) + 2 * self.border
        return box[0] - self.border * texel, texel, counts.tolist()


def _box_about(points: Floats) -> Floats:
    slack = _SLACK * np.ptp(points[:, :2], axis=0).max()
    return np.array([points.min(axis=0) - slack, points.max(axis=0) + slack])
