"""Lights and emitters as the core's rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..base.tables import TableBuilder, cumulative
from ..base.values import Floats, unit
from ..shading.lights import Beam, Environment, Light, PointLight, SpotLight, Sun
from ..shading.materials import Emitter
from ..shading.textures import Checker, Color, Texture
from ..spectra.spectrum import Spectrum
from .colors import ColorBuilder, brightness
from .layout import Layout

_POINTLIKE_DEG = 0.01  # float32 directions cannot resolve a smaller sun
_NARROW_DEG = 12  # a wider spot is seldom smaller than a gather
_BRIGHT_SKY = 4  # times its mean


class SensorShare(NamedTuple):
    """The lights for one of a sensor's three ways of measuring (see `_meter.py`)."""

    way: Literal["photons", "surroundings", "echoes"]
    broad_emitters: frozenset[int]


Lighting: TypeAlias = Literal["camera", "particles", "none"] | SensorShare


class Source(NamedTuple):
    kind: int
    strength: float
    color: Color | None
    area: float  # roughly; times strength, an irradiance, or an intensity if the light spreads
    reach: float  # roughly, what is left of that amid the objects
    fields: dict[str, Any]

    @property
    def spectrum(self) -> Spectrum | None:
        return self.color if isinstance(self.color, Spectrum) else None

    @property
    def glare(self) -> float:
        return self.strength * brightness(self.color) * self.area

    @property
    def share(self) -> float:
        return self.glare * self.reach

    @property
    def has_extent(self) -> bool:
        """Whether a scattered ray can find it."""
        return (
            self.fields["one_minus_cos"] > 0
            if self.kind == _core.LIGHT_SUN
            else self.kind > _core.LIGHT_BEAM
        )


def find_sources(lights: Sequence[Light], layout: Layout, area: Floats) -> list[Source]:
    """Everything that shines, with distant lights last."""
    size = float(np.median(layout.size)) if len(layout.size) else 1.0
    sources = [*_emitters(layout, area), *(_source(light, layout.origin, size) for light in lights)]
    return sorted((s for s in sources if s.share > 0), key=lambda s: s.kind >= _core.LIGHT_SUN)


def cap_of(diameter_deg: float) -> float:
    """1 - cos(half angle)."""
    return 2 * math.sin(math.radians(diameter_deg) / 4) ** 2


def _source(light: Light, origin: Floats, size: float) -> Source:
    fields: dict[str, Any]
    match light:
        case Sun():
            cap = cap_of(light.diameter_deg) if light.diameter_deg >= _POINTLIKE_DEG else 0
            fields = {"direction": unit(light.direction), "one_minus_cos": cap}
            return Source(_core.LIGHT_SUN, light.irradiance, light.color, 1, 1, fields)
        case PointLight() | SpotLight():
            fields = {
                "position": light.position - origin,
                "one_minus_cos": 4,
                "inner_one_minus_cos": 3,
            }  # all round
            if isinstance(light, SpotLight):
                fields["direction"], fields["one_minus_cos"] = (
                    unit(light.direction),
                    cap_of(light.angle_deg),
                )
                fields["inner_one_minus_cos"] = cap_of(light.angle_deg * (1 - light.softness))
                fields["width"] = math.radians(light.angle_deg / 2) * (
                    light.angle_deg < _NARROW_DEG
                )
            reach = 1 / (math.dist(light.position, origin) ** 2 + size**2)
            return Source(_core.LIGHT_POINT, light.intensity, light.color, 1, reach, fields)
        case Beam():
            fields = {
                "position": light.origin - origin,
                "direction": unit(light.direction),
                "radius": light.radius,
                "width": light.radius,
            }
            irradiance = light.power / (math.pi * light.radius**2)
            return Source(
                _core.LIGHT_BEAM,
                irradiance,
                light.color,
                1,
                min(light.radius / size, 1) ** 2,
                fields,
            )
        case Environment():
            turn = math.radians(light.rotation_deg % 360)
            fields = {"map_center": (math.cos(turn), math.sin(turn))}
            return Source(
                _core.LIGHT_ENVIRONMENT, light.strength, light.radiance, math.pi, 1, fields
            )
    raise TypeError(f"a light must be one of caustica's own, not {type(light).__name__}")


