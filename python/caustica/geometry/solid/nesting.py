"""Which closed pieces of a mesh are cavities in other pieces."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from caustica.base.values import Floats
from caustica.geometry.solid.grouping import Flags, Ints, argsort, components, group, ranges
from caustica.geometry.solid.surface import TOLERANCE, Triangles

# About this many faces, over all pieces, are tested for lying inside another piece.
PROBED_FACES = 1 << 13
# Pairs of a point and a box are made this many at a time.
BATCH = 1 << 18
# Rays run along the last of these axes, which is askew so that it grazes no edge of a model.
SKEW = np.linalg.qr([[0.83, -0.29, 0.41], [0.37, 0.91, 0.23], [-0.47, 0.11, 0.89]])[0].T


def cavities(points: Floats, corners: Ints, piece: Ints) -> Flags:
    """Whether each piece is nested to an odd depth, given the faces of pieces wound outward."""
    count = int(piece.max()) + 1
    low, high = np.full((3, count), np.inf), np.full((3, count), -np.inf)
    outermost = np.zeros((6, count), dtype=np.int64)  # a face on each wall of each piece's box
    for k in range(3):
        values = points[k][corners]
        for bound, extreme, faces in (
            (low, np.minimum, outermost[k]),
            (high, np.maximum, outermost[k + 3]),
        ):
            reach = extreme.reduce(values)
            extreme.at(bound[k], piece, reach)
            at = np.flatnonzero(reach == bound[k][piece])
            faces[piece[at]] = at
    is_inner, is_outer = _boxed(low, high)
    if not is_inner.any():
        return is_inner

    share = max(PROBED_FACES / is_inner.sum(), 2) / np.maximum(np.bincount(piece), 1)
    chosen = np.random.default_rng(0).random(len(piece)) < (share * is_inner)[piece]
    chosen[outermost[:, is_inner]] = True
    probes, owner = _probes(points, corners[:, chosen]), np.tile(piece[chosen], 4)

    walls = is_outer[piece]
    probe, outer = _enclosures(SKEW @ probes, SKEW @ points, corners[:, walls], piece[walls])
    pair, first = group(owner[probe] * count + outer)
    inner, outer = owner[probe[first]], outer[first]
    nested = (np.bincount(pair) == np.bincount(owner)[inner]) & _fits(low, high, inner, outer)
    inner, outer = inner[nested], outer[nested]

    # A piece is the opposite of its most deeply nested container.
    deepest = np.full(count, -1)
    np.maximum.at(deepest, inner, np.bincount(inner, minlength=count)[outer] * count + outer)
    inner = np.flatnonzero(deepest >= 0)
    tree, odd = components(count, inner, deepest[inner] % count, np.ones(len(inner), dtype=bool))
    root_odd = np.zeros(count, dtype=bool)
    root_odd[tree[deepest < 0]] = odd[deepest < 0]
    return odd ^ root_odd[tree]


def _fits(low: Floats, high: Floats, inner: Ints, outer: Ints) -> Flags:
    """Whether each inner box is strictly within its outer box."""
    fits = np.ones(len(inner), dtype=bool)
    for lower, upper in zip(low, high, strict=True):
        fits &= (lower[inner] > lower[outer]) & (upper[inner] < upper[outer])
    return fits


def _boxed(low: Floats, high: Floats) -> tuple[Flags, Flags]:
    """Which boxes lie within another, and which hold another."""
    is_inner, is_outer = np.zeros((2, low.shape[1]), dtype=bool)
    centre, half = SKEW @ (high + low) / 2, np.abs(SKEW) @ (high - low) / 2
    for inner, outer in _overlaps(centre, centre - half, centre + half):
        fits = _fits(low, high, inner, outer)
        is_inner[inner[fits]] = is_outer[outer[fits]] = True
    return is_inner, is_outer


def _probes(points: Floats, corners: Ints) -> Floats:
    """The corners and centres of faces, lifted so that a piece that touches a wall is not in it."""
    a, b, c = (points[:, corner] for corner in corners)
    lift = TOLERANCE * Triangles(points, corners).normal
    return np.hstack([p + lift for p in (a, b, c, (a + b + c) / 3)])


def _enclosures(probes: Floats, points: Floats, corners: Ints, piece: Ints) -> tuple[Ints, Ints]:
    """Every probe and piece where a ray from the one crosses the other an odd number of times.

    Rays go both up and down, and either one will do, since the other may leave through a hole.
    """
    count = int(piece.max()) + 1
    x, y, z = (p[corners] for p in points)
    low, high = np.array([x.min(axis=0), y.min(axis=0)]), np.array([x.max(axis=0), y.max(axis=0)])
    bottom, top = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(bottom, piece, z.min(axis=0))
    np.maximum.at(top, piece, z.max(axis=0))
    found = []
    for probe, face in _overlaps(probes, low, high):
        height, owner = probes[2][probe], piece[face]
        near = np.flatnonzero((bottom[owner] < height) & (height < top[owner]))
        probe, face = probe[near], face[near]
        dx, dy = x.take(face, axis=1) - probes[0][probe], y.take(face, axis=1) - probes[1][probe]
        weight = np.array([dx[k - 2] * dy[k - 1] - dx[k - 1] * dy[k - 2] for k in range(3)])
        hit = np.flatnonzero((weight > 0).all(axis=0) | (weight < 0).all(axis=0))
        probe, face, weight = probe[hit], face[hit], weight.take(hit, axis=1)
        above = (np.abs(weight) * (z.take(face, axis=1) - probes[2][probe])).sum(axis=0) > 0
        found.append(2 * (probe * count + piece[face]) + above)
    crossings = np.concatenate(found)
    ray, first = group(crossings)
    odd = crossings[first[np.bincount(ray) % 2 == 1]] // 2
    return np.divmod(odd[group(odd)[1]], count)


def _overlaps(points: Floats, low: Floats, high: Floats) -> Iterator[tuple[Ints, Ints]]:
    """Batches of (point, box) that include every point within a box, going by x and y alone.

    The points are sorted into a grid whose lines follow their density. The cells that a box
    covers in one row of it then hold a single run of points.
    """
    side = 2 * math.isqrt(points.shape[1])
    xs, ys = (np.sort(p)[np.linspace(0, len(p) - 1, side).astype(int)] for p in points[:2])
    cell = np.searchsorted(ys, points[1]) * (side + 1) + np.searchsorted(xs, points[0])
    order = argsort(cell)
    start = np.append(0, np.cumsum(np.bincount(cell, minlength=(side + 1) ** 2)))
    left, right = np.searchsorted(xs, low[0]), np.searchsorted(xs, high[0]) + 1
    bottom, top = np.searchsorted(ys, low[1]), np.searchsorted(ys, high[1]) + 1
    for box, row in _batched_ranges(bottom, top):
        row *= side + 1
        for run, at in _batched_ranges(start[row + left[box]], start[row + right[box]]):
            yield order[at], box[run]


def _batched_ranges(start: Ints, stop: Ints) -> Iterator[tuple[Ints, Ints]]:
    cuts = np.flatnonzero(np.diff(np.cumsum(stop - start) // BATCH)) + 1
    for begin, end in itertools.pairwise([0, *cuts, len(start)]):
        i, j = ranges(start[begin:end], stop[begin:end])
        yield i + begin, j
