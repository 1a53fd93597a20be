"""Writes tapes of the core's instructions (csrc/scene/sdf_tables.h) by operator overloading.

Arithmetic on `Term`s appends instructions to their `Tape`, in single-assignment form. The core
allocates the registers.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import TableBuilder
from ..shading.materials import Material
from ._boxes import HUGE
from ._splines import Spline

MAX_INSTRUCTIONS = 1_000_000  # limits the time and memory of lowering and pruning

_ZERO = _core.FIXED_REGISTERS - 1
_PRIMITIVES = (_core.OP_LENGTH, _core.OP_BOX, _core.OP_CORNER)
_UNBOUNDED_SIDE = 1e18  # a 2-D shape's extent along its third axis: huge, but with a finite square
_MAX_CONSTANT = 1e37  # within float32, with some room
_WEIGHT_TOLERANCE = 1e-12  # relative: weights this close differ only by float64 rounding

# The layout of an instruction while its tape is being written.
_OPERATION, _FLAGS, _PAINT = range(3)
_OPERANDS, _CONSTANTS = slice(3, 6), slice(6, None)
_CONSTANT_COUNT = _core.dtypes["Instruction"]["numbers"].shape[0]


def tape_too_long(size: float) -> ValueError:
    return ValueError(
        f"the field would take {size:,.0f} instructions or more, and the limit is "
        f"{MAX_INSTRUCTIONS:,}; use repeat for copies, or split it into several objects"
    )


class Tape:
    """A list of instructions under construction.

    Parameters
    ----------
    palette
        The paint number of each material that is visible. Others count as unpainted.
    far_field
        Whether repetitions must be exact away from the surface too, as sphere tracing and direct
        evaluation need. They then evaluate one more copy along each axis.
    """

    def __init__(self, palette: Mapping[Material, int], *, far_field: bool = False) -> None:
        self.palette, self.far_field = palette, far_field
        self.splines: dict[Spline, int] = {}
        self._rows: list[list[float]] = []
        self._piecewise_constant = {_ZERO}  # registers

    @property
    def next_register(self) -> int:
        """The register that the next instruction will write."""
        return _core.FIXED_REGISTERS + len(self._rows)

    def point(self, center: Sequence[float]) -> Point:
        """The world position, for input registers that are relative to `center`."""
        x, y, z = (Term(self, {axis: 1.0}, float(center[axis])) for axis in range(3))
        return x, y, z

    def constant(self, value: float) -> Term:
        return Term(self, {}, value)

    def emit(
        self, operation: int, operands: Sequence[int], *constants: float, flags: int = 0
    ) -> Term:
        """Appends an instruction, and returns its result."""
        if len(self._rows) >= MAX_INSTRUCTIONS:
            raise tape_too_long(len(self._rows) + 1)
        register, is_constant = self.next_register, self._piecewise_constant.issuperset(operands)
        if is_constant or operation == _core.OP_FLOOR:
            self._piecewise_constant.add(register)
        flags |= is_constant * _core.IS_PIECEWISE_CONSTANT
        padding = [_ZERO] * (3 - len(operands))
        zeros = [0] * (_CONSTANT_COUNT - len(constants))
        self._rows.append([operation, flags, 0, *operands, *padding, *constants, *zeros])
        return Term(self, {register: 1.0})

    def paint(self, term: Term, paint: int, start: int) -> Term:
        """Paints a term whose instructions begin at register `start`. Its last instruction takes
        the paint if that is a primitive of its own; otherwise one is added to carry it."""
        register = term.plain_register
        if (
            register is None
            or register < start
            or self._row(register)[_OPERATION] not in _PRIMITIVES
        ):
            term = term.materialize()
        row = self._row(term.register)
        row[_PAINT] = row[_PAINT] or paint
        return term

    def finish(self, result: Term) -> None:
        """Makes `result` the last instruction, which is the tape's output."""
        if result.plain_register != self.next_register - 1 or not self._rows:
            result.materialize()

    def add_to(self, builder: TableBuilder, splines: dict[Spline, int], **columns: object) -> int:
        """Adds a Field row with these columns, and returns its index. `splines` maps those that
        are already in the tables to their rows, and is updated."""
        rows = np.array(self._rows)
        if not np.abs(rows).max() < _MAX_CONSTANT:
            raise ValueError("the field has a number too large for float32")
        table: NDArray[Any] = np.zeros(len(rows), _core.dtypes["Instruction"])
        table["operation"], table["flags"], table["paint"] = rows[:, [_OPERATION, _FLAGS, _PAINT]].T
        table["operands"], table["numbers"] = rows[:, _OPERANDS], rows[:, _CONSTANTS]
        for spline in self.splines:
            if spline not in splines:
                splines[spline] = spline.add_to(builder)
        is_spline = table["operation"] == _core.OP_SPLINE
        spline_rows = np.array([splines[spline] for spline in self.splines])
        local_indices = rows[is_spline, _CONSTANTS.start].astype(np.intp)
        table["numbers"][is_spline, 0] = spline_rows[local_indices]
        return builder.add(
            "fields",
            first_instruction=builder.extend("instructions", table),
            instruction_count=len(table),
            paint_count=1 + max(self.palette.values(), default=0),
            **{"proxy": _core.NONE, **columns},
        )

    def _row(self, register: int) -> list[float]:
        return self._rows[register - _core.FIXED_REGISTERS]


