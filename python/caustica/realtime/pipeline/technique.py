"""The protocol: where in a frame a technique can step in."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, cast, dataclass_transform

import numpy as np

from caustica.base.values import Value, real_array

if TYPE_CHECKING:
    from ..scene.draws import Draw
    from ..scene.lights import Lamp
    from .gbuffer import GBuffer, Image
    from .view import View


@dataclass_transform(frozen_default=True, eq_default=False)
class Technique(Value):
    """One of a game's tricks. A subclass declares its parameters as a dataclass does, but with no
    decorator, and overrides any of the methods, which are called in this order.

    Pictures are float32 (height, width, 3). A method is given what has been made so far, and
    returns it or another. Those that take `surfaces` are called for each layer of a view: the
    opaque one, and then those of glass and water, from the back.

    roles: two techniques that share one cannot be used together.
    order: techniques are called from the lowest, and among equals as they were given.
    in_subviews: whether it also applies within reflections, portals and other passes.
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
        return hash(type(self))  # so that parameters may be anything, even lists

    def check(self, view: View) -> None:
        """Raises ValueError if it cannot work with this scene or the other techniques."""

    def frame(self, view: View, draw: Callable[[View], Image]) -> Image:
        """The whole picture, by any number of draws. The main view only."""
        return draw(view)

    def geometry(self, view: View, draws: list[Draw]) -> list[Draw]:
        """What is to be rasterised."""
        return draws

    def surface(self, view: View, surfaces: GBuffer) -> None:
        """Changes the G-buffer in place, before it is lit."""

    def visibility(self, view: View, surfaces: GBuffer, lamp: Lamp) -> Image | None:
        """A factor on a lamp's light, with three channels or none; or None."""
        return None

    def direct(self, view: View, surfaces: GBuffer, lamps: Sequence[Lamp]) -> list[Image] | None:
        """The irradiance and the highlights of these lamps, before any shadow; or None."""
        return None

    def ambient(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """All the irradiance that is not straight from the lamps. It starts at zero."""
        return irradiance

    def diffuse(self, view: View, surfaces: GBuffer, irradiance: Image) -> Image:
        """The whole irradiance, before the albedo is applied."""
        return irradiance

    def reflection(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        """What comes along `surfaces.reflected`, before Fresnel's weight. It starts as the sky."""
        return radiance

    def refraction(self, view: View, surfaces: GBuffer, radiance: Image) -> Image:
        """What reaches the far side of glass or water. It starts as the picture behind."""
        return radiance

    def overlay(self, view: View, color: Image) -> Image:
        """A view's picture, once all its layers are in."""
        return color

    def post(self, view: View, color: Image) -> Image:
        """The finished picture. The main view only."""
        return color


def checked(technique: Technique, method: str, result: Any, shapes: list[tuple[int, ...]]) -> Image:
    """A picture that a technique has returned."""
    name = f"{type(technique).__name__}.{method}"
    if result is None or np.shape(result) not in shapes:
        given = "None" if result is None else f"shape {np.shape(result)}"
        raise ValueError(f"{name} must return shape {' or '.join(map(str, shapes))}, not {given}")
    return np.require(real_array(f"the result of {name}", result), np.float32, ["C", "W"])
