"""The user's own formulas in x, y and z."""

from __future__ import annotations

import builtins
import functools
import math
import numbers
import operator
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .. import _core
from ..base import values
from ..base.values import integer, number
from . import _splines, _tape
from ._boxes import Box, about_origin
from ._node import Node, Task, run
from ._probe import Probe
from ._tape import Point, Tape, Term

_MOST_TERMS = 64  # an integer power up to this is multiplied out, and so takes negative numbers
_UNLIMITED = 1e15

# Turns each octave of noise, so that their lattices do not line up.
_OCTAVE_TURN = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3


def _power(base: Term, exponent: Term) -> Term:
    n = exponent.offset
    if not base.weights and base.offset > 0:
        return _tape.exp(exponent * math.log(base.offset))
    if exponent.weights or builtins.abs(n) > _MOST_TERMS or 2 * n != round(2 * n):
        return _tape.exp(exponent * _tape.log(base))
    one = base.tape.constant(1)
    result = _tape.unary(_core.OP_SQRT, base) if n % 1 else one
    whole = one
    for bit in bin(int(builtins.abs(n)))[2:]:
        whole = whole * whole * (base if bit == "1" else 1)
    return result * whole if n >= 0 else one / (result * whole)


def _tanh(term: Term) -> Term:
    return 1 - term.tape.constant(2) / (_tape.exp(2 * term) + 1)


def _noise(x: Term, y: Term, z: Term) -> Term:
    return _tape.sampled(_splines.noise(), (x, y, z))


def _random(x: Term, y: Term, z: Term, seed: Term) -> Term:
    return _tape.of_point(_core.OP_RANDOM, (x, y, z), seed.offset)


_OPERATIONS: dict[str, Callable[..., Term]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": _power,
    "abs": builtins.abs,
    "sqrt": functools.partial(_tape.unary, _core.OP_SQRT),
    "exp": _tape.exp,
    "log": _tape.log,
    "sin": _tape.sin,
    "cos": _tape.cos,
    "tanh": _tanh,
    "floor": _tape.floor,
    "angle": _tape.angle,
    "minimum": _tape.minimum,
    "maximum": _tape.maximum,
    "length": _tape.length,
    "noise": _noise,
    "random": _random,
}


def _binary(name: str, *, swapped: bool = False) -> Callable[[Expression, Operand], Expression]:
    def apply(self: Expression, other: Operand) -> Expression:
        return _applied(name, other, self) if swapped else _applied(name, self, other)

    return apply


