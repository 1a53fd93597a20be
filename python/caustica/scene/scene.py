"""Objects, and the scene that holds them with the lights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias, TypeVar, Union, cast

from ..base.values import Value, instance, integer, unknown_name, value_type
from ..geometry.lens import Faces
from ..geometry.mesh import Triangles
from ..geometry.shapes import Shape
from ..geometry.waves import Waves
from ..sdf import Expression, Field, Marched
from ..shading.lights import Environment, Light, Sun
from ..shading.materials import Emitter, Fog, Material
from ..shading.textures import Checker, NormalMap, Texture
from .portals import Portal
from .water import Water

MAX_ITEMS = 1_000_000

_T = TypeVar("_T")


@value_type
class Object(Value):
    """A shape made of a material.

    Where glass objects overlap, the higher `priority` fills the overlap; among equals, the smaller.
    """

    shape: Shape
    material: Material
    name: str | None
    priority: int

    def __init__(
        self, shape: Shape, material: Material, name: str | None = None, priority: int = 0
    ) -> None:
        if isinstance(shape, Expression):
            raise TypeError("shape is a formula; make a shape of it with sdf.formula(...)")
        self._set(
            shape=instance("shape", shape, Shape),  # type: ignore[type-abstract]
            material=instance("material", material, Material),
            name=None if name is None else instance("name", name, str),
            priority=integer("priority", priority, -(2**31), 2**31 - 1),
        )
        is_textured = any(
            isinstance(v, Texture | Checker | NormalMap) for v in vars(material).values()
        )
        if not (is_textured or isinstance(material, Emitter) or isinstance(shape, Field)):
            return
        base, _ = shape._placement()  # which also checks a field's formulas
        if isinstance(material, Emitter) and isinstance(base, Faces):
            raise ValueError("material is an Emitter, which a Lens cannot be")
        if is_textured and isinstance(material, Emitter) and isinstance(base, Marched):
            raise ValueError("material is an Emitter with a texture, which a field cannot be")
        if is_textured and isinstance(base, Triangles) and base.uv is None and len(base.faces):
            raise ValueError("material has a texture, but shape is a mesh without uv")


Item: TypeAlias = Object | Water | Portal | Light | Fog
Items: TypeAlias = Union[Item, Iterable["Items"]]  # noqa: UP007 (a recursive alias)


@value_type
class Scene(Value):
    """Objects, water, portals, lights and a fog. Lists, generators and other scenes are flattened.

    A scene builds its hierarchy when first used and keeps it, so later renders start at once.
    """

    items: tuple[Item, ...]

    def __init__(self, *items: Items) -> None:
        self._set(items=tuple(_flattened(items)))
        if sum(isinstance(item, Fog) for item in self.items) > 1:
            raise ValueError("items must hold at most one Fog")
        if len({portal.shape for portal in self.portals}) < len(self.portals):
            raise ValueError("two portals have the same shape in the same place")
        fog = self.fog
        distant = any(isinstance(light, Sun | Environment) for light in self.lights)
        if fog and fog.top is None and distant and (fog.scattering != 0 or fog.absorption != 0):
            raise ValueError(
                "the Fog needs a top, such as top=10: no sun or sky gets through an endless one"
            )

    @cached_property
    def objects(self) -> tuple[Object | Water | Portal, ...]:
        """A place here is an id, in `intersect` and the "object_id" AOV. Portals come last."""
        return *(item for item in self.items if isinstance(item, Object | Water)), *self.portals

    @cached_property
    def portals(self) -> tuple[Portal, ...]:
        return tuple(item for item in self.items if isinstance(item, Portal))

    @cached_property
    def lights(self) -> tuple[Light, ...]:
        return tuple(item for item in self.items if isinstance(item, Light))

    @cached_property
    def fog(self) -> Fog | None:
        return next((item for item in self.items if isinstance(item, Fog)), None)

    def object_id(self, name: str) -> int:
        """The id of the first object with this name."""
        names = [item.name for item in self.objects]
        if instance("name", name, str) not in names:
            raise unknown_name("object", name, filter(None, names))
        return names.index(name)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __repr__(self) -> str:
        lines = [f"    {item!r}," for item in self.items[:12]]
        if len(self.items) > 12:
            lines.append(f"    ... and {len(self.items) - 12:,} more")
        return "\n".join(["Scene(", *lines, ")"]) if lines else "Scene()"

    def _repr_html_(self) -> str:
        from ..interactive.summary import summary_html

        return summary_html(self)

    def _cached(self, factory: Callable[[Scene], _T]) -> _T:
        """`factory(self)`, made once and kept for the scene's life. Higher layers cache here."""
        cache = vars(self).setdefault("_cache", {})
        if factory not in cache:
            cache.setdefault(factory, factory(self))  # of two threads, the first wins
        return cast(_T, cache[factory])


def _flattened(items: Iterable[Items]) -> Iterator[Item]:
    stack, end = [iter(items)], object()
    for _ in range(4 * MAX_ITEMS):  # also ends a list that holds itself
        item = next(stack[-1], end)
        if isinstance(item, Item):
            yield item
        elif item is end:
            stack.pop()
            if not stack:
                return
        elif isinstance(item, Iterable) and not isinstance(item, str | bytes):
            stack.append(iter(item))
        else:
            hint = (
                "; make it an Object(shape, material)" if isinstance(item, Shape | Material) else ""
            )
            hint = "; pass it as Water(waves=...)" if isinstance(item, Waves) else hint
            raise TypeError(f"items must be objects and lights, not {type(item).__name__}{hint}")
    raise ValueError(f"items must number at most {MAX_ITEMS:,}")
