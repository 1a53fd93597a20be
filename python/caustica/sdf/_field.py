"""Fields, and the ways to combine and change them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..base.values import (
    MAX_LENGTH,
    MIN_LENGTH,
    Floats,
    finite_array,
    instance,
    integer,
    length,
    number,
)
from ..geometry.mesh import Mesh
from ..geometry.shapes import Shape, affine, checked_affine, compose
from ..shading.materials import Emitter, Glass, Material
from . import _booleans, _expression, _modifiers
from ._boxes import Extent
from ._expression import Expression, Operand, as_expression
from ._marched import Marched
from ._meshing import mesh_of
from ._node import Node, Task, run
from ._operation import Operation
from ._probe import Probe
from ._repetition import Three, repetition
from ._space import Space, space_of
from ._tape import Point, Tape, Term

MAX_PARTS = 200_000


class Field(Node, Shape):
    """A shape given by a function of position, which is negative inside it.

    `a | b`, `a & b` and `a - b` are the union, the intersection and the difference. Every method
    returns a new field.
    """

    _operation: Operation
    _size: int  # its primitives, counted as often as they are used
    _is_distance: bool
    _is_painted: bool
    _is_coated: bool  # with an opaque paint

    def __init__(self, operation: Operation, *operands: Field) -> None:
        if not isinstance(operation, Operation):
            raise TypeError("a Field is made by sdf.sphere, sdf.formula and the like")
        size = operation.size + sum(operand._size for operand in operands)
        if size > MAX_PARTS:
            raise ValueError(
                f"a field may have {MAX_PARTS:,} parts, and this would have {size:,}; "
                "use repeat for copies, or make several objects of it"
            )
        super().__init__(operation, *operands)
        self._set(
            _size=size,
            _is_distance=operation.is_distance and all(o._is_distance for o in operands),
            _is_painted=isinstance(operation, _modifiers.Painted)
            or any(o._is_painted for o in operands),
            _is_coated=(
                isinstance(operation, _modifiers.Painted)
                and not isinstance(operation.material, Glass | Emitter)
            )
            or any(o._is_coated for o in operands),
        )

    def __call__(self, points: ArrayLike) -> NDArray[np.float32]:
        """Its value at points (..., 3)."""
        return self._sampled(points, gradients=False)

    def gradient(self, points: ArrayLike) -> NDArray[np.float32]:
        """(..., 3), exact. On an edge it is that of one side."""
        return self._sampled(points, gradients=True)

    @property
    def bounds(self) -> Floats:
        """(2, 3): corners about it; infinite where it has no end, NaN if it is empty."""
        box = self._own_extent.box
        return (
            np.full((2, 3), np.nan)
            if box is None
            else np.where(abs(box) > 1e15, np.copysign(np.inf, box), box)
        )

    def to_mesh(self, resolution: int = 64) -> Mesh:
        """A closed mesh with its vertices on the surface, from `resolution` cells along the longest
        side. Sharp edges are kept; what is thinner than a cell may be lost."""
        return mesh_of(self, integer("resolution", resolution, 2, 1 << 16))

    def marched(
        self,
        method: Literal["segment", "sphere", "relaxed", "fixed"] = "segment",
        *,
        proxy: bool | Mesh = True,
        max_steps: int = 10_000,
        lipschitz: float | None = None,
        relaxation: float = 1.6,
        step: float | None = None,
    ) -> Marched:
        """The same shape, found by another marcher. It can be moved, but no longer combined.

        proxy: True for cells built about the surface; False for the field's box alone; or a mesh
            about the surface, which narrows the cells further.
        max_steps: a ray that needs more ends unfinished, and is counted.
        lipschitz: for "sphere" and "relaxed", its greatest slope; by default that is measured.
        relaxation: for "relaxed", from 1 to 2.
        step: for "fixed", in metres; by default 1/256 of the field's size.
        """
        return Marched(self, method, proxy, max_steps, lipschitz, relaxation, step)

    def __or__(self, other: Field) -> Field:
        return union(self, other)

    def __and__(self, other: Field) -> Field:
        return intersection(self, other)

    def __sub__(self, other: Field) -> Field:
        return difference(self, other)

    def paint(self, material: Material) -> Field:
        """Gives a material to its parts that have none. The Object's serves for the rest."""
        return Field(_modifiers.Painted(instance("material", material, Material)), self)

    def round(self, radius: float) -> Field:
        """Grows it by `radius` all round, which rounds its edges. A negative one shrinks it."""
        return Field(_modifiers.Rounded(number("radius", radius, -MAX_LENGTH, MAX_LENGTH)), self)

    def shell(self, thickness: float) -> Field:
        """A wall, half inside its surface and half outside."""
        return Field(_modifiers.Shell(length("thickness", thickness) / 2), self)

    def elongate(self, by: ArrayLike) -> Field:
        """Cuts it through the origin and draws the halves apart, by lengths along x, y and z."""
        amounts = finite_array("by", by)
        if amounts.shape not in ((), (3,)):
            raise ValueError(f"by must be a number or 3 numbers, not shape {amounts.shape}")
        x, y, z = (
            number("by", amount, 0, MAX_LENGTH) / 2 for amount in np.broadcast_to(amounts, 3)
        )
        return Field(_modifiers.Elongated((x, y, z)), self)

    def mirror(self, axes: str = "x") -> Field:
        """Its half on the positive side of each axis named, such as "xy", with the mirror image."""
        if not instance("axes", axes, str) or set(axes.lower()) - set("xyz"):
            raise ValueError(f"axes must be letters among x, y and z, not {axes!r:.60}")
        return Field(_modifiers.Mirrored(axes.lower()), self)

    def extrude(self, height: float) -> Field:
        """Its section at z = 0, drawn out along z."""
        return Field(_modifiers.Extruded(length("height", height) / 2), self)

    def revolve(self, radius: float = 0) -> Field:
        """Its section at z = 0, swept round z: x is the distance beyond `radius`, and y is z."""
        return Field(_modifiers.Revolved(number("radius", radius, 0, MAX_LENGTH)), self)

    def twist(self, deg_per_m: float) -> Field:
        """About z, right-handed: anticlockwise as it rises."""
        return Field(_modifiers.Twisted(_rate(deg_per_m)), self)

    def bend(self, deg_per_m: float) -> Field:
        """Curls the x axis into a circle, toward +z. What would go past a half turn is cut off."""
        rate = _rate(deg_per_m)
        return Field(_modifiers.Bent(rate), self) if abs(rate) > 1e-12 else self

    def displace(self, height: Operand) -> Field:
        """Moves its surface outward by a formula."""
        return Field(_modifiers.Displaced(as_expression("height", height)), self)

    def displace_noise(
        self, amplitude: float, size: float, *, octaves: int = 1, seed: int = 0
    ) -> Field:
        """By at most `amplitude`: see `sdf.noise`."""
        noise = _expression.noise(size, octaves=octaves, seed=seed)
        return self.displace(number("amplitude", amplitude, -MAX_LENGTH, MAX_LENGTH) * noise)

    def displace_sine(self, amplitude: float, wavelength: float) -> Field:
        """By amplitude × sin kx sin ky sin kz."""
        rate = math.tau / length("wavelength", wavelength)
        x, y, z = (_expression.sin(rate * Expression(axis)) for axis in "xyz")
        return self.displace(number("amplitude", amplitude, -MAX_LENGTH, MAX_LENGTH) * (x * y * z))

    def repeat(
        self,
        spacing: Three,
        count: Three = None,
        *,
        offset: Three = 0,
        rotation_deg: Operand = 0,
        axis: ArrayLike = (0, 0, 1),
        scale: Operand | tuple[float, float] = 1,
        seed: int = 0,
    ) -> Field:
        """Copies on a lattice about the origin, which may overlap.

        spacing, count: one for all axes, or three. A spacing of 0 does not repeat; a count of None
            has no end.
        offset, rotation_deg: each copy is moved and turned about `axis` at random, by up to this
            much either way. One number moves it only along the axes that repeat.
        scale: a (low, high) to draw from.
        The last three also take formulas, in which sdf.x, sdf.y and sdf.z are the copy's indices.
        """
        operation = repetition(spacing, count, offset, rotation_deg, axis, scale, seed)
        operation.window(0, [self], is_wide=False)  # refuses one that is too large
        return Field(operation, self)

    if TYPE_CHECKING:

        def translate(self, v: ArrayLike) -> Field: ...
        def rotate(self, axis: ArrayLike, angle_deg: float) -> Field: ...
        def scale(self, s: ArrayLike) -> Field: ...

    def __repr__(self) -> str:
        if not self._operands:
            return f"Field({self._operation!r})"
        return (
            f"Field({type(self._operation).__name__}, {self._size:,} part{'s' * (self._size != 1)})"
        )

    def _moved(self, matrix: Floats) -> Field:
        inner, before = self._unmoved()
        matrix = checked_affine(compose(matrix, before))
        least = float(np.linalg.svd(matrix[:, :3], compute_uv=False)[-1])
        return Field(_modifiers.Moved(matrix, least), inner)

    def _unmoved(self) -> tuple[Field, Floats]:
        if isinstance(self._operation, _modifiers.Moved):
            return self._operands[0], self._operation.matrix
        return self, affine(np.eye(3))

    def _placement(self) -> tuple[Marched, Floats]:
        inner, matrix = self._unmoved()  # so that moved copies share one tape
        return inner._by_default, matrix

    @cached_property
    def _by_default(self) -> Marched:
        return self.marched()

    def _lowered(self, p: Point, band: float) -> Task[Term]:
        return self._operation.lowered(p, band, self._operands)

    def _extent(self, level: float) -> Task[Extent]:
        return self._operation.extent(level, self._operands)

    @cached_property
    def _own_extent(self) -> Extent:
        return run(self._extent(0))

    @cached_property
    def _space(self) -> Space:
        return space_of(self)

    def _tape(self, palette: Mapping[Material, int], *, is_wide: bool = False) -> Tape:
        """About the centre of its space."""
        tape = Tape(palette, is_wide=is_wide)
        tape.finish(run(self._lowered(tape.point(self._space.center.tolist()), self._space.band)))
        return tape

    @cached_property
    def _probe(self) -> Probe:
        return Probe(self._tape({}, is_wide=True), self._space.center)

    def _sampled(self, points: ArrayLike, *, gradients: bool) -> NDArray[np.float32]:
        places = finite_array("points", points)
        if places.shape[-1:] != (3,):
            raise ValueError(f"points must have shape (..., 3), not {places.shape}")
        if abs(places).max(initial=0) > 1e15:
            raise ValueError("points must be within 1e+15 of the origin")
        rows = self._probe.slopes(places) if gradients else self._probe.values(places)[..., None]
        if (undefined := np.isnan(rows[..., 0])).any():
            raise ValueError(
                f"the field's formula gives NaN at {places[undefined][0].round(6).tolist()}, "
                "as the root or the logarithm of a negative number does; "
                "guard it with sdf.maximum(..., 0)"
            )
        return rows[..., 1:].copy() if gradients else rows[..., 0][()]


