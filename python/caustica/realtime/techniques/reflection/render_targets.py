"""Scissored render targets, for reflections and portals."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from caustica.realtime.pipeline.viewpoint import Viewpoint

Mask = NDArray[np.bool_]


def scissored(viewpoint: Viewpoint, mask: Mask, resolution: float) -> tuple[Viewpoint, Mask]:
    """The smallest crop of the scaled view that bilinear lookups from the pixels of `mask` read.

    Returns the cropped viewpoint, and the mask of the texels read. `mask` must not be empty.
    """
    film, needed = viewpoint.scaled(resolution), mask
    for size in film.shape:
        if size != len(needed):
            positions = (np.arange(len(needed)) + 0.5) * size / len(needed) - 0.5
            sources, needed = needed, np.zeros((size, needed.shape[1]), bool)
            for source, position in zip(sources, positions, strict=True):
                needed[max(int(np.floor(position)), 0) : int(np.ceil(position)) + 1] |= source
        needed = needed.T
    (top, bottom), (left, right) = (np.flatnonzero(needed.any(axis=a))[[0, -1]] for a in (1, 0))
    needed = needed[top : bottom + 1, left : right + 1].copy()
    return replace(film.shifted(left, top), height=len(needed), width=needed.shape[1]), needed
