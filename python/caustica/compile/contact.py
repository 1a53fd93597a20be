"""Surfaces that coincide.

Which of two coincident surfaces a ray meets first is decided by rounding. So glass that may touch
another object swells by some millionths of its size: touching becomes overlapping, which ranks
resolve, and a floor level with the bottom of a pool lies in the water. Emitters swell too, so that
a lamp flush with a ceiling is in front of it, and portals do, to be in front of both.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..scene.portals import Threshold
from ..shading.materials import Emitter, Glass
from .layout import Layout

Indices = NDArray[np.intp]

_WINDOW = 64  # where more boxes than this overlap at one place, each is paired with this many
_LEVELS = 8


class Contacts(NamedTuple):
    rank: Indices  # the higher fills an overlap
    swell: Floats  # (n, 3): how far each surface moves outward, by axis
    pairs: Indices  # (m, 2): objects whose bounds meet, the lower rank first


def find_contacts(layout: Layout) -> Contacts:
    materials = [item.material for item in layout.objects]
    tier = np.array(
        [
            isinstance(m, Glass) + 2 * isinstance(m, Emitter) + 3 * isinstance(m, Threshold)
            for m in materials
        ],
        np.intp,
    )
    priority = np.array([item.priority for item in layout.objects], np.int64)
    volume = np.log(layout.half + layout.size[:, None] * 1e-9).sum(axis=1).round(6)
    order = np.lexsort((-volume, priority, tier))
    rank = np.argsort(order)
    swell = np.zeros_like(layout.half)
    if not tier.any() or len(order) < 2:
        return Contacts(rank, swell, np.empty((0, 2), np.intp))

    # Enough to clear its own rounding; and, within reason, that of long rays and large neighbours.
    thickness = np.where(layout.half > 0, layout.half, layout.size[:, None])
    reach = (np.abs(layout.center) + layout.half).max()
    step = np.maximum(4 * layout.slack, np.minimum(reach * 2.0**-18, thickness * 2.0**-16))
    low, high = layout.center - layout.half - step, layout.center + layout.half + step
    found = np.concatenate(list(_meeting(order, low, high, tier > 0)))
    keys = np.unique(rank[found[:, 1]] * len(order) + rank[found[:, 0]])
    pairs = order[np.column_stack([keys % len(order), keys // len(order)])]

    _spread_levels(swell, step, pairs, tier, priority)
    swell[[i for i, water in layout.waters.items() if water.size is None]] = 0
    _clear_flush_faces(swell, step, pairs, layout)
    return Contacts(rank, swell, pairs)


def _spread_levels(
    swell: Floats, step: Floats, pairs: Indices, tier: Indices, priority: NDArray[np.int64]
) -> None:
    """Neighbours swell by different numbers of steps, or faces in one plane would stay in one."""
    level = np.zeros(len(swell), np.intp)
    level[pairs[tier[pairs] > 0]] = 1
    below: dict[int, list[int]] = {}
    for lower, upper in pairs[tier[pairs[:, 0]] > 0].tolist():
        below.setdefault(upper, []).append(lower)
    for upper, lowers in below.items():  # in order of rank
        outranked = (tier[lowers] < tier[upper]) | (priority[lowers] < priority[upper])
        taken, count = set(level[lowers].tolist()), level[lowers][outranked].max(initial=0) + 1
        while count in taken:
            count += 1
        level[upper] = count
    swell += np.where(level > 0, (level - 1) % _LEVELS + 1, 0)[:, None] * step


def _clear_flush_faces(swell: Floats, step: Floats, pairs: Indices, layout: Layout) -> None:
    """A small object flush with a large one's face, such as a cavity, must reach through it."""
    lower, upper = pairs[swell[pairs[:, 0]].any(axis=1)].T
    apart = np.abs(layout.center[upper] - layout.center[lower])
    within = (apart < layout.half[lower]).all(axis=1, keepdims=True)
    flush = within & (np.abs(apart + layout.half[upper] - layout.half[lower]) < swell[lower])
    flush |= (layout.half[upper] == 0) & (np.abs(apart - layout.half[lower]) < swell[lower])
    for pair, axis in zip(*np.nonzero(flush), strict=True):
        i, j = lower[pair], upper[pair]
        needed = min(swell[i, axis] + step[j, axis], layout.size[j] * 2.0**-10)
        swell[j, axis] = max(swell[j, axis], needed)


def _meeting(
    boxes: Indices, low: Floats, high: Floats, swells: NDArray[np.bool_]
) -> Iterator[Indices]:
    """Pairs of `boxes`, in their order, that meet and whose second swells; some more than once."""
    if not swells[boxes].any():
        return
    if len(boxes) > _WINDOW:
        cut = np.median(low[boxes] + high[boxes], axis=0) / 2
        left, right = low[boxes] < cut, high[boxes] >= cut
        larger = np.maximum(left.sum(axis=0), right.sum(axis=0))
        axis = larger.argmin()
        if larger[axis] < 0.8 * len(boxes):
            for side in (left, right):
                yield from _meeting(boxes[side[:, axis]], low, high, swells)
            return
    second = np.flatnonzero(swells[boxes])[:, None]
    first = np.hstack([second - 1 - np.arange(min(len(boxes), _WINDOW)), 0 * second])
    a, b = boxes[np.maximum(first, 0)], boxes[np.broadcast_to(second, first.shape)]
    meet = (a != b) & ((low[a] <= high[b]) & (low[b] <= high[a])).all(axis=-1)
    yield np.column_stack([a[meet], b[meet]])