def _rate(deg_per_m: float) -> float:
    return math.radians(number("deg_per_m", deg_per_m, -1e12, 1e12))


Fields = Field | Iterable[Field]


def _combined(kind: type[_booleans.Boolean], fields: Sequence[Fields], smooth: float) -> Field:
    flat = [f for given in fields for f in (given if isinstance(given, Iterable) else [given])]
    for field in flat:
        if not isinstance(field, Field):
            hint = "; make a shape of it with sdf.formula" if isinstance(field, Expression) else ""
            raise TypeError(f"fields must be from caustica.sdf, not {type(field).__name__}{hint}")
    if not flat:
        raise ValueError("fields must not be empty")
    if kind is _booleans.Intersection:  # the first gives its paint to the rest
        flat.sort(key=lambda field: not field._is_painted)
    smooth = number("smooth", smooth, 0, MAX_LENGTH)
    return Field(kind(smooth if smooth >= MIN_LENGTH else 0.0), *flat) if len(flat) > 1 else flat[0]


def union(*fields: Fields, smooth: float = 0) -> Field:
    """All that is in any of them. They blend within `smooth` metres of each other."""
    return _combined(_booleans.Union, fields, smooth)


def intersection(*fields: Fields, smooth: float = 0) -> Field:
    """All that is in each of them."""
    return _combined(_booleans.Intersection, fields, smooth)


def difference(field: Field, *cutters: Fields, smooth: float = 0) -> Field:
    return _combined(_booleans.Difference, (field, *cutters), smooth)
