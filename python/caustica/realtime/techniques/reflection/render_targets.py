"""What reflections and portals share: passes that are drawn into textures."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from caustica.realtime.pipeline.viewpoint import Viewpoint

Mask = NDArray[np.bool_]


def covering(viewpoint: Viewpoint, mask: Mask, resolution: float) -> tuple[Viewpoint, Mask]:
    """The least part of a scaled view that holds the texels which the mask's pixels will filter;
    and those texels. The mask must not be empty."""
    film, needed = viewpoint.scaled(resolution), mask
    for size in film.shape:
        if size != len(needed):
            places = (np.arange(len(needed)) + 0.5) * size / len(needed) - 0.5
            sources, needed = needed, np.zeros((size, needed.shape[1]), bool)
            for source, place in zip(sources, places, strict=True):
                needed[max(int(np.floor(place)), 0) : int(np.ceil(place)) + 1] |= source
        needed = needed.T
    (top, bottom), (left, right) = (np.flatnonzero(needed.any(axis=a))[[0, -1]] for a in (1, 0))
    needed = needed[top : bottom + 1, left : right + 1].copy()
    return replace(film.shifted(left, top), height=len(needed), width=needed.shape[1]), needed
