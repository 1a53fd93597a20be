"""Bodies of water: seas, pools and tanks, and the foam on them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import KW_ONLY
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ..base import hooks
from ..base.values import (
    MAX_LENGTH,
    Floats,
    Value,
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
from ..shading.dielectrics import Coefficient, CoefficientLike
from ..shading.materials import Diffuse, Glass
from ..shading.textures import PlainColor, PlainColorLike, plain_color
from ..spectra import seawater
from ..spectra.dispersion import Dispersion

MAX_WAVES = 4096  # every marching step of every ray evaluates them all
_MIN_BREAKING_STEEPNESS = 0.01  # at 0, a flat surface would break


@value_type
class Foam(Value):
    """A procedural, diffuse foam pattern on water, near objects and on steep crests.

    Parameters
    ----------
    width : float, default 0.4
        How far the foam extends from a shore or an object, in metres. 0 for none.
    steepness : float, default 0.25
        The breaking threshold, from 0.01 to 1: a crest foams where amplitude × wavenumber, summed
        over the waves, exceeds it. At 1, no crest does.
    albedo : float, RGB triple or Spectrum, default 0.8
        From 0 to 1.
    scale : float, default 0.15
        The size of the pattern's cells, in metres.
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
            steepness=number("steepness", steepness, _MIN_BREAKING_STEEPNESS, 1),
            albedo=plain_color("albedo", albedo, 1),
            scale=length("scale", scale),
        )


@value_type
class FoamyGlass(Glass):
    """The material of water with foam: a dielectric, partly covered by the diffuse `foam`."""

    _: KW_ONLY  # lets it follow the added fields of Glass
    foam: Diffuse

    def __init__(self, glass: Glass, foam: Foam) -> None:
        self._set(**glass._fields(), foam=Diffuse(foam.albedo))


@value_type
class Water(Value):
    """A dielectric medium below a height field: an infinite sea or, with `size`, a pool.

    Parameters
    ----------
    level : float, default 0
        The z of the surface at rest, in metres.
    waves : Wave, Ripple, Ocean, HeightField, or a list of these, optional
        The surface is their sum; at most 4,096. A pool also takes a 2-D array of heights in metres,
        which spans it.
    ior : float, str or Dispersion, default "water"
        The refractive index, as for `Glass`.
    absorption : float, RGB triple, Spectrum or str, default "pure"
        The absorption coefficient in 1/m, or a name in `WATER_TYPES` for measured data.
    scattering : float, RGB triple, Spectrum or str, default 0
        The scattering coefficient, likewise.
    size : float or (float, float), optional
        The extent of a pool along x and y, in metres.
    depth : float, optional
        In metres; infinite by default. It enters the waves' dispersion relation, and gives a pool
        a bottom face. It adds no floor: floors are ordinary objects.
    center : (float, float), default (0, 0)
        The x and y of a pool's centre, in metres.
    anisotropy : float, default 0.924
        The g of the Henyey-Greenstein phase function. The default is that of marine particles.
    foam : Foam or bool, optional
        True means ``Foam()``.
    name : str, default "water"
    priority : int, default 0
        As for `Object`.

    Raises
    ------
    ValueError
        If the waves would fold over, or their troughs would reach the bottom.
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
        self._set(waves=tuple(map(self._with_depth, self._wave_list(waves))))
        check_folding([wave for wave in self.waves if isinstance(wave, Wave)])
        if self.depth is not None and any(wave._max_height >= self.depth for wave in self.waves):
            raise ValueError(f"waves reach deeper than the depth of {self.depth:g}")

    @classmethod
    def jerlov(cls, water_type: str, **options: Any) -> Water:
        """Water with the measured absorption and scattering of a Jerlov type.

        Parameters
        ----------
        water_type : str
            A name in `WATER_TYPES`, such as "IB" or "3C".
        **options
            The other arguments of `Water`.

        Returns
        -------
        Water
        """
        name = seawater.type_name(water_type)
        return cls(absorption=name, scattering=name, **options)

    @cached_property
    def material(self) -> Glass:
        """The dielectric that fills it."""
        glass = Glass(self.ior, 0, self.absorption, self.scattering, self.anisotropy)
        return glass if self.foam is None else FoamyGlass(glass, self.foam)

    def height(self, x: ArrayLike, y: ArrayLike, time: float = 0) -> Floats:
        """The z of the surface, found by the renderer's own intersection code.

        Parameters
        ----------
        x, y : array_like
            In metres; they broadcast. Beyond a pool's edge, its waves are continued.
        time : float, default 0
            In seconds.

        Returns
        -------
        ndarray
            In metres, with the broadcast shape.
        """
        return cast(Floats, hooks.water_height(self, x, y, time))

    def _wave_list(self, waves: Any) -> list[Waves]:
        if waves is None or isinstance(waves, Waves):
            return [] if waves is None else [waves]
        if not isinstance(waves, Iterable) or isinstance(waves, str):
            raise TypeError(f"waves must be a list of waves, not {waves!r:.60}")
        is_array = isinstance(waves, np.ndarray) and waves.dtype != object
        items: Any = waves if is_array else list(itertools.islice(waves, MAX_WAVES + 1))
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

    def _with_depth(self, wave: Waves) -> Waves:
        """An Ocean without a depth of its own takes the water's."""
        if isinstance(wave, Ocean) and wave.depth is None and self.depth is not None:
            return Ocean(**{**wave._fields(), "depth": self.depth})
        return wave