class Expression(Node):
    """A formula in `sdf.x`, `sdf.y` and `sdf.z`. It takes + - * / // ** % and NumPy's functions of
    the same names as those here. `sdf.formula` makes a shape of it."""

    __add__, __radd__ = _binary("+"), _binary("+", swapped=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", swapped=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", swapped=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", swapped=True)
    __pow__, __rpow__ = _binary("**"), _binary("**", swapped=True)

    def __neg__(self) -> Expression:
        return 0 - self

    def __pos__(self) -> Expression:
        return self

    def __abs__(self) -> Expression:
        return abs(self)

    def __mod__(self, period: Operand) -> Expression:
        rest = self - period * (self // period)
        if isinstance(period, Expression):
            return rest
        return clamp(rest, min(period, 0), max(period, 0))  # which intervals would not know

    def __floordiv__(self, divisor: Operand) -> Expression:
        return floor(self / divisor)

    def _no_value(self, *_: object) -> NoReturn:
        raise TypeError(
            "a formula has no value yet, so it cannot be compared or passed to math; "
            "use sdf.minimum, sdf.maximum, sdf.clamp, sdf.sin and so on"
        )

    __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = _no_value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.__name__ not in _UFUNCS:
            raise TypeError(f"a formula cannot use numpy.{ufunc.__name__}; see caustica.sdf")
        return _UFUNCS[ufunc.__name__](*(as_expression("an operand", value) for value in inputs))

    def __repr__(self) -> str:
        return self._text(4)

    def _text(self, depth: int) -> str:
        if not self._operands:
            return str(self._operation)
        parts = [operand._text(depth - 1) for operand in self._operands] if depth else ["…"] * 2
        if self._operation.isalnum():
            return f"{self._operation}({', '.join(parts[: len(self._operands)])})"
        return f"({parts[0]} {self._operation} {parts[1]})"

    @functools.cached_property
    def _size(self) -> int:
        return len(self._nodes())

    def _at(self, p: Point) -> Term:
        known: dict[int, Term] = {}

        def lowered(node: Expression) -> Task[Term]:
            if isinstance(node._operation, float):
                return p[0].tape.constant(node._operation)
            if not node._operands:
                return p["xyz".index(node._operation)]
            for operand in sorted(node._operands, key=lambda o: -o._depth):  # for fewer registers
                if id(operand) not in known:
                    known[id(operand)] = yield lowered(operand)
            return _OPERATIONS[node._operation](*(known[id(o)] for o in node._operands))

        return run(lowered(self))

    @functools.cached_property
    def _probe(self) -> Probe:
        tape = Tape({})
        tape.finish(self._at(tape.point((0, 0, 0))))
        return Probe(tape)

    def _range(self, box: Box = None) -> tuple[float, float]:
        """Within `box`, or anywhere; infinite where it has no limit."""
        if isinstance(self._operation, float):
            return self._operation, self._operation
        within = about_origin(1e30) if box is None else np.clip(box, -1e30, 1e30)
        low, high = self._probe.ranges(within[None])[0].tolist()
        return -math.inf if low < -_UNLIMITED else low, math.inf if high > _UNLIMITED else high


Operand: TypeAlias = Expression | float


def as_expression(name: str, value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if not isinstance(value, numbers.Real | np.ndarray):
        raise TypeError(
            f"{name} must be a number or a formula in sdf.x, sdf.y and sdf.z, "
            f"not {type(value).__name__}"
        )
    return Expression(number(name, value, -1e30, 1e30))


def _applied(name: str, *operands: Operand) -> Expression:
    return Expression(name, *(as_expression(f"an operand of {name}", o) for o in operands))


x, y, z = Expression("x"), Expression("y"), Expression("z")


def abs(value: Operand) -> Expression:
    return _applied("abs", value)


def sqrt(value: Operand) -> Expression:
    return _applied("sqrt", value)


def exp(value: Operand) -> Expression:
    return _applied("exp", value)


def log(value: Operand) -> Expression:
    return _applied("log", value)


def sin(radians: Operand) -> Expression:
    return _applied("sin", radians)


def cos(radians: Operand) -> Expression:
    return _applied("cos", radians)


def tan(radians: Operand) -> Expression:
    return sin(radians) / cos(radians)


def tanh(value: Operand) -> Expression:
    return _applied("tanh", value)


def floor(value: Operand) -> Expression:
    return _applied("floor", value)


def atan2(y: Operand, x: Operand) -> Expression:
    return _applied("angle", x, y)


def minimum(first: Operand, second: Operand, *rest: Operand) -> Expression:
    return functools.reduce(_binary("minimum"), rest, _applied("minimum", first, second))


def maximum(first: Operand, second: Operand, *rest: Operand) -> Expression:
    return functools.reduce(_binary("maximum"), rest, _applied("maximum", first, second))


def clamp(value: Operand, low: Operand, high: Operand) -> Expression:
    return minimum(maximum(value, low), high)


def length(first: Operand, *rest: Operand) -> Expression:
    """The root of the sum of their squares."""
    result = _applied("length", first, *rest[:2])
    return length(result, *rest[2:]) if len(rest) > 2 else result


def noise(size: float = 1, *, octaves: int = 1, seed: int = 0) -> Expression:
    """Smooth noise within [-1, 1], with bumps about `size` across. Each further octave has half the
    size and half the height."""
    axes = np.eye(3) / values.length("size", size)
    weights = 0.5 ** np.arange(integer("octaves", octaves, 1, 12))
    key, total = integer("seed", seed, 0, 2**31 - 1), Expression(0.0)
    for octave, weight in enumerate((weights / weights.sum()).tolist()):
        shift = (
            (key * 12 + octave + 1) * np.array([0.8191725134, 0.6710436067, 0.5497004779]) % 1 * 64
        )
        place = [a * x + b * y + c * z + d for (a, b, c), d in zip(axes, shift, strict=True)]
        total, axes = total + weight * _applied("noise", *place), 2 * _OCTAVE_TURN @ axes
    return total


def random(seed: int) -> Expression:
    """Even in [-1, 1], for x, y and z that are whole numbers."""
    return _applied("random", x, y, z, seed % 2**24)


_UFUNCS: dict[str, Callable[..., Expression]] = {
    **{f.__name__: f for f in (sqrt, exp, log, sin, cos, tan, tanh, floor, minimum, maximum)},
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "remainder": operator.mod,
    "floor_divide": operator.floordiv,
    "negative": operator.neg,
    "absolute": abs,
    "square": lambda value: value * value,
    "arctan": lambda value: atan2(value, 1),
    "arctan2": atan2,
    "hypot": length,
}
