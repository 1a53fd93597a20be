"""Constructive solid geometry: union, intersection and difference, hard or smooth."""

from __future__ import annotations

import functools

from ._boxes import Extent, bounded, box_intersection, box_union
from ._node import Task
from ._operation import FINITE_RADIUS, Operands, Operation, record
from ._tape import Point, Term, maximum, minimum


def _second_is_deeper(operands: Operands) -> bool:
    return len(operands) == 2 and operands[1]._depth > operands[0]._depth


@record
class Boolean(Operation):
    """A left fold over the operands. Two values blend where they differ by less than `smooth`."""

    smooth: float

    def combine(self, a: Term, b: Term, keep_paint: bool) -> Term:
        """With `keep_paint`, a surface that b cuts into a takes a's paint."""
        raise NotImplementedError

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        band += self.smooth
        second: Term | None = None
        if _second_is_deeper(operands):  # the deeper goes first, which takes fewer registers
            second = yield operands[1]._lower(p, band)
        value: Term = yield operands[0]._lower(p, band)
        first_is_painted = bool(p[0].tape.palette) and operands[0]._has_opaque_paint
        for operand in operands[1:]:
            other = second or (yield operand._lower(p, band))
            value = self.combine(value, other, first_is_painted and not operand._has_opaque_paint)
        return value


@record
class Union(Boolean):
    def combine(self, a: Term, b: Term, keep_paint: bool) -> Term:
        return minimum(a, b, self.smooth)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        """A blend is below `level` only where one operand is, or the other is below `level` plus
        `smooth`. The deeper gets no margin, so that margins do not add up along a chain."""
        deeper = int(_second_is_deeper(operands))
        extents: list[Extent] = []
        for i, operand in enumerate(operands):
            extents.append((yield operand._extent(level + (0 if i == deeper else self.smooth))))
        box = box_union(extent.box for extent in extents)
        if all(extent.is_bounded for extent in extents):
            return bounded(box)
        return Extent(box, box_union(extent.core for extent in extents))


@record
class Intersection(Boolean):
    def combine(self, a: Term, b: Term, keep_paint: bool) -> Term:
        return maximum(a, b, self.smooth, keep_paint=keep_paint)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        extents: list[Extent] = []
        for operand in operands:
            extents.append((yield operand._extent(level)))
        box = functools.reduce(box_intersection, (extent.box for extent in extents))
        if box is None or any(e.is_bounded for e in extents) or abs(box).max() < FINITE_RADIUS:
            return bounded(box)
        return Extent(box, box_union(extent.core for extent in extents))


@record
class Difference(Boolean):
    def combine(self, a: Term, b: Term, keep_paint: bool) -> Term:
        return maximum(a, -b, self.smooth, keep_paint=keep_paint)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        extent: Extent = yield operands[0]._extent(level)
        return extent


@record
class Territory(Difference):
    """One material's region of a field: its own parts, and the nearer half of each blend.

    The operands are the whole field, this material's parts and all the other parts. The region
    overlaps its neighbours by `smooth` metres.
    """

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        values: list[Term] = []
        for operand in operands:
            values.append((yield operand._lower(p, band)))
        whole, own, others = values
        return maximum(whole, own - maximum(others, 0) - self.smooth)
