"""A scene for each seed: a subject on the ground in a key light, and other parts by chance.

Its unit of length is 1 mm to 1 km, its parts span six decades of size within it, and a crowd has
up to a million members. It does not depend on the estimator, which is what it is there to test.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

import caustica as ca

from .draws import Draws, Palette
from .parts import PARTS, Part, Stage
from .similarity import Similarity, may_tilt, may_turn

_VIEWS_TRIED = 16
_STAGE, _CAMERA, _PLACEMENT, _FIRST_PART = range(4)  # streams of random numbers


@dataclass(frozen=True)
class Generated:
    """`scene` and `camera` are what to render. The fields hold them before `placement`."""

    seed: int
    stage: Stage
    parts: dict[str, Part]
    view: ca.Camera
    placement: Similarity

    @cached_property
    def unplaced(self) -> ca.Scene:
        return ca.Scene(part.items for part in self.parts.values())

    @cached_property
    def scene(self) -> ca.Scene:
        return self.placement.scene(self.unplaced)

    @cached_property
    def camera(self) -> ca.Camera:
        return self.placement.camera(self.view)

    def adding(self, *items: Any) -> "Generated":
        added = self.parts.get("added", Part("", [])).items
        return replace(self, parts=self.parts | {"added": Part("", list(ca.Scene(added, items)))})

    def holding(self, *items: Any) -> "Generated":
        """With these items in place of all its own."""
        return replace(self, parts={}).adding(*items)

    def __str__(self) -> str:
        parts = "; ".join(f"{name}: {part.description}" for name, part in self.parts.items())
        return f"seed {self.seed}, unit {self.placement.scale:.2g} m; {parts}"


def generate(seed: int, without: Collection[str] = (), palette: Palette = "coloured") -> Generated:
    """`without` names parts to leave out. That changes neither the others nor the camera."""
    if unknown := set(without) - set(PARTS):
        raise ValueError(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    stage, parts = Stage.draw(Draws((seed, _STAGE))), {}
    for stream, (name, (make, share)) in enumerate(PARTS.items(), _FIRST_PART):
        if (d := Draws((seed, stream), palette)).chance(share):
            parts[name] = make(d, stage)
    whole = ca.Scene(part.items for part in parts.values())
    view = _view(Draws((seed, _CAMERA)), stage, whole)
    placement = draw_placement(Draws((seed, _PLACEMENT)), whole)
    kept = {name: part for name, part in parts.items() if name not in without}
    return Generated(seed, stage, kept, view, placement)


def draw_placement(d: Draws, scene: ca.Scene) -> Similarity:
    """Of any kind that the scene allows."""
    scale, axis, angle = d.log_uniform(1e-3, 1e3), d.direction(), d.uniform(0, 360)
    offset = scale * d.log_uniform(1, 1e4) * d.direction()
    return Similarity(
        scale, axis if may_tilt(scene) else (0, 0, 1), angle if may_turn(scene) else 0, offset
    )


def _view(d: Draws, stage: Stage, scene: ca.Scene) -> ca.Camera:
    """Of the subject, or of where the key light lands, from a point with a clear line of sight."""
    landing = ca.trace(scene, stage.key + 0.4 * stage.direction, stage.direction, threads=1)
    is_near = np.linalg.norm(landing.position - stage.subject) < 4 * stage.radius
    lit = landing.position if is_near else stage.subject
    target = d.pick(lit, lit, (lit + stage.subject) / 2)
    extent = stage.radius * d.log_uniform(2, 7)
    distance = min(extent * d.log_uniform(0.8, 20), 4)
    outward = np.array([d.direction(15, 85) for _ in range(_VIEWS_TRIED)])
    if d.chance(0.1):  # into the key light's glitter
        outward[0] = stage.direction * (1, 1, -1)
    eyes = target + distance * outward
    stops = ca.trace(scene, eyes, -outward, threads=1)
    is_clear = (stops.length > distance - stage.radius) & ~_is_buried(scene, eyes)
    eye, width = eyes[np.argmax(is_clear)], d.pick(16, 20, 24, 32)
    size = {"width": width, "height": d.pick(12, 16)}
    if d.chance(0.2) and extent < eye[2]:  # so that its rays start above the ground
        return ca.Camera.orthographic(eye, target, extent, **size)
    fov_deg = np.degrees(2 * np.arctan(extent / 2 / distance))
    aperture = d.pick(0, 0, 0, min(extent * d.log_uniform(0.01, 0.3), 0.5 * eye[2]))
    return ca.Camera(eye, target, fov_deg=fov_deg, aperture=aperture, **size)


def _is_buried(scene: ca.Scene, points: np.ndarray) -> np.ndarray:
    """Whether the first surface above each point faces up, and is neither water nor a roof."""
    hits = ca.intersect(scene, points, (0, 0, 1), threads=1)
    shapes = [getattr(scene.objects[i], "shape", None) if i >= 0 else None for i in hits.object]
    is_solid = [shape is not None and not isinstance(shape, ca.Rectangle) for shape in shapes]
    return (hits.normal[:, 2] > 0) & is_solid
