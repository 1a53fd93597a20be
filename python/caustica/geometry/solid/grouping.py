"""Vectorised sorting, grouping and connected components, for meshes with millions of faces."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...base.values import Floats

Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]

_CHUNK_SIZE = 8192  # elements; small enough for the temporaries of a chunk to stay in cache


def chunks(count: int) -> list[slice]:
    """Slices that cover range(count), for cache-friendly array arithmetic."""
    return [slice(start, start + _CHUNK_SIZE) for start in range(0, count, _CHUNK_SIZE)]


def argsort(keys: Ints) -> Ints:
    """A stable argsort of non-negative keys.

    `np.sort` is several times faster than `np.argsort`, so each key is sorted with its index packed
    into its low bits. Keys too wide for that take several passes, as in an LSD radix sort.
    """
    index = order = np.arange(len(keys))
    index_bits = len(keys).bit_length()
    for shift in range(0, int(keys.max(initial=0)).bit_length(), 63 - index_bits):
        packed = (keys[order] >> shift if shift else keys) & ((1 << 63 - index_bits) - 1)
        packed <<= index_bits
        packed |= index
        packed.sort()
        packed &= (1 << index_bits) - 1
        order = order[packed] if shift else packed
    return order


def run_starts(keys: Ints) -> Flags:
    """A mask of the first element of each run of equal keys."""
    starts = np.ones(len(keys), dtype=bool)
    starts[1:] = keys[1:] != keys[:-1]
    return starts


def group(keys: Ints) -> tuple[Ints, Ints]:
    """Group equal keys: a label for each key, ascending with it, and each group's first index."""
    order = argsort(keys)
    starts = run_starts(keys[order])
    label = np.empty_like(order)
    label[order] = np.cumsum(starts) - 1
    return label, order[starts]


def find_pairs(keys: Ints) -> tuple[Ints, Ints]:
    """The two indices of every key that occurs exactly twice."""
    order = argsort(keys)
    starts = np.append(run_starts(keys[order]), True)
    first = np.flatnonzero(starts[:-2] & ~starts[1:-1] & starts[2:])
    return order[first], order[first + 1]


def sum_by_label(label: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of `values` for each label."""
    return np.bincount(label, values, count).astype(np.float64, copy=False)


def expand_ranges(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with start[i] <= j < stop[i]."""
    size = stop - start
    i = np.repeat(np.arange(len(size)), size)
    return i, np.arange(len(i)) + (stop - np.cumsum(size))[i]


def connected_components(
    count: int, a: Ints, b: Ints, differ: Flags | None = None
) -> tuple[Ints, Flags]:
    """Label the connected components of a graph with edges a-b, and 2-colour its nodes.

    The ends of an edge get different colours where `differ` is set and equal colours elsewhere, as
    far as that is consistent. Each round hooks every node to its lowest neighbour and contracts the
    resulting trees, so the number of rounds is logarithmic.
    """
    if differ is None:
        differ = np.zeros(len(a), dtype=bool)
    nodes = np.arange(count)
    if not len(a):
        return nodes, np.zeros(count, dtype=bool)
    hook = 2 * nodes  # 2 × parent, plus 1 if the parent has the other colour
    np.minimum.at(hook, np.maximum(a, b), 2 * np.minimum(a, b) + differ)
    parent, colour = hook >> 1, (hook & 1).astype(bool)
    while not np.array_equal(grandparent := parent[parent], parent):
        colour ^= colour[parent]
        parent = grandparent
    roots = np.cumsum(parent == nodes)
    tree = (roots - 1)[parent]
    if roots[-1] == 1:
        return tree, colour
    crossing = np.flatnonzero(tree[a] != tree[b])
    a, b, differ = a[crossing], b[crossing], differ[crossing]
    label, tree_colour = connected_components(
        int(roots[-1]), tree[a], tree[b], differ ^ colour[a] ^ colour[b]
    )
    return label[tree], colour ^ tree_colour[tree]
