"""Tapes of the core's instructions (csrc/scene/sdf_tables.h), written by doing arithmetic on Terms."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import TableBuilder
from ..shading.materials import Material
from ._splines import Spline

MAX_INSTRUCTIONS = 1_000_000

_ZERO = _core.FIXED_REGISTERS - 1
_PRIMITIVES = (_core.OP_LENGTH, _core.OP_BOX, _core.OP_CORNER)
_NO_SIDE = 1e18  # half the size of a box, along an axis that it does not have


def too_large(size: float) -> ValueError:
    return ValueError(
        f"the field would take {size:,.0f} instructions or more, and the limit is "
        f"{MAX_INSTRUCTIONS:,}; use repeat for copies, or make several objects of it"
    )


class Tape:
    """palette: the number of each material that is to show; the others count as unpainted.
    is_wide: whether repetitions are to be exact far from the surface too.
    """

    def __init__(self, palette: Mapping[Material, int], *, is_wide: bool = False) -> None:
        self.palette, self.is_wide = palette, is_wide
        self.splines: dict[Spline, int] = {}
        self._rows: list[list[float]] = []  # operation, flags, paint, operands, constants
        self._steady = {_ZERO}

    @property
    def end(self) -> int:
        """The register that the next instruction will write."""
        return _core.FIXED_REGISTERS + len(self._rows)

    def point(self, center: Sequence[float]) -> Point:
        x, y, z = (Term(self, {axis: 1.0}, float(center[axis])) for axis in range(3))
        return x, y, z

    def constant(self, value: float) -> Term:
        return Term(self, {}, value)

    def emit(
        self, operation: int, operands: Sequence[int], *constants: float, flags: int = 0
    ) -> Term:
        if len(self._rows) >= MAX_INSTRUCTIONS:
            raise too_large(len(self._rows) + 1)
        register, is_steady = self.end, self._steady.issuperset(operands)
        if is_steady or operation == _core.OP_FLOOR:
            self._steady.add(register)
        flags |= is_steady * _core.IS_PIECEWISE_CONSTANT
        padding = [_ZERO] * (3 - len(operands))
        self._rows.append(
            [operation, flags, 0, *operands, *padding, *constants, *[0] * (7 - len(constants))]
        )
        return Term(self, {register: 1.0})

    def painted(self, term: Term, paint: int, since: int) -> Term:
        """`since` is the tape's end before the term was begun."""
        register = term.alone
        if register is None or register < since or self._row(register)[0] not in _PRIMITIVES:
            term = term.stored()
        row = self._row(term.register)
        row[2] = row[2] or paint
        return term

    def finish(self, result: Term) -> None:
        if result.alone != self.end - 1 or not self._rows:
            result.stored()

    def add_to(self, store: TableBuilder, splines: dict[Spline, int], **fields: object) -> int:
        """Adds a row of the fields. `splines` has the rows of those that are in the store."""
        rows = np.array(self._rows)
        if not np.abs(rows).max() < 1e37:
            raise ValueError("the field has a number too large for float32")
        table: NDArray[Any] = np.zeros(len(rows), _core.dtypes["Instruction"])
        table["operation"], table["flags"], table["paint"] = rows[:, :3].T
        table["operands"], table["numbers"] = rows[:, 3:6], rows[:, 6:]
        for spline in self.splines:
            if spline not in splines:
                splines[spline] = spline.add_to(store)
        sampled = table["operation"] == _core.OP_SPLINE
        places = np.array([splines[spline] for spline in self.splines])
        table["numbers"][sampled, 0] = places[rows[sampled, 6].astype(np.intp)]
        return store.add(
            "fields",
            first_instruction=store.extend("instructions", table),
            instruction_count=len(table),
            paint_count=1 + max(self.palette.values(), default=0),
            **{"proxy": _core.NONE, **fields},
        )

    def _row(self, register: int) -> list[float]:
        return self._rows[register - _core.FIXED_REGISTERS]


