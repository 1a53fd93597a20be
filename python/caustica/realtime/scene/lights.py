"""Lights as a game has them. An emitter becomes a point at its middle."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from caustica.base.values import Floats, unit
from caustica.compile.lights import cap_of
from caustica.geometry.mesh import area_vectors
from caustica.shading.lights import Beam, Light, PointLight, SpotLight, Sun
from caustica.shading.materials import Emitter

from .colors import rgb_of
from .draws import Draw


@dataclass(frozen=True, eq=False)
class Lamp:
    """color: its RGB strength, in W/m² if it is parallel, and else in W/sr.
    direction: of travel. radius: of a beam; 0 for the sun.
    even, facing: its shares that go all round, and by the cosine to `direction`.
    cap, core: 1 − cos of the half angles at which a spot ends, and starts to fade.
    size: the radius of its source; in radians if it is parallel.
    object: the id of the emitter that it stands for, which must not shadow it; or −1.
    """

    color: Floats
    position: Floats = field(default_factory=lambda: np.zeros(3))
    direction: Floats = field(default_factory=lambda: np.array([0.0, 0, -1]))
    is_parallel: bool = False
    even: float = 1
    facing: float = 0
    cap: float = 4
    core: float = 3
    radius: float = 0
    size: float = 0
    object: int = -1

    @cached_property
    def packed(self) -> NDArray[np.float32]:
        """For shaders: see csrc/realtime/lamp.h."""
        rest = self.is_parallel, self.even, self.facing, self.cap, self.core, self.radius, self.size
        return np.array([*self.position, *self.direction, *self.color, *rest], np.float32)

    @property
    def is_sun(self) -> bool:
        return self.is_parallel and not self.radius


def lamp_of(light: Light) -> Lamp:
    tint = rgb_of(getattr(light, "color", None), is_light=True)
    match light:
        case Sun():
            size, way = math.radians(light.diameter_deg) / 2, unit(light.direction)
            return Lamp(light.irradiance * tint, direction=way, is_parallel=True, size=size)
        case PointLight():
            return Lamp(light.intensity * tint, np.array(light.position))
        case SpotLight():
            cap, core = cap_of(light.angle_deg), cap_of(light.angle_deg * (1 - light.softness))
            place, way = np.array(light.position), unit(light.direction)
            return Lamp(light.intensity * tint, place, way, cap=cap, core=core)
        case Beam():
            color = light.power / (math.pi * light.radius**2) * tint
            place, way = np.array(light.origin), unit(light.direction)
            return Lamp(color, place, way, is_parallel=True, radius=light.radius)
    raise TypeError(f"a light must be one of caustica's own, not {type(light).__name__}")


def lamp_for(draw: Draw) -> Lamp:
    """With the emitter's power; and exact from afar, for a ball or a flat panel."""
    emitter = draw.material
    assert isinstance(emitter, Emitter)
    if draw.kind == "field":
        if not np.isfinite(draw.bounds).all():
            raise ValueError("the real-time pipeline cannot light with a field that has no end")
        mesh = draw.base.field.to_mesh(24)  # type: ignore[union-attr]
        draw = draw._replace(model=draw.model._replace(vertices=mesh.vertices, faces=mesh.faces))
    vertices, faces = draw.vertices, draw.faces
    vectors = area_vectors(vertices, faces)
    areas, total = np.linalg.norm(vectors, axis=1) + 1e-300, vectors.sum(axis=0)
    area, flat = areas.sum() + 1e-300, float(np.linalg.norm(total))
    even = (area - flat) / 4
    return Lamp(
        emitter.radiance * rgb_of(emitter.color, is_light=True) * (even + flat),
        areas @ vertices[faces].mean(axis=1) / area,
        total / flat if flat else np.array([0.0, 0, -1]),
        even=even / (even + flat),
        facing=flat / (even + flat),
        size=math.sqrt((even + flat) / math.pi),
        object=draw.id,
    )
