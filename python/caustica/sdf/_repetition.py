"""Domain repetition. A point evaluates only the window of copies whose bounds can contain it."""

from __future__ import annotations

import itertools
import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import MAX_LENGTH, Floats, Vector, direction, integer, length, number, unit
from ._boxes import HUGE, Extent, bounded, centered_box, max_abs_corner
from ._expression import MAX_SEED, Expression, Operand, random
from ._node import Task, run
from ._operation import Operands, Operation, record
from ._tape import MAX_INSTRUCTIONS, Point, Term, cos, dot, floor, minimum, sin, tape_too_long

PerAxis = Operand | tuple[Operand | None, Operand | None, Operand | None] | ArrayLike | None

_MAX_COUNT = 1 << 22  # per axis: float32 still resolves half a cell
_MAX_FINITE_COUNT = 256  # a longer row is treated as infinite, with a core of a few copies
_WINDOW_MARGIN = 1e-4  # in cells: a copy that just fills its cell counts as overhanging
_RANDOM_STREAMS = 5  # for each seed: three offsets, the rotation and the scale
_ROTATION_STREAM, _SCALE_STREAM = 3, 4


@record
class Repeated(Operation):
    """An axis with a `spacing` of 0 has one copy, and one with a `count` of 0 is infinite.
    `offset`, `radians` and `scale` are formulas in a copy's indices."""

    spacing: tuple[float, ...]
    count: tuple[int, ...]
    offset: tuple[Expression, ...]
    radians: Expression
    axis: Vector
    scale: Expression

    @cached_property
    def _index_range(self) -> Floats:
        count = np.array(self.count)
        return np.where(count > 0, [0 * count, count - 1], centered_box(HUGE))

    @cached_property
    def _first_center(self) -> Floats:
        center: Floats = -np.maximum(np.subtract(self.count, 1), 0) / 2 * self.spacing
        return center

    @cached_property
    def _scale_range(self) -> tuple[float, float]:
        return self.scale._interval(self._index_range)

    @cached_property
    def _offset_range(self) -> Floats:
        return np.transpose([offset._interval(self._index_range) for offset in self.offset])

    def _copy_bounds(self, box: Floats) -> Floats:
        """Bounds on every copy of `box`, relative to its lattice point."""
        if self.radians != Expression(0.0):
            corner, along = max_abs_corner(box), np.abs(self.axis) == 1
            box = np.where(along, box, centered_box(np.linalg.norm(corner[~along])))
        scaled = np.multiply.outer(self._scale_range, box)
        result: Floats = (
            np.array([scaled[:, 0].min(axis=0), scaled[:, 1].max(axis=0)]) + self._offset_range
        )
        return result

    def extent(self, level: float, operands: Operands) -> Task[Extent]:
        inner: Extent = yield operands[0]._extent(level / self._scale_range[0])
        if inner.box is None:
            return inner
        box = self._copy_bounds(inner.box) + self._index_range * self.spacing + self._first_center
        is_short = (np.array(self.count) > 0) & (np.array(self.count) <= _MAX_FINITE_COUNT)
        if inner.is_bounded and is_short.all():
            return bounded(box)
        lattice = centered_box(np.where(is_short, -self._first_center, self.spacing))
        core = lattice if inner.core is None else lattice + self._copy_bounds(inner.core)
        return Extent(np.clip(box, -HUGE, HUGE), core)

    def window(
        self, band: float, operands: Operands, *, far_field: bool
    ) -> tuple[list[int], Floats]:
        """The number of copies to evaluate along each axis, and the centre of a copy's bounds."""
        inner = run(operands[0]._extent(band / self._scale_range[0])).box
        box = self._copy_bounds(np.zeros((2, 3)) if inner is None else inner)
        cells = np.ptp(box, axis=0) / np.where(self.spacing, self.spacing, 1)
        spans = np.floor(cells + _WINDOW_MARGIN) + 1
        limits = np.where(self.count, self.count, np.inf)
        if (np.minimum(spans, limits) > MAX_INSTRUCTIONS).any():
            raise ValueError(
                "the field is infinite along an axis that it is repeated on; "
                "give that axis a spacing of 0"
            )
        widths = np.minimum(spans + far_field, limits)
        if (size := widths.prod() * operands[0]._size) > MAX_INSTRUCTIONS:
            raise tape_too_long(size)
        return [int(width) for width in widths], box.mean(axis=0)

    def lower(self, p: Point, band: float, operands: Operands) -> Task[Term]:
        widths, middle = self.window(band, operands, far_field=p[0].tape.far_field)
        x, y, z = (self._first_index(p[i], i, widths[i], middle[i]) for i in range(3))
        value: Term | None = None
        for i, j, k in itertools.product(*map(range, widths)):
            indices = x + i, y + j, z + k
            scale = self.scale._lower(indices)
            copy = yield operands[0]._lower(
                self._to_copy(p, indices, scale), band / self._scale_range[0]
            )
            value = copy * scale if value is None else minimum(value, copy * scale)
        assert value is not None
        return value

    def _first_index(self, term: Term, axis: int, width: int, middle: float) -> Term:
        """The index of the first copy in the window about the coordinate `term`."""
        count = self.count[axis]
        if width == count:
            return term * 0
        index = (term - (self._first_center[axis] + middle)) / self.spacing[axis] + (1 - width / 2)
        return floor(index, 0, count - width) if count else floor(index)

    def _to_copy(self, p: Point, indices: Point, scale: Term) -> Point:
        """The point in the frame of one copy. The rotation is by Rodrigues' formula."""
        q = [
            p[i]
            - indices[i] * self.spacing[i]
            - self._first_center[i]
            - self.offset[i]._lower(indices)
            for i in range(3)
        ]
        if self.radians != Expression(0.0):
            angle, (a, b, c) = self.radians._lower(indices), self.axis
            cosine, sine, along = cos(angle), sin(angle), dot(self.axis, q)
            cross = q[2] * b - q[1] * c, q[0] * c - q[2] * a, q[1] * a - q[0] * b
            q = [
                along * n + cosine * (t - along * n) - sine * s
                for t, n, s in zip(q, self.axis, cross, strict=True)
            ]
        inverse_scale = scale.tape.constant(1) / scale
        return q[0] * inverse_scale, q[1] * inverse_scale, q[2] * inverse_scale


