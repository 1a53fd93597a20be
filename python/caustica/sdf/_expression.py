"""Formulas in x, y and z: symbolic expressions, and their lowering to a tape."""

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
from ._boxes import HUGE, MAX_FINITE, Box, centered_box
from ._node import Node, Task, run
from ._tape import Point, Tape, Term
from ._tape_evaluator import TapeEvaluator

MAX_SEED = 2**31 - 1
TERMS_PER_PART = 4  # a formula's nodes for each part of a field, as most fold into affine terms

# A power up to this is multiplied out if it is an integer, and so accepts a negative base.
_MAX_EXPANDED_POWER = 64
_REPR_DEPTH = 4  # deeper terms are elided, since shared ones could print at exponential length
_EXACT_INTEGERS = 2**24  # float32 holds every integer up to this

_MAX_OCTAVES = 12  # also the stride between seeds, so changing it changes every pattern
# Each seed and octave is shifted to a point of the R3 low-discrepancy sequence, with these steps.
_R3_STEPS = np.array([0.8191725134, 0.6710436067, 0.5497004779])
# A rotation between octaves, so that their lattices do not line up.
_OCTAVE_ROTATION = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3


def _power(base: Term, exponent: Term) -> Term:
    n = exponent.offset
    if not base.weights and base.offset > 0:
        return _tape.exp(exponent * math.log(base.offset))
    if exponent.weights or builtins.abs(n) > _MAX_EXPANDED_POWER or 2 * n != round(2 * n):
        return _tape.exp(exponent * _tape.log(base))
    one = base.tape.constant(1)
    result = _tape.unary(_core.OP_SQRT, base) if n % 1 else one
    integer_power = one
    for bit in bin(int(builtins.abs(n)))[2:]:
        integer_power = integer_power * integer_power * (base if bit == "1" else 1)
    return result * integer_power if n >= 0 else one / (result * integer_power)


def _tanh(term: Term) -> Term:
    return 1 - term.tape.constant(2) / (_tape.exp(2 * term) + 1)


def _noise(x: Term, y: Term, z: Term) -> Term:
    return _tape.sample_spline(_splines.noise(), (x, y, z))


def _random(x: Term, y: Term, z: Term, seed: Term) -> Term:
    return _tape.ternary(_core.OP_RANDOM, (x, y, z), seed.offset)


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
        return _apply(name, other, self) if swapped else _apply(name, self, other)

    return apply


