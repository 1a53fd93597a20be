"""Sorting, grouping and connected components of millions of items, in short NumPy calls."""

from __future__ import annotations

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats

Ints: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]


def chunks(count: int) -> list[slice]:
    """Slices of range(count), short enough for arithmetic on them to stay in the cache."""
    return [slice(start, start + 8192) for start in range(0, count, 8192)]


def argsort(keys: Ints) -> Ints:
    """The stable order of non-negative keys.

    NumPy sorts values several times faster than it finds their order, so each key carries its
    index in its low bits. Keys too long for that are sorted a digit at a time.
    """
    index = order = np.arange(len(keys))
    low = len(keys).bit_length()
    for shift in range(0, int(keys.max(initial=0)).bit_length(), 63 - low):
        packed = (keys[order] >> shift if shift else keys) & ((1 << 63 - low) - 1)
        packed <<= low
        packed |= index
        packed.sort()
        packed &= (1 << low) - 1
        order = order[packed] if shift else packed
    return order


def changes(keys: Ints) -> Flags:
    """Where each run of equal keys begins."""
    begins = np.ones(len(keys), dtype=bool)
    begins[1:] = keys[1:] != keys[:-1]
    return begins


def group(keys: Ints) -> tuple[Ints, Ints]:
    """The group of each key, numbered in rising order of key, and each group's first member."""
    order = argsort(keys)
    begins = changes(keys[order])
    label = np.empty_like(order)
    label[order] = np.cumsum(begins) - 1
    return label, order[begins]


def couples(keys: Ints) -> tuple[Ints, Ints]:
    """The two positions of every key that occurs exactly twice."""
    order = argsort(keys)
    begins = np.append(changes(keys[order]), True)
    at = np.flatnonzero(begins[:-2] & ~begins[1:-1] & begins[2:])
    return order[at], order[at + 1]


def total(label: Ints, values: Floats, count: int = 0) -> Floats:
    """The sum of `values` for each label."""
    return np.bincount(label, values, count).astype(np.float64, copy=False)


def ranges(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    """Every (i, j) with start[i] <= j < stop[i]."""
    size = stop - start
    i = np.repeat(np.arange(len(size)), size)
    return i, np.arange(len(i)) + (stop - np.cumsum(size))[i]


def components(count: int, a: Ints, b: Ints, differ: Flags | None = None) -> tuple[Ints, Flags]:
    """The connected component of each node, given links a-b, and a colour for each node.

    The colours at the ends of a link differ where `differ` says so, as far as that is possible.
    Each round hooks nodes to their lowest neighbour and contracts the trees that result, so the
    number of rounds is logarithmic.
    """
    if differ is None:
        differ = np.zeros(len(a), dtype=bool)
    nodes = np.arange(count)
    if not len(a):
        return nodes, np.zeros(count, dtype=bool)
    hook = 2 * nodes  # twice the parent, plus 1 if its colour is the other one
    np.minimum.at(hook, np.maximum(a, b), 2 * np.minimum(a, b) + differ)
    parent, colour = hook >> 1, (hook & 1).astype(bool)
    while not np.array_equal(grandparent := parent[parent], parent):
        colour ^= colour[parent]
        parent = grandparent
    roots = np.cumsum(parent == nodes)
    tree = (roots - 1)[parent]
    if roots[-1] == 1:
        return tree, colour
    between = np.flatnonzero(tree[a] != tree[b])
    a, b, differ = a[between], b[between], differ[between]
    label, turn = components(int(roots[-1]), tree[a], tree[b], differ ^ colour[a] ^ colour[b])
    return label[tree], colour ^ turn[tree]
