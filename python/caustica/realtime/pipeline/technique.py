"""`Technique`: the hooks through which a technique takes part in a frame."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast, dataclass_transform

from caustica.base.values import Value

from ..scene.draws import Draw
from ..scene.lights import Lamp
from .gbuffer import GBuffer
from .shaders import Image
from .view import View


@dataclass_transform(frozen_default=True, eq_default=False)
class Technique(Value):
    """Base class of real-time techniques, which are immutable values.

    A subclass declares its parameters as dataclass fields, without a decorator, and overrides any
    of the hooks. They are called in the order `check`, `frame`, `geometry`, `surface`,
    `visibility`, `direct`, `ambient`, `diffuse`, `reflection`, `refraction`, `overlay`, `post`.

    Every hook receives the `View` being drawn. Those that take `surfaces`, a `GBuffer`, run once
    for each layer: the opaque one, then the transparent ones from back to front. Images are float32
    (height, width, 3) in linear sRGB. A hook that takes an image receives the result so far, and
    returns it or a replacement.

    Attributes
    ----------
    roles : tuple of str, default ()
        Two techniques that share a role cannot be used together.
    order : int, default 0
        Techniques run in ascending order, and ties in the order given.
    in_subviews : bool, default True
        Whether it also applies in reflections, portals and other secondary passes.
    """

    roles: ClassVar[tuple[str, ...]] = ()
    order: ClassVar[int] = 0
    in_subviews: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        has_init = "__init__" in vars(cls)
        dataclasses.dataclass(frozen=True, eq=False, repr=False, init=not has_init)(cls)
        for field in dataclasses.fields(cast(Any, cls)):
            if field.name in ("roles", "order", "in_subviews"):
                raise TypeError(f"{cls.__name__}.{field.name} is no parameter: leave out its type")
        cls.roles = (cls.roles,) if isinstance(cls.roles, str) else tuple(cls.roles)

    def __hash__(self) -> int:
        return hash(type(self))  # parameters need not be hashable

    @classmethod
    def _overrides(cls, hook: str) -> bool:
        return getattr(cls, hook) is not getattr(Technique, hook)

    def check(self, view: View) -> None:
        """Raises ValueError if it cannot work with this scene or the other techniques."""

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        """Returns the main view's image, from any number of calls to ``draw(view)``."""
        return draw(view)

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        """Returns the draw calls to rasterise, given the current list."""
        return draws

    def surface(self, view: View, surfaces: GBuffer) -> None:
        """Modifies the G-buffer in place, before lighting."""

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        """Returns a (height, width[, 3]) factor on the light of `lamp`, or None for no effect."""
        return None

    def direct(self, view: View, surfaces: GBuffer, lamps: Sequence[Lamp]) -> list[Image] | None:
        """Returns the unshadowed [irradiance, specular radiance] of `lamps`; None to decline."""
        return None

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """Returns the indirect irradiance, in W/m². The first technique receives zeros."""
        return irradiance

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """Returns the total irradiance, in W/m², before it is multiplied by the albedo."""
        return irradiance

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        """Returns the radiance arriving along `surfaces.reflected`, before the Fresnel weight.

        The first technique receives the environment.
        """
        return radiance

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        """Returns the radiance that reaches the far side of a transparent layer.

        The first technique receives the image behind the layer.
        """
        return radiance

    def overlay(self, view: View, color: Image) -> Image:
        """Returns a view's image, after all of its layers are composited."""
        return color

    def post(self, view: View, color: Image) -> Image:
        """Returns the final image. Only the main view is post-processed."""
        return color
