"""A rough survey of what the main view sees, by which techniques size themselves."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caustica.base.values import Floats

from ..scene.lights import Lamp
from .raster import Raster
from .view import View

_CELLS = 64  # along the film's longer side


class Seen(NamedTuple):
    """points, depths: (n, 3) and (n,), on the opaque surfaces and on the nearest ones."""

    points: Floats
    depths: Floats


def seen(view: View) -> Seen:
    """The same for all the views of a frame. It reaches the very edges of the film."""

    def survey() -> Seen:
        coarse = view.main.scaled(_CELLS / max(view.main.shape)).shifted(-0.5, -0.5)
        coarse = replace(coarse, width=coarse.width + 1, height=coarse.height + 1)
        within = view.subview(coarse, hidden=frozenset())
        raster = Raster(within)
        opaque = raster.add([draw for draw in within.draws if not draw.is_clear]).z.copy()
        z = np.array([opaque, raster.add([draw for draw in within.draws if draw.is_clear]).z])
        _, rows, columns = found = np.nonzero(np.isfinite(z) & (z > 0))
        depths = z[found].astype(float)
        return Seen(coarse.points(columns + 0.5, rows + 0.5, depths), depths)

    return view.once("seen", survey)


def strength_at(view: View, lamp: Lamp, points: Floats) -> Floats:
    """(n,): times the lamp's colour, the irradiance on a plane that faces it."""
    strength = view.run("lamp_strength", (1, len(points)), position=points, lamp=lamp.packed)
    return np.asarray(strength[0], float)


def is_among_brightest(view: View, lamp: Lamp, count: int) -> bool:
    """By the light that they put on what the main view sees."""

    def light(other: Lamp) -> float:
        return float(other.color.sum() * strength_at(view, other, seen(view).points).sum())

    lamps = view.world.lamps
    if len(lamps) <= count:
        return True
    return lamp in view.once("brightest", lambda: sorted(lamps, key=light, reverse=True))[:count]