class Expression(Node):
    """A symbolic formula in the coordinates `sdf.x`, `sdf.y` and `sdf.z`, which are in metres.

    Build one from those, numbers, the operators ``+ - * / // ** %`` and the functions in `sdf`.
    NumPy's ufuncs of the same names also work. `sdf.formula` turns it into a shape. It has no
    numeric value, so comparing it or passing it to `math` raises TypeError.
    """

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
        remainder = self - period * (self // period)
        if isinstance(period, Expression):
            return remainder
        # Changes no value, but gives interval arithmetic a range that it could not derive.
        return clamp(remainder, min(period, 0), max(period, 0))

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
        return self._text(_REPR_DEPTH)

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

    def _lower(self, p: Point) -> Term:
        """Emits its value at p. A shared subexpression is emitted once."""
        terms: dict[int, Term] = {}

        def lower(node: Expression) -> Task[Term]:
            if isinstance(node._operation, float):
                return p[0].tape.constant(node._operation)
            if not node._operands:
                return p["xyz".index(node._operation)]
            # The deepest goes first, which takes fewer registers.
            for operand in sorted(node._operands, key=lambda o: -o._depth):
                if id(operand) not in terms:
                    terms[id(operand)] = yield lower(operand)
            return _OPERATIONS[node._operation](*(terms[id(o)] for o in node._operands))

        return run(lower(self))

    @functools.cached_property
    def _evaluator(self) -> TapeEvaluator:
        tape = Tape({})
        tape.finish(self._lower(tape.point((0, 0, 0))))
        return TapeEvaluator(tape)

    def _interval(self, box: Box = None) -> tuple[float, float]:
        """Bounds on its value over `box`, or over all space. They may be infinite."""
        if isinstance(self._operation, float):
            return self._operation, self._operation
        region = centered_box(HUGE) if box is None else np.clip(box, -HUGE, HUGE)
        low, high = self._evaluator.intervals(region[None])[0].tolist()
        return -math.inf if low < -MAX_FINITE else low, math.inf if high > MAX_FINITE else high


Operand: TypeAlias = Expression | float


def as_expression(name: str, value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    if not isinstance(value, numbers.Real | np.ndarray):
        raise TypeError(
            f"{name} must be a number or a formula in sdf.x, sdf.y and sdf.z, "
            f"not {type(value).__name__}"
        )
    return Expression(number(name, value, -HUGE, HUGE))


def _apply(name: str, *operands: Operand) -> Expression:
    return Expression(name, *(as_expression(f"an operand of {name}", o) for o in operands))


x, y, z = Expression("x"), Expression("y"), Expression("z")


def abs(value: Operand) -> Expression:
    """The absolute value.

    Parameters
    ----------
    value : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("abs", value)


def sqrt(value: Operand) -> Expression:
    """The square root.

    Parameters
    ----------
    value : Expression or float
        Evaluating the field raises ValueError where this is negative.

    Returns
    -------
    Expression
    """
    return _apply("sqrt", value)


def exp(value: Operand) -> Expression:
    """The exponential function.

    Parameters
    ----------
    value : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("exp", value)


def log(value: Operand) -> Expression:
    """The natural logarithm.

    Parameters
    ----------
    value : Expression or float
        Evaluating the field raises ValueError where this is negative.

    Returns
    -------
    Expression
    """
    return _apply("log", value)


def sin(radians: Operand) -> Expression:
    """The sine.

    Parameters
    ----------
    radians : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("sin", radians)


def cos(radians: Operand) -> Expression:
    """The cosine.

    Parameters
    ----------
    radians : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("cos", radians)


def tan(radians: Operand) -> Expression:
    """The tangent.

    Parameters
    ----------
    radians : Expression or float

    Returns
    -------
    Expression
    """
    return sin(radians) / cos(radians)


def tanh(value: Operand) -> Expression:
    """The hyperbolic tangent.

    Parameters
    ----------
    value : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("tanh", value)


def floor(value: Operand) -> Expression:
    """The greatest integer not above a value. A jump across zero is rendered as a wall.

    Parameters
    ----------
    value : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("floor", value)


def atan2(y: Operand, x: Operand) -> Expression:
    """The angle of the point (x, y) from the x axis, in radians from -π to π.

    Parameters
    ----------
    y, x : Expression or float

    Returns
    -------
    Expression
    """
    return _apply("angle", x, y)


def minimum(first: Operand, second: Operand, *rest: Operand) -> Expression:
    """The least of two or more values.

    Parameters
    ----------
    first, second, *rest : Expression or float

    Returns
    -------
    Expression
    """
    return functools.reduce(_binary("minimum"), rest, _apply("minimum", first, second))


def maximum(first: Operand, second: Operand, *rest: Operand) -> Expression:
    """The greatest of two or more values.

    Parameters
    ----------
    first, second, *rest : Expression or float

    Returns
    -------
    Expression
    """
    return functools.reduce(_binary("maximum"), rest, _apply("maximum", first, second))


def clamp(value: Operand, low: Operand, high: Operand) -> Expression:
    """A value limited to the range from `low` to `high`.

    Parameters
    ----------
    value, low, high : Expression or float

    Returns
    -------
    Expression
    """
    return minimum(maximum(value, low), high)


def length(first: Operand, *rest: Operand) -> Expression:
    """The Euclidean norm of one or more components.

    Parameters
    ----------
    first, *rest : Expression or float

    Returns
    -------
    Expression
    """
    result = _apply("length", first, *rest[:2])
    return length(result, *rest[2:]) if len(rest) > 2 else result


def noise(size: float = 1, *, octaves: int = 1, seed: int = 0) -> Expression:
    """Smooth fractal noise within [-1, 1], from a tricubic B-spline of random coefficients.

    Parameters
    ----------
    size : float, default 1
        The feature size of the first octave, in metres.
    octaves : int, default 1
        From 1 to 12. Each has half the size and half the amplitude of the one before.
    seed : int, default 0
        Selects the pattern.

    Returns
    -------
    Expression
    """
    axes = np.eye(3) / values.length("size", size)
    weights = 0.5 ** np.arange(integer("octaves", octaves, 1, _MAX_OCTAVES))
    key, total = integer("seed", seed, 0, MAX_SEED), Expression(0.0)
    for octave, weight in enumerate((weights / weights.sum()).tolist()):
        shift = (key * _MAX_OCTAVES + octave + 1) * _R3_STEPS % 1 * _splines.NOISE_PERIOD
        point = [a * x + b * y + c * z + d for (a, b, c), d in zip(axes, shift, strict=True)]
        total, axes = total + weight * _apply("noise", *point), 2 * _OCTAVE_ROTATION @ axes
    return total


def random(seed: int) -> Expression:
    """A hash of integer x, y and z, uniform in [-1, 1]."""
    return _apply("random", x, y, z, seed % _EXACT_INTEGERS)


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