def make_repetition(
    spacing: PerAxis,
    count: PerAxis,
    offset: PerAxis,
    rotation_deg: Operand,
    axis: ArrayLike,
    scale: Operand | tuple[float, float],
    seed: int,
) -> Repeated:
    """Validates the arguments of `Field.repeat`."""
    spacings = [
        length("spacing", s) if s not in (0, None) else 0.0 for s in _per_axis("spacing", spacing)
    ]
    counts = [
        1 if not period else 0 if n is None else integer("count", n, 1, _MAX_COUNT)
        for period, n in zip(spacings, _per_axis("count", count), strict=True)
    ]
    if not any(spacings):
        raise ValueError("spacing must not be 0 along every axis")
    first_seed = _RANDOM_STREAMS * integer("seed", seed, 0, MAX_SEED)

    def variation(name: str, value: object, stream: int) -> Expression:
        """A formula as it is; a number as a uniform random value within that much of 0."""
        if isinstance(value, Expression):
            return value
        amount = number(name, value, 0, MAX_LENGTH)
        return amount * random(first_seed + stream) if amount else Expression(0.0)

    is_one_number = np.ndim(offset) == 0 and not isinstance(offset, Expression)  # type: ignore[arg-type]
    offsets = [
        variation("offset", 0 if is_one_number and n == 1 else value, i)
        for i, (value, n) in enumerate(zip(_per_axis("offset", offset), counts, strict=True))
    ]
    angle = variation("rotation_deg", rotation_deg, _ROTATION_STREAM)
    if not isinstance(scale, Expression):
        scale_range = [length("scale", s) for s in np.ravel(scale).tolist()]
        if len(scale_range) not in (1, 2) or scale_range[0] > scale_range[-1]:
            raise ValueError(f"scale must be a number, a (low, high) or a formula, not {scale}")
        low, high = scale_range[0], scale_range[-1]
        scale = Expression(low)
        if low < high:
            scale = (low + high) / 2 + variation("scale", (high - low) / 2, _SCALE_STREAM)
    result = Repeated(
        tuple(spacings),
        tuple(counts),
        tuple(offsets),
        angle if angle == Expression(0.0) else angle * (math.pi / 180),
        tuple(unit(direction("axis", axis)).tolist()),
        scale,
    )
    if not (0 < result._scale_range[0] <= result._scale_range[1] < math.inf):
        raise ValueError("scale must be positive and bounded over all the copies; try sdf.clamp")
    if not np.isfinite(result._offset_range).all():
        raise ValueError("offset must be bounded over all the copies; try sdf.clamp")
    return result


def _per_axis(name: str, value: object) -> list[object]:
    items = list(value) if isinstance(value, tuple | list) or np.ndim(value) > 0 else [value] * 3  # type: ignore[arg-type, call-overload]
    if len(items) != 3:
        raise ValueError(f"{name} must be one value or three, not {len(items)}")
    return items