class Term:
    """A lazy affine combination of up to three registers: ``sum(weight * register) + offset``.

    Affine transforms are thus folded in float64, and emit no instruction until the value is needed
    in a register.
    """

    __slots__ = ("_register", "offset", "tape", "weights")
    __array_ufunc__ = None  # NumPy scalars then defer to the reflected operators

    def __init__(self, tape: Tape, weights: dict[int, float], offset: float = 0) -> None:
        self.tape, self.weights, self.offset = tape, weights, offset
        self._register: int | None = None

    @property
    def plain_register(self) -> int | None:
        """The register that already holds its value, if any."""
        if len(self.weights) == 1 and self.offset == 0:
            ((register, weight),) = self.weights.items()
            return register if abs(weight - 1) < _WEIGHT_TOLERANCE else None
        return None if self.weights or self.offset else _ZERO

    @property
    def register(self) -> int:
        """A register with its value. It emits an instruction the first time, if it must."""
        if self._register is None:
            self._register = (
                self.materialize().register if self.plain_register is None else self.plain_register
            )
        return self._register

    def materialize(self) -> Term:
        """Emits its value into a new register."""
        weights = [*self.weights.values(), 0, 0, 0][:3]
        return self.tape.emit(_core.OP_AFFINE, list(self.weights), *weights, self.offset)

    def as_affine(self) -> tuple[int, float, float]:
        """(register, weight, offset), emitting an instruction if it has several registers."""
        if len(self.weights) != 1:
            return self.register, 1, 0
        return *next(iter(self.weights.items())), self.offset

    def as_scaled(self) -> tuple[int, float]:
        """(register, weight), emitting an instruction if it has any other form."""
        register, weight, offset = self.as_affine()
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
        (a, first), (b, second) = self.as_scaled(), other.as_scaled()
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
    """Emits a unary operation, with the term's weight and offset folded into it."""
    register, weight, offset = term.as_affine()
    return term.tape.emit(operation, (register,), weight, offset, *constants)


def sin(radians: Term) -> Term:
    return unary(_core.OP_SIN, radians / math.tau)


def cos(radians: Term) -> Term:
    return unary(_core.OP_SIN, radians / math.tau + 0.25)


def exp(term: Term) -> Term:
    return unary(_core.OP_EXP, term)


def log(term: Term) -> Term:
    return unary(_core.OP_LOG, term)


def floor(term: Term, low: float = -HUGE, high: float = HUGE) -> Term:
    return unary(_core.OP_FLOOR, term, low, high)


def angle(x: Term, y: Term) -> Term:
    return x.tape.emit(_core.OP_ANGLE, (x.register, y.register))


def _min_or_max(hard: int, blend: int, a: Term, b: Term | float, smooth: float, flags: int) -> Term:
    operands = a.register, (b if isinstance(b, Term) else a.tape.constant(b)).register
    if smooth:
        return a.tape.emit(blend, operands, smooth, 1 / smooth, flags=flags)
    return a.tape.emit(hard, operands, flags=flags)


def minimum(a: Term, b: Term | float, smooth: float = 0) -> Term:
    return _min_or_max(_core.OP_MIN, _core.OP_SMOOTH_MIN, a, b, smooth, 0)


def maximum(a: Term, b: Term | float, smooth: float = 0, *, keep_paint: bool = False) -> Term:
    return _min_or_max(
        _core.OP_MAX, _core.OP_SMOOTH_MAX, a, b, smooth, keep_paint * _core.KEEPS_PAINT
    )


def _factor_similarity(terms: Sequence[Term]) -> tuple[list[int], list[float], float]:
    """Registers, a centre and a scale, such that each term is ±scale * (register - centre).
    That folds a translation and a uniform scale into a symmetric primitive."""
    parts = [term.as_affine() for term in terms]
    scale = abs(parts[0][1])
    if any(abs(abs(weight) / scale - 1) > _WEIGHT_TOLERANCE for _, weight, _ in parts):
        scale = 1
        parts = [
            p if abs(p[1]) == 1 else (t.register, 1, 0) for p, t in zip(parts, terms, strict=True)
        ]
    center = [-offset / weight for _, weight, offset in parts]
    return [register for register, _, _ in parts], [*center, 0, 0][:3], scale


def length(*terms: Term, minus: float = 0) -> Term:
    """The Euclidean norm of up to three terms, minus a radius."""
    registers, center, scale = _factor_similarity(terms)
    return terms[0].tape.emit(_core.OP_LENGTH, registers, *center, minus / scale) * scale


def distance_to_box(terms: Sequence[Term], half: Sequence[float], minus: float = 0) -> Term:
    """The signed distance to a box or a rectangle about the origin, minus a radius."""
    registers, center, scale = _factor_similarity(terms)
    sides = [*(h / scale for h in half), _UNBOUNDED_SIDE][:3]
    return terms[0].tape.emit(_core.OP_BOX, registers, *center, minus / scale, *sides) * scale


def distance_to_quadrant(a: Term, b: Term) -> Term:
    """The signed distance to the quadrant in which neither a nor b is positive."""
    parts = [(r, -o) if w == 1 else (t.register, 0) for t in (a, b) for r, w, o in [t.as_affine()]]
    registers, corner = zip(*parts, strict=True)
    return a.tape.emit(_core.OP_CORNER, registers, *corner, _UNBOUNDED_SIDE)


def ternary(operation: int, p: Point, constant: float) -> Term:
    return p[0].tape.emit(operation, [term.register for term in p], constant)


def sample_spline(spline: Spline, p: Point) -> Term:
    splines = p[0].tape.splines
    return ternary(_core.OP_SPLINE, p, splines.setdefault(spline, len(splines)))
