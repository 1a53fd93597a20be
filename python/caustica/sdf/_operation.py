"""The nodes of a field's expression tree, and the interface of their operations.

To add a primitive or a modifier, subclass `Primitive` or `Modifier` under `@record`, and give it a
constructor in `_shapes.py` or a method in `_field.py`. It needs no C, provided that it can be
written with the tape operations of `_tape.py`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self, TypeAlias, TypeVar, dataclass_transform

from ..base.values import Floats, Value
from ..shading.materials import Emitter, Glass, Material
from ._boxes import Box, Extent, bounded
from ._node import Node, Task, run
from ._tape import Point, Term

Operands: TypeAlias = Sequence["FieldNode"]
_T = TypeVar("_T")

# Shared subtrees let a short script describe a field of exponential size. This limit refuses one
# while it is being built, before lowering could take the time and memory.
MAX_PARTS = 200_000

# In metres. A field made from infinite operands counts as finite if its box is within this.
FINITE_RADIUS = 1e4


@dataclass_transform(frozen_default=True, eq_default=False)
def record(cls: type[_T]) -> type[_T]:
    """Like `value_type`, but generates ``__init__``: the arguments are validated already."""
    return dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)


class Operation(Value):
    """What a node computes from the point and from its operands."""

    # Whether its values are lengths, so that a tolerance in metres applies to them.
    is_distance: ClassVar[bool] = True

    @property
    def size(self) -> int:
        """The parts that it adds to a field: a low estimate of its instruction count."""
        return 0

    @property
    def paint(self) -> Material | None:
        """The material that it assigns, if any."""
        return None

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        """Emits its value at p. That must be exact wherever it is within `band` of zero."""
        raise NotImplementedError

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        """Bounds the region where its value is below `level`, which is not negative."""
        raise NotImplementedError


class Primitive(Operation):
    """A leaf. Subclasses define `value`, and `bounds` or, if they may be infinite, `own_extent`."""

    @property
    def size(self) -> int:
        return 1

    def value(self, p: Point) -> Term:
        raise NotImplementedError

    def bounds(self, level: float) -> Floats:
        raise NotImplementedError

    def own_extent(self, level: float) -> Extent:
        return bounded(self.bounds(level))

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        yield from ()
        return self.value(p)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        yield from ()
        return self.own_extent(level)


class Modifier(Operation):
    """A function of one operand f: ``map_value(f(map_point(p)), p)``."""

    def map_point(self, p: Point) -> Point:
        return p

    def map_value(self, value: Term, p: Point) -> Term:
        return value

    def operand_level(self, level: float) -> float:
        """A level that the operand is below wherever the result is below `level`."""
        return level

    def bounds(self, box: Floats, level: float) -> Box:
        """Its bounds at `level`, from the operand's at `operand_level`."""
        return box

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        value = yield operands[0]._lower(self.map_point(p), self.operand_level(band))
        return self.map_value(value, p)

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        inner: Extent = yield operands[0]._extent(self.operand_level(level))
        box = None if inner.box is None else self.bounds(inner.box, level)
        if inner.is_bounded or box is None or abs(box).max() < FINITE_RADIUS:
            return bounded(box)
        return Extent(box, None if inner.core is None else self.bounds(inner.core, level))


class FieldNode(Node):
    """An operation with its operands, and the properties of that whole subtree."""

    _operation: Operation
    _size: int  # its parts, each counted as often as it is used
    _is_distance: bool
    _is_painted: bool
    _has_opaque_paint: bool

    def __init__(self, operation: Operation, *operands: Self) -> None:
        if not isinstance(operation, Operation):
            raise TypeError("a Field is made by sdf.sphere, sdf.formula and the like")
        size = operation.size + sum(operand._size for operand in operands)
        if size > MAX_PARTS:
            raise ValueError(
                f"a field may have {MAX_PARTS:,} parts, and this would have {size:,}; "
                "use repeat for copies, or split it into several objects"
            )
        super().__init__(operation, *operands)
        paint = operation.paint
        is_opaque = paint is not None and not isinstance(paint, Glass | Emitter)
        self._set(
            _size=size,
            _is_distance=operation.is_distance and all(o._is_distance for o in operands),
            _is_painted=paint is not None or any(o._is_painted for o in operands),
            _has_opaque_paint=is_opaque or any(o._has_opaque_paint for o in operands),
        )

    def _lower(self, p: Point, band: float) -> Task[Term]:
        return self._operation.lower(p, band, self._operands)

    def _extent(self, level: float) -> Task[Extent]:
        return self._operation.extent(level, self._operands)

    @cached_property
    def _interior_extent(self) -> Extent:
        return run(self._extent(0))
