"""Resolves coincident surfaces, by dilation and priority.

Rounding would decide which of two coincident surfaces a ray hits first. So a dielectric that may
touch another object is dilated by a few millionths of its size. Contact then becomes overlap, which
priorities resolve (Schmidt and Budge 2002), and a floor level with a pool's bottom lies inside the
water. Emitters are dilated too, so that a light flush with a ceiling is in front of it; and so are
portals, to be in front of both.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base.values import Floats
from ..scene.portals import PortalSurface
from ..shading.materials import Emitter, Glass, Material
from .layout import Layout

Indices = NDArray[np.intp]

# The dilated materials, by ascending tier. A higher tier outranks a lower; all others are tier 0.
DILATED_MATERIALS = (Glass, Emitter, PortalSurface)

# Ties in priority go to the smaller bounding box.
_MIN_THICKNESS = 1e-9  # of an object's size; gives a flat box a volume
_LOG_VOLUME_DECIMALS = 6  # volumes that differ only by rounding are equal

# One step of dilation must clear the object's own rounding error. It should also clear that of
# rays as long as the scene, as far as that does not visibly thicken the object.
_STEP_OVER_ERROR = 4  # times the object's error bound
_STEP_OVER_SCENE = 2.0**-18  # of the scene's extent
_MAX_STEP_OVER_THICKNESS = 2.0**-16  # of the object's half size along the axis
_MAX_STEPS = 8  # the count of steps wraps around after this, which bounds the dilation
_MAX_FLUSH_DILATION = 2.0**-10  # of a small object's size, to protrude through a large one's face

_LEAF_SIZE = 64  # boxes; a group that cannot be split pairs each box with this many predecessors
_MAX_SPLIT_FRACTION = 0.8  # a split that leaves more of the boxes on one side is abandoned


class Contacts(NamedTuple):
    rank: Indices  # (objects,): the higher fills an overlap
    dilation: Floats  # (objects, 3) in m: how far each surface moves outward, by axis
    pairs: Indices  # (m, 2): objects whose bounds overlap, the lower rank first


def find_contacts(layout: Layout) -> Contacts:
    kinds = [type(item.material) for item in layout.objects]
    tier_of = {kind: _tier(kind) for kind in set(kinds)}
    tier = np.array([tier_of[kind] for kind in kinds], np.intp)
    priority = np.array([item.priority for item in layout.objects], np.int64)
    log_volume = np.log(layout.half + layout.size[:, None] * _MIN_THICKNESS).sum(axis=1)
    order = np.lexsort((-log_volume.round(_LOG_VOLUME_DECIMALS), priority, tier))
    rank = np.argsort(order)
    dilation = np.zeros_like(layout.half)
    if not tier.any() or len(order) < 2:
        return Contacts(rank, dilation, np.empty((0, 2), np.intp))

    thickness = np.where(layout.half > 0, layout.half, layout.size[:, None])
    extent = (np.abs(layout.center) + layout.half).max()
    step = np.maximum(
        _STEP_OVER_ERROR * layout.error_bound,
        np.minimum(extent * _STEP_OVER_SCENE, thickness * _MAX_STEP_OVER_THICKNESS),
    )
    low, high = layout.center - layout.half - step, layout.center + layout.half + step
    found = np.concatenate(list(_overlapping_pairs(order, low, high, tier > 0)))
    keys = np.unique(rank[found[:, 1]] * len(order) + rank[found[:, 0]])
    pairs = order[np.column_stack([keys % len(order), keys // len(order)])]

    dilation += _step_counts(pairs, tier, priority)[:, None] * step
    dilation[[i for i, water in layout.waters.items() if water.size is None]] = 0
    _clear_flush_faces(dilation, step, pairs, layout)
    return Contacts(rank, dilation, pairs)


def _tier(kind: type[Material]) -> int:
    return sum(n for n, base in enumerate(DILATED_MATERIALS, 1) if issubclass(kind, base))


def _step_counts(pairs: Indices, tier: Indices, priority: NDArray[np.int64]) -> Indices:
    """A greedy graph colouring: neighbours get different counts, so coplanar faces separate."""
    level = np.zeros(len(tier), np.intp)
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
    return np.where(level > 0, (level - 1) % _MAX_STEPS + 1, 0)


def _clear_flush_faces(dilation: Floats, step: Floats, pairs: Indices, layout: Layout) -> None:
    """Makes a small object that is flush with a large one's face, such as a cavity, protrude."""
    lower, upper = pairs[dilation[pairs[:, 0]].any(axis=1)].T
    offset = np.abs(layout.center[upper] - layout.center[lower])
    inside = (offset < layout.half[lower]).all(axis=1, keepdims=True)
    flush = inside & (np.abs(offset + layout.half[upper] - layout.half[lower]) < dilation[lower])
    flush |= (layout.half[upper] == 0) & (np.abs(offset - layout.half[lower]) < dilation[lower])
    for pair, axis in zip(*np.nonzero(flush), strict=True):
        i, j = lower[pair], upper[pair]
        needed = min(dilation[i, axis] + step[j, axis], layout.size[j] * _MAX_FLUSH_DILATION)
        dilation[j, axis] = max(dilation[j, axis], needed)


def _overlapping_pairs(
    boxes: Indices, low: Floats, high: Floats, is_dilated: NDArray[np.bool_]
) -> Iterator[Indices]:
    """Pairs of `boxes`, in their order, that overlap and whose second is dilated.

    Found by recursive median splits, so a pair may appear more than once.
    """
    if not is_dilated[boxes].any():
        return
    if len(boxes) > _LEAF_SIZE:
        split = np.median(low[boxes] + high[boxes], axis=0) / 2
        left, right = low[boxes] < split, high[boxes] >= split
        larger = np.maximum(left.sum(axis=0), right.sum(axis=0))
        axis = larger.argmin()
        if larger[axis] < _MAX_SPLIT_FRACTION * len(boxes):
            for side in (left, right):
                yield from _overlapping_pairs(boxes[side[:, axis]], low, high, is_dilated)
            return
    second = np.flatnonzero(is_dilated[boxes])[:, None]
    first = np.hstack([second - 1 - np.arange(min(len(boxes), _LEAF_SIZE)), 0 * second])
    a, b = boxes[np.maximum(first, 0)], boxes[np.broadcast_to(second, first.shape)]
    overlap = (a != b) & ((low[a] <= high[b]) & (low[b] <= high[a])).all(axis=-1)
    yield np.column_stack([a[overlap], b[overlap]])
