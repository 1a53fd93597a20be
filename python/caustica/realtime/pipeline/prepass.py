"""A coarse depth prepass of the main view, from which techniques choose their scales."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caustica.base.values import Floats

from ..scene.lights import Lamp
from .raster import Raster
from .view import View

_RESOLUTION = 64  # pixels along the longer side; enough for medians and for fitting frusta


class VisiblePoints(NamedTuple):
    """(n, 3) positions and (n,) depths, on both the opaque and the nearest surfaces."""

    points: Floats
    depths: Floats


def visible_points(view: View) -> VisiblePoints:
    """Computed once a frame. The samples extend to the very edges of the film."""

    def prepass() -> VisiblePoints:
        coarse = view.main.scaled(_RESOLUTION / max(view.main.shape)).shifted(-0.5, -0.5)
        coarse = replace(coarse, width=coarse.width + 1, height=coarse.height + 1)
        subview = view.subview(coarse, hidden=frozenset())
        raster = Raster(subview)
        opaque = raster.add([draw for draw in subview.draws if not draw.is_clear]).z.copy()
        z = np.array([opaque, raster.add([draw for draw in subview.draws if draw.is_clear]).z])
        _, rows, columns = found = np.nonzero(np.isfinite(z) & (z > 0))
        depths = z[found].astype(float)
        return VisiblePoints(coarse.points(columns + 0.5, rows + 0.5, depths), depths)

    return view.once(VisiblePoints, prepass)


def attenuation_at(view: View, light: Lamp, points: Floats) -> Floats:
    """(n,) factors on the light's colour that give the irradiance on a plane facing it."""
    attenuation = view.run(
        "light_attenuation", (1, len(points)), position=points, light=light.packed
    )
    return np.asarray(attenuation[0], float)


def is_among_brightest(view: View, light: Lamp, count: int) -> bool:
    """Whether it is one of the `count` lights that give most irradiance to the visible points."""

    def contribution(other: Lamp) -> float:
        return float(
            other.color.sum() * attenuation_at(view, other, visible_points(view).points).sum()
        )

    lights = view.world.lights
    if len(lights) <= count:
        return True
    return (
        light
        in view.once("brightest", lambda: sorted(lights, key=contribution, reverse=True))[:count]
    )