class Term:
    """Up to three registers times weights, plus an offset. Moves and scales thus fold in float64,
    and cost no instruction until a term is needed in a register of its own."""

    __slots__ = ("_register", "offset", "tape", "weights")
    __array_ufunc__ = None  # so that NumPy's numbers leave the arithmetic to it

    def __init__(self, tape: Tape, weights: dict[int, float], offset: float = 0) -> None:
        self.tape, self.weights, self.offset = tape, weights, offset
        self._register: int | None = None

    @property
    def alone(self) -> int | None:
        """The register that it is, if it is one."""
        if len(self.weights) == 1 and self.offset == 0:
            ((register, weight),) = self.weights.items()
            return register if abs(weight - 1) < 1e-12 else None
        return None if self.weights or self.offset else _ZERO

    @property
    def register(self) -> int:
        if self._register is None:
            self._register = self.stored().register if self.alone is None else self.alone
        return self._register

    def stored(self) -> Term:
        """In a new register."""
        weights = [*self.weights.values(), 0, 0, 0][:3]
        return self.tape.emit(_core.OP_AFFINE, list(self.weights), *weights, self.offset)

    def single(self) -> tuple[int, float, float]:
        """As one register, its weight and an offset."""
        if len(self.weights) != 1:
            return self.register, 1, 0
        return *next(iter(self.weights.items())), self.offset

    def scaled(self) -> tuple[int, float]:
        """As one register and its weight."""
        register, weight, offset = self.single()
        return (self.register, 1) if offset else (register, weight)

    def __add__(self, other: Term | float) -> Term:
        if not isinstance(other, Term):
            return Term(self.tape, self.weights, self.offset + other)
        if len(self.weights.keys() | other.weights.keys()) > 3:
            shorter, longer = sorted((self, other), key=lambda term: len(term.weights))
            return Term(self.tape, {longer.register: 1.0}) + shorter
        weights = self.weights | {r: self.weights.get(r, 0) + w for r, w in other.weights.items()}
        return Term(self.tape, {r: w for r, w in weights.items() if w}, self.offset + other.offset)

    def __mul__(self, other: Term | float) -> Term:
        if not isinstance(other, Term):
            weights = {r: w * other for r, w in self.weights.items()} if other else {}
            return Term(self.tape, weights, self.offset * other)
        if not (self.weights and other.weights):
            return other * self.offset if other.weights else self * other.offset
        if (self.weights, self.offset) == (other.weights, other.offset):
            return unary(_core.OP_SQUARE, self)
        (a, first), (b, second) = self.scaled(), other.scaled()
        return self.tape.emit(_core.OP_MULTIPLY, (a, b)) * (first * second)

    def __truediv__(self, other: Term | float) -> Term:
        if isinstance(other, Term) and other.weights:
            return self * unary(_core.OP_RECIPROCAL, other)
        divisor = other.offset if isinstance(other, Term) else other
        if divisor == 0:
            raise ValueError("a formula divides by zero, which gives NaN or infinity")
        return self * (1 / divisor)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Term:
        return self * -1

    def __sub__(self, other: Term | float) -> Term:
        return self + -other

    def __rsub__(self, other: float) -> Term:
        return -self + other

    def __abs__(self) -> Term:
        return unary(_core.OP_ABS, self)


Point: TypeAlias = tuple[Term, Term, Term]


def dot(weights: Sequence[float], p: Sequence[Term]) -> Term:
    return p[0] * weights[0] + p[1] * weights[1] + p[2] * weights[2]


def unary(operation: int, term: Term, *constants: float) -> Term:
    register, weight, offset = term.single()
    return term.tape.emit(operation, (register,), weight, offset, *constants)


def sin(radians: Term) -> Term:
    return unary(_core.OP_SIN, radians / math.tau)


def cos(radians: Term) -> Term:
    return unary(_core.OP_SIN, radians / math.tau + 0.25)


def exp(term: Term) -> Term:
    return unary(_core.OP_EXP, term)


def log(term: Term) -> Term:
    return unary(_core.OP_LOG, term)


def floor(term: Term, low: float = -1e30, high: float = 1e30) -> Term:
    return unary(_core.OP_FLOOR, term, low, high)


def angle(x: Term, y: Term) -> Term:
    return x.tape.emit(_core.OP_ANGLE, (x.register, y.register))


def _choice(hard: int, blend: int, a: Term, b: Term | float, smooth: float, flags: int) -> Term:
    operands = a.register, (b if isinstance(b, Term) else a.tape.constant(b)).register
    if smooth:
        return a.tape.emit(blend, operands, smooth, 1 / smooth, flags=flags)
    return a.tape.emit(hard, operands, flags=flags)


def minimum(a: Term, b: Term | float, smooth: float = 0) -> Term:
    return _choice(_core.OP_MIN, _core.OP_SMOOTH_MIN, a, b, smooth, 0)


def maximum(a: Term, b: Term | float, smooth: float = 0, *, keep_paint: bool = False) -> Term:
    return _choice(_core.OP_MAX, _core.OP_SMOOTH_MAX, a, b, smooth, keep_paint * _core.KEEPS_PAINT)


def _about(terms: Sequence[Term]) -> tuple[list[int], list[float], float]:
    """Registers, a centre and a scale, such that each term is ± scale * (register - centre)."""
    parts = [term.single() for term in terms]
    scale = abs(parts[0][1])
    if any(abs(abs(weight) / scale - 1) > 1e-12 for _, weight, _ in parts):
        scale = 1
        parts = [
            p if abs(p[1]) == 1 else (t.register, 1, 0) for p, t in zip(parts, terms, strict=True)
        ]
    center = [-offset / weight for _, weight, offset in parts]
    return [register for register, _, _ in parts], [*center, 0, 0][:3], scale


def length(*terms: Term, less: float = 0) -> Term:
    """Of up to three."""
    registers, center, scale = _about(terms)
    return terms[0].tape.emit(_core.OP_LENGTH, registers, *center, less / scale) * scale


def from_box(terms: Sequence[Term], half: Sequence[float], less: float = 0) -> Term:
    """The signed distance from a box or a rectangle about the origin."""
    registers, center, scale = _about(terms)
    sides = [*(h / scale for h in half), _NO_SIDE][:3]
    return terms[0].tape.emit(_core.OP_BOX, registers, *center, less / scale, *sides) * scale


def from_corner(a: Term, b: Term) -> Term:
    """The signed distance from the quadrant where neither is positive."""
    parts = [(r, -o) if w == 1 else (t.register, 0) for t in (a, b) for r, w, o in [t.single()]]
    registers, corner = zip(*parts, strict=True)
    return a.tape.emit(_core.OP_CORNER, registers, *corner, _NO_SIDE)


def of_point(operation: int, p: Point, constant: float) -> Term:
    return p[0].tape.emit(operation, [term.register for term in p], constant)


def sampled(spline: Spline, p: Point) -> Term:
    splines = p[0].tape.splines
    return of_point(_core.OP_SPLINE, p, splines.setdefault(spline, len(splines)))
