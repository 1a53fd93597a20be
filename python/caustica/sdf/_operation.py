"""What a node of a field does: how it is written to a tape, and where its surface can be."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, TypeAlias, TypeVar, dataclass_transform

from ..base.values import Floats, Value
from ._boxes import Box, Extent, bounded
from ._node import Task
from ._tape import Point, Term

if TYPE_CHECKING:
    from ._field import Field

Operands: TypeAlias = Sequence["Field"]
_T = TypeVar("_T")

MODEST = 1e4  # metres: what is made of endless parts has an end if it is within this


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[_T]) -> type[_T]:
    """As `value_type`, for a value that is made from its fields, which are checked already."""
    return dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)


class Operation(Value):
    # Whether its values are lengths, so that a tolerance in metres means something.
    is_distance: ClassVar[bool] = True

    @property
    def size(self) -> int:
        """The fewest instructions that it takes."""
        return 0

    def lowered(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        """Its value at p, which must be exact wherever it is within `band` of zero."""
        raise NotImplementedError

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        """Of all where it is below `level`, which is not negative."""
        raise NotImplementedError


class Primitive(Operation):
    @property
    def size(self) -> int:
        return 1

    def value(self, p: Point) -> Term:
        raise NotImplementedError

    def bounds(self, level: float) -> Floats:
        raise NotImplementedError

    def own_extent(self, level: float) -> Extent:
        return bounded(self.bounds(level))

    def lowered(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        yield from ()
        return self.value(p)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        yield from ()
        return self.own_extent(level)


class Modifier(Operation):
    """Of one operand: asks it at another point, and changes its answer."""

    def inner(self, p: Point) -> Point:
        return p

    def outer(self, value: Term, p: Point) -> Term:
        return value

    def inner_level(self, level: float) -> float:
        return level

    def bounds(self, box: Floats, level: float) -> Box:
        """From the operand's at `inner_level`."""
        return box

    def lowered(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        return self.outer((yield operands[0]._lowered(self.inner(p), self.inner_level(band))), p)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        inner: Extent = yield operands[0]._extent(self.inner_level(level))
        box = None if inner.box is None else self.bounds(inner.box, level)
        if inner.is_bounded or box is None or abs(box).max() < MODEST:
            return bounded(box)
        return Extent(box, None if inner.core is None else self.bounds(inner.core, level))
