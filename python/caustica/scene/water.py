"""Seas, pools and tanks."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.values import (
    MAX_LENGTH,
    Floats,
    Value,
    finite_array,
    instance,
    integer,
    length,
    lengths,
    number,
    plane_point,
    value_type,
)
from ..geometry.ocean import Ocean
from ..geometry.waves import HeightField, Wave, Waves, check_folding
from ..shading.materials import Coefficient, CoefficientLike, Diffuse, Glass
from ..shading.textures import PlainColor, PlainColorLike, plain_color
from ..spectra import seawater
from ..spectra.dispersion import Dispersion

MAX_WAVES = 4096


@value_type
class Foam(Value):
    """A white lace on water, which closes up near objects and on steep crests.

    width: how far it reaches from a shore or an object, in metres; 0 for none.
    steepness: the amplitude times wavenumber, summed at a crest, past which it breaks. 1 is never.
    scale: the size of the lace's cells, in metres.
    """

    width: float
    steepness: float
    albedo: PlainColor
    scale: float

    def __init__(
        self,
        width: float = 0.4,
        steepness: float = 0.25,
        albedo: PlainColorLike = 0.8,
        scale: float = 0.15,
    ) -> None:
        self._set(
            width=number("width", width, 0, MAX_LENGTH),
            steepness=number("steepness", steepness, 0.01, 1),
            albedo=plain_color("albedo", albedo, 1),
            scale=length("scale", scale),
        )


@value_type
class FoamyGlass(Glass):
    """The material of water that has foam."""

    foam: Diffuse

    def __init__(self, glass: Glass, foam: Foam) -> None:
        self._set(**glass._fields(), foam=Diffuse(foam.albedo))


@value_type
class Water(Value):
    """Everything below a wavy surface: an endless sea, or with `size` a pool about `center`.

    waves: any of Wave, Ripple, Ocean and HeightField, or a list. A pool also takes a 2-D array of
        heights, which then spans it.
    ior, absorption, scattering, anisotropy: as for Glass. A name in WATER_TYPES gives measured
        coefficients.
    depth: slows the waves, and gives a pool a bottom face. Floors are ordinary objects.
    foam: a Foam, or True for the usual one.
    """

    level: float
    waves: tuple[Waves, ...]
    ior: float | str | Dispersion
    absorption: Coefficient
    scattering: Coefficient
    size: tuple[float, float] | None
    depth: float | None
    center: tuple[float, float]
    anisotropy: float
    foam: Foam | None
    name: str | None
    priority: int

    def __init__(
        self,
        level: float = 0,
        waves: Waves | Iterable[Waves] | ArrayLike | None = None,
        ior: float | str | Dispersion = "water",
        absorption: CoefficientLike = "pure",
        scattering: CoefficientLike = 0,
        size: ArrayLike | None = None,
        depth: float | None = None,
        *,
        center: ArrayLike = (0, 0),
        anisotropy: float = seawater.SEA_ANISOTROPY,
        foam: Foam | bool | None = None,
        name: str | None = "water",
        priority: int = 0,
    ) -> None:
        glass = Glass(ior, 0, absorption, scattering, anisotropy)
        foam = (Foam() if foam else None) if isinstance(foam, bool) else foam
        self._set(
            level=number("level", level, -MAX_LENGTH, MAX_LENGTH),
            **{
                key: getattr(glass, key)
                for key in ("ior", "absorption", "scattering", "anisotropy")
            },
            size=None if size is None else lengths("size", size, 2),
            depth=None if depth is None else length("depth", depth),
            center=plane_point("center", center),
            foam=None if foam is None else instance("foam", foam, Foam),
            name=None if name is None else instance("name", name, str),
            priority=integer("priority", priority, -(2**31), 2**31 - 1),
        )
        self._set(waves=tuple(map(self._in_this_depth, self._listed(waves))))
        check_folding([wave for wave in self.waves if isinstance(wave, Wave)])
        if self.depth is not None and any(wave._reach >= self.depth for wave in self.waves):
            raise ValueError(f"waves reach deeper than the depth of {self.depth:g}")

    @classmethod
    def jerlov(cls, water_type: str, **options: Any) -> Water:
        """With both the absorption and the scattering of a type, such as "IB" or "3C"."""
        name = seawater.type_name(water_type)
        return cls(absorption=name, scattering=name, **options)

    @cached_property
    def material(self) -> Glass:
        glass = Glass(self.ior, 0, self.absorption, self.scattering, self.anisotropy)
        return glass if self.foam is None else FoamyGlass(glass, self.foam)

    def height(self, x: ArrayLike, y: ArrayLike, time: float = 0) -> Floats:
        """The z of the surface, as the renderer finds it. `x` and `y` broadcast.

        Beyond a pool's edge, it is where the same waves would be.
        """
        from ..instruments.rays import intersect
        from .scene import Scene

        try:
            x, y = np.broadcast_arrays(finite_array("x", x), finite_array("y", y))
        except ValueError as error:
            raise ValueError(f"x and y: {error}") from None
        sea = copy.copy(self)  # centred on the points, which keeps float32 exact there
        middle = (np.median(x), np.median(y)) if x.size else (0, 0)
        sea._set(size=None, center=plane_point("x and y", middle))
        above = np.stack([x, y, np.full_like(x, self.level + 2 * MAX_LENGTH)], axis=-1)
        heights: Floats = intersect(Scene(sea), above, (0, 0, -1), time=time).position[..., 2][()]
        return heights

    def _listed(self, waves: Any) -> list[Waves]:
        if waves is None or isinstance(waves, Waves):
            return [] if waves is None else [waves]
        if not isinstance(waves, Iterable) or isinstance(waves, str):
            raise TypeError(f"waves must be a list of waves, not {waves!r:.60}")
        items = waves if isinstance(waves, np.ndarray) and waves.dtype != object else list(waves)
        if len(items) and isinstance(items[0], np.ndarray | list | tuple):
            if self.size is None:
                raise ValueError("waves is an array, so the water needs a size; or use HeightField")
            return [HeightField(items, self.size, self.center)]
        if len(items) > MAX_WAVES:
            raise ValueError(
                f"waves must number at most {MAX_WAVES:,}; for more, use a HeightField"
            )
        for item in items:
            if not isinstance(item, Waves):
                raise TypeError(
                    f"waves must be Wave, Ripple, Ocean or HeightField, not {type(item).__name__}"
                )
        return list(items)

    def _in_this_depth(self, wave: Waves) -> Waves:
        if isinstance(wave, Ocean) and wave.depth is None and self.depth is not None:
            return Ocean(**{**wave._fields(), "depth": self.depth})
        return wave
