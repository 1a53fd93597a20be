"""Copies on a lattice. A point asks only the few whose bounds can reach it."""

from __future__ import annotations

import itertools
import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import MAX_LENGTH, Floats, Vector, direction, integer, length, number, unit
from ._boxes import ENDLESS, Extent, about_origin, bounded, farthest
from ._expression import Expression, Operand, random
from ._node import Task, run
from ._operation import Operands, Operation, record
from ._tape import MAX_INSTRUCTIONS, Point, Term, cos, dot, floor, minimum, sin, too_large

Three = Operand | tuple[Operand | None, Operand | None, Operand | None] | ArrayLike | None

_MAX_COUNT = 1 << 22
_CORE_COPIES = 256  # a longer row is treated as endless, and takes its scale from a few copies


@record
class Repeated(Operation):
    """A `spacing` of 0 has one copy, and a `count` of 0 has no end. The three variations are
    formulas in a copy's indices."""

    spacing: tuple[float, ...]
    count: tuple[int, ...]
    offset: tuple[Expression, ...]
    radians: Expression
    axis: Vector
    scale: Expression

    @cached_property
    def _indices(self) -> Floats:
        count = np.array(self.count)
        return np.where(count > 0, [0 * count, count - 1], about_origin(ENDLESS))

    @cached_property
    def _first_center(self) -> Floats:
        center: Floats = -np.maximum(np.subtract(self.count, 1), 0) / 2 * self.spacing
        return center

    @cached_property
    def _scales(self) -> tuple[float, float]:
        return self.scale._range(self._indices)

    @cached_property
    def _offsets(self) -> Floats:
        return np.transpose([offset._range(self._indices) for offset in self.offset])

    def _copy_bounds(self, box: Floats) -> Floats:
        """Of any copy, about its place on the lattice."""
        if self.radians != Expression(0.0):
            reach, along = farthest(box), np.abs(self.axis) == 1
            box = np.where(along, box, about_origin(np.linalg.norm(reach[~along])))
        scaled = np.multiply.outer(self._scales, box)
        result: Floats = (
            np.array([scaled[:, 0].min(axis=0), scaled[:, 1].max(axis=0)]) + self._offsets
        )
        return result

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        inner: Extent = yield operands[0]._extent(level / self._scales[0])
        if inner.box is None:
            return inner
        box = self._copy_bounds(inner.box) + self._indices * self.spacing + self._first_center
        is_short = (np.array(self.count) > 0) & (np.array(self.count) <= _CORE_COPIES)
        if inner.is_bounded and is_short.all():
            return bounded(box)
        few = about_origin(np.where(is_short, -self._first_center, self.spacing))
        core = few if inner.core is None else few + self._copy_bounds(inner.core)
        return Extent(np.clip(box, -ENDLESS, ENDLESS), core)

    def window(self, band: float, operands: Operands, *, is_wide: bool) -> tuple[list[int], Floats]:
        """How many copies to ask along each axis, and the middle of a copy's bounds."""
        inner = run(operands[0]._extent(band / self._scales[0])).box
        box = self._copy_bounds(np.zeros((2, 3)) if inner is None else inner)
        spans = np.floor(np.ptp(box, axis=0) / np.where(self.spacing, self.spacing, 1) + 1e-4) + 1
        most = np.where(self.count, self.count, np.inf)
        if (np.minimum(spans, most) > MAX_INSTRUCTIONS).any():
            raise ValueError(
                "the field has no end along an axis that it is repeated on; "
                "give that axis a spacing of 0"
            )
        widths = np.minimum(spans + is_wide, most)
        if (size := widths.prod() * operands[0]._size) > MAX_INSTRUCTIONS:
            raise too_large(size)
        return [int(width) for width in widths], box.mean(axis=0)

    def lowered(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        widths, middle = self.window(band, operands, is_wide=p[0].tape.is_wide)
        x, y, z = (self._first_index(p[i], i, widths[i], middle[i]) for i in range(3))
        value: Term | None = None
        for i, j, k in itertools.product(*map(range, widths)):
            indices = x + i, y + j, z + k
            scale = self.scale._at(indices)
            own = yield operands[0]._lowered(self._inner(p, indices, scale), band / self._scales[0])
            value = own * scale if value is None else minimum(value, own * scale)
        assert value is not None
        return value

    def _first_index(self, term: Term, axis: int, width: int, middle: float) -> Term:
        count = self.count[axis]
        if width == count:
            return term * 0
        place = (term - (self._first_center[axis] + middle)) / self.spacing[axis] + (1 - width / 2)
        return floor(place, 0, count - width) if count else floor(place)

    def _inner(self, p: Point, indices: Point, scale: Term) -> Point:
        q = [
            p[i]
            - indices[i] * self.spacing[i]
            - self._first_center[i]
            - self.offset[i]._at(indices)
            for i in range(3)
        ]
        if self.radians != Expression(0.0):
            turn, (a, b, c) = self.radians._at(indices), self.axis
            cosine, sine, along = cos(turn), sin(turn), dot(self.axis, q)
            across = q[2] * b - q[1] * c, q[0] * c - q[2] * a, q[1] * a - q[0] * b
            q = [
                along * n + cosine * (t - along * n) - sine * s
                for t, n, s in zip(q, self.axis, across, strict=True)
            ]
        shrink = scale.tape.constant(1) / scale
        return q[0] * shrink, q[1] * shrink, q[2] * shrink


def repetition(
    spacing: Three,
    count: Three,
    offset: Three,
    rotation_deg: Operand,
    axis: ArrayLike,
    scale: Operand | tuple[float, float],
    seed: int,
) -> Repeated:
    """From the arguments of `Field.repeat`."""
    steps = [
        length("spacing", s) if s not in (0, None) else 0.0 for s in _three("spacing", spacing)
    ]
    counts = [
        1 if not step else 0 if n is None else integer("count", n, 1, _MAX_COUNT)
        for step, n in zip(steps, _three("count", count), strict=True)
    ]
    if not any(steps):
        raise ValueError("spacing must not be 0 along every axis")
    first_seed = 5 * integer("seed", seed, 0, 2**31 - 1)

    def varied(name: str, value: object, stream: int) -> Expression:
        if isinstance(value, Expression):
            return value
        amount = number(name, value, 0, MAX_LENGTH)
        return amount * random(first_seed + stream) if amount else Expression(0.0)

    is_one_number = np.ndim(offset) == 0 and not isinstance(offset, Expression)  # type: ignore[arg-type]
    offsets = [
        varied("offset", 0 if is_one_number and n == 1 else value, i)
        for i, (value, n) in enumerate(zip(_three("offset", offset), counts, strict=True))
    ]
    turn = varied("rotation_deg", rotation_deg, 3)
    if not isinstance(scale, Expression):
        ends = [length("scale", s) for s in np.ravel(scale).tolist()]
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise ValueError(f"scale must be a number, a (low, high) or a formula, not {scale}")
        scale = Expression(ends[0])
        if ends[0] < ends[-1]:
            scale = (ends[0] + ends[1]) / 2 + varied("scale", (ends[1] - ends[0]) / 2, 4)
    result = Repeated(
        tuple(steps),
        tuple(counts),
        tuple(offsets),
        turn if turn == Expression(0.0) else turn * (math.pi / 180),
        tuple(unit(direction("axis", axis)).tolist()),
        scale,
    )
    if not (0 < result._scales[0] <= result._scales[1] < math.inf):
        raise ValueError(
            "scale must stay above 0 and have a limit, over all the copies; try sdf.clamp"
        )
    if not np.isfinite(result._offsets).all():
        raise ValueError("offset must have a limit over all the copies; try sdf.clamp")
    return result


def _three(name: str, value: object) -> list[object]:
    items = list(value) if isinstance(value, tuple | list) or np.ndim(value) > 0 else [value] * 3  # type: ignore[arg-type, call-overload]
    if len(items) != 3:
        raise ValueError(f"{name} must be one value or three, not {len(items)}")
    return items
