"""All that the pipeline keeps of a scene from frame to frame."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from caustica.base.values import Floats, instance, unknown_name
from caustica.scene.scene import Scene
from caustica.scene.water import Water
from caustica.sdf import Marched
from caustica.sdf._solids import palette_of
from caustica.shading.lights import Environment
from caustica.shading.materials import Emitter
from caustica.shading.textures import Texture

from .colors import rgb_of
from .draws import draws_of
from .lights import lamp_for, lamp_of
from .materials import Finishes
from .water import Waves


class World:
    """scene, draws, finishes, lamps: the scene, and its objects, materials and lights.
    bounds: (2, 3), of all that has an end.
    waves: each water's, by its id.
    skies: each environment's lat-long map, and the direction of its centre.
    bakes: see View.baked.
    """

    def __init__(self, scene: Scene) -> None:
        if scene.fog is not None:
            raise ValueError("the real-time pipeline cannot draw a Fog; leave it out of the scene")
        self.scene = copy.copy(scene)  # since the scene keeps its world
        self.draws = list(draws_of(scene.objects))
        fields = [d for d in self.draws if isinstance(d.base, Marched)]
        paints = [paint for d in fields for paint in palette_of(d.base.field, d.material)]  # type: ignore[union-attr]
        self.finishes = Finishes([*(draw.material for draw in self.draws), *paints])
        self.lamps = [
            lamp_of(light) for light in scene.lights if not isinstance(light, Environment)
        ]
        self.lamps += [lamp_for(draw) for draw in self.draws if isinstance(draw.material, Emitter)]
        self.skies = [_sky(light) for light in scene.lights if isinstance(light, Environment)]
        boxes = np.array([draw.bounds for draw in self.draws]).reshape(-1, 3).T
        ends = [axis[np.isfinite(axis)] for axis in boxes]
        self.bounds: Floats = np.array(
            [(e.min(), e.max()) if len(e) else (-1, 1) for e in ends], float
        ).T
        self.waves = {
            d.id: Waves(d.base, self.bounds[0, 2]) for d in self.draws if isinstance(d.base, Water)
        }
        self.bakes: dict[Any, Any] = {}
        self._field_scenes: dict[tuple[bool, frozenset[int]], tuple[Scene, list[int]]] = {}

    @classmethod
    def of(cls, scene: Scene) -> World:
        if not scene._drawn:
            scene._drawn.append(cls(scene))
        return scene._drawn[0]

    @cached_property
    def size(self) -> float:
        """The diagonal of its bounds."""
        return float(np.linalg.norm(np.ptp(self.bounds, axis=0))) or 1

    @cached_property
    def mean_sky(self) -> Floats:
        """The environments' radiance, over the whole sphere."""
        total = np.zeros(3)
        for image, _ in self.skies:
            total += (
                -np.diff(np.cos(np.linspace(0, np.pi, len(image) + 1))) / 2 @ image.mean(axis=1)
            )
        return total

    def ids_named(self, names: Iterable[str]) -> frozenset[int]:
        """Of every object that has one of these names."""
        known, wanted = [item.name for item in self.scene.objects], set(names)
        for name in sorted(wanted - set(known)):
            raise unknown_name("object", name, filter(None, known))
        return frozenset(i for i, name in enumerate(known) if name in wanted)

    def fields(self, is_clear: bool, hidden: frozenset[int]) -> tuple[Scene, list[int]]:
        """The clear or the opaque fields alone, to be marched; and the id of each."""
        draws = [d for d in self.draws if d.kind == "field" and d.is_clear == is_clear]
        key = is_clear, hidden & {draw.id for draw in draws}
        if key not in self._field_scenes:
            draws = [draw for draw in draws if draw.id not in hidden]
            self._field_scenes[key] = Scene(d.marched for d in draws), [d.id for d in draws]
        return self._field_scenes[key]


def object_names(name: str, value: str | Iterable[str]) -> tuple[str, ...]:
    """One name or several."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (instance(name, value, str),)
    return tuple(sorted({instance(f"each name in {name}", each, str) for each in value}))


def _sky(light: Environment) -> tuple[np.ndarray, tuple[float, float]]:
    radiance, turn = light.radiance, math.radians(light.rotation_deg % 360)
    image = (
        radiance.image
        if isinstance(radiance, Texture)
        else rgb_of(radiance, is_light=True)[None, None]
    )
    return (light.strength * image).astype(np.float32), (math.cos(turn), math.sin(turn))