def _emitters(layout: Layout, area: Floats) -> Iterator[Source]:
    for i, item in enumerate(layout.objects):
        if isinstance(item.material, Emitter):
            emitter, kind = item.material, _core.LIGHT_SHAPE
            plain = not isinstance(emitter.color, Texture | Checker)
            if layout.is_flat[i]:
                kind = _core.LIGHT_FLAT
            elif plain and layout.kinds[i] == _core.SHAPE_SPHERE:
                squares = layout.linear[i] @ layout.linear[i].T / layout.size[i] ** 2
                kind = _core.LIGHT_SPHERE if np.abs(squares - np.eye(3)).max() < 1e-6 else kind
            reach = 1 / (layout.center[i] @ layout.center[i] + area[i] + 1e-300)
            yield Source(kind, emitter.radiance, emitter.color, area[i], reach, {"object": i})


def relit(sources: Sequence[Source], lighting: Lighting) -> list[Source]:
    """The same lights in the same order, some of them dimmed or put out."""
    return [_relit(source, lighting) for source in sources]


def _relit(source: Source, lighting: Lighting) -> Source:
    is_sky, out = source.kind == _core.LIGHT_ENVIRONMENT, source._replace(strength=0, color=None)
    if not isinstance(lighting, SensorShare):
        return out if lighting == "none" else source
    if is_sky and isinstance(source.color, Texture):
        image = source.color.image
        dim = np.minimum(image, _BRIGHT_SKY * image.mean(dtype=np.float64))
        return source._replace(
            color=Texture(dim if lighting.way == "surroundings" else np.maximum(image - dim, 0))
        )
    is_broad = is_sky or source.fields.get("object") in lighting.broad_emitters
    if lighting.way == "echoes" and source.fields.get("width"):
        return out
    return source if is_broad == (lighting.way == "surroundings") else out


def add_lights(
    builder: TableBuilder, colors: ColorBuilder, sources: Sequence[Source], lighting: Lighting
) -> bool:
    """Returns whether any can send photons."""
    shares = [source.share for source in sources]
    top, sampled = max(shares, default=0) or 1, False
    for source, share in zip(sources, shares, strict=True):
        cdf, color = _core.NONE, colors.filter(source.color)
        if source.kind == _core.LIGHT_ENVIRONMENT and share:
            sky = source.color
            if lighting == "particles" and not isinstance(sky, Texture):
                sky = Texture(np.full((64, 1, 3), color[0]))
                color = colors.color(sky)
            if isinstance(sky, Texture):
                forward = lighting == "particles" or getattr(lighting, "way", "") == "photons"
                cdf = _add_sky_cdf(builder, sky.image, whole=forward)
        sampled |= source.kind != _core.LIGHT_ENVIRONMENT or cdf != _core.NONE
        builder.add(
            "lights",
            kind=source.kind,
            strength=source.strength,
            color=color,
            emission=colors.row(colors.wavelengths.emission(source.spectrum)),
            cdf=cdf,
            is_delta=not source.has_extent,
            narrow_half_angle=source.fields.get("width", 0) * (source.kind == _core.LIGHT_POINT),
            selection_weight=share and max(share / top, 1e-20),
            irradiance_scale=min(source.glare / top, 1e30),
            **{"object": _core.NONE, **{k: v for k, v in source.fields.items() if k != "width"}},
        )
    return sampled


def _add_sky_cdf(builder: TableBuilder, image: NDArray[np.float32], *, whole: bool) -> int:
    """Unless `whole`, only what is above average; scattered rays find the rest (Karlík 2019)."""
    light = image[:, :, 0] + image[:, :, 1] + image[:, :, 2]
    # The mean over each texel of the bilinear image.
    light = 0.75 * light + 0.125 * (np.roll(light, 1, axis=1) + np.roll(light, -1, axis=1))
    padded = np.pad(light, ((1, 1), (0, 0)), mode="edge")
    light = 0.75 * light + 0.125 * (padded[:-2] + padded[2:])
    sine = np.sin((np.arange(len(light)) + 0.5) * np.pi / len(light))
    total = light.sum(axis=1, dtype=np.float64) @ sine
    excess = light if whole else np.maximum(light - total / sine.sum() / light.shape[1], 0)
    rows = excess.sum(axis=1) * sine
    if rows.sum() <= 0.05 * total and not whole:  # nearly even
        return _core.NONE
    first = builder.extend("cdfs", cumulative(rows))
    builder.extend("cdfs", cumulative(excess).ravel())
    return first
