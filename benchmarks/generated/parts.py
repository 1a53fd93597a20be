"""The parts of a generated scene, before it is scaled and moved.

The ground is at z = 0, and everything but the room and the lights lies below z = 1.5 m.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import caustica as ca
from caustica import sdf

from .draws import Draws

IRRADIANCE = 3.0  # W/m², of the key light at the subject
ROOM_WIDTH, ROOM_HEIGHT = 11.0, 5.5  # m; it holds the camera and the lamps
_BRIGHT_TEXELS = 2  # along each side of the bright patch of an environment map


class Stage(NamedTuple):
    """What the parts must agree on."""

    subject: np.ndarray  # its centre
    radius: float  # the subject's
    key: np.ndarray  # a point in the air, from which or through which the key light shines

    @classmethod
    def draw(cls, d: Draws) -> "Stage":
        radius = d.log_uniform(0.01, 0.5)
        subject = np.array([0, 0, radius * d.uniform(1.05, 2)])
        return cls(subject, radius, subject + d.uniform(3.3, 4.2) * d.direction(30, 89))

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.subject - self.key))

    @property
    def direction(self) -> np.ndarray:
        """In which the key light travels."""
        return (self.subject - self.key) / self.distance


class Part(NamedTuple):
    description: str
    items: list[Any]


def ground(d: Draws, stage: Stage) -> Part:
    size = d.log_uniform(12, 1e4 * max(stage.radius, 0.01))
    material = d.matte(has_uv=True)
    return Part(f"{size:.3g} wide", [ca.Object(ca.Rectangle((0, 0, 0), size), material)])


def _solid(d: Draws, center: np.ndarray, radius: float, priority: int) -> Part:
    """Priorities differ, so that the order of overlapping glass does not depend on its size."""
    kind = d.pick("shape", "shape", "shape", "mesh", "field")
    shape = {"shape": d.analytic_solid, "mesh": d.mesh, "field": d.field}[kind]()
    material = d.material(radius, has_uv=kind == "shape" and not isinstance(shape, ca.Lens))
    placed = d.turned(shape).scale(radius).translate(center)
    name = f"{type(material).__name__} {type(shape).__name__ if kind == 'shape' else kind}"
    return Part(name, [ca.Object(placed, material, priority=priority)])


def subject(d: Draws, stage: Stage) -> Part:
    return _solid(d, stage.subject, stage.radius, 1)


def neighbours(d: Draws, stage: Stage) -> Part:
    """They may overlap the subject and each other."""
    solids = []
    for priority in range(2, 2 + d.count(5)):
        radius = stage.radius * d.log_uniform(0.1, 1.4)
        center = stage.radius * d.uniform(1, 4) * d.direction(0, 0) + (0, 0, 1.05 * radius)
        solids.append(_solid(d, center, radius, priority))
    return Part(", ".join(s.description for s in solids), [s.items for s in solids])


def crowd(d: Draws, stage: Stage) -> Part:
    """Many small things round the subject: instances, shapes, a lattice or leaves."""
    kind = d.pick("instances", "instances", "marbles", "lattice", "leaves")
    count = d.count({"lattice": 10**6, "leaves": 10**5}.get(kind, 1000))
    reach = stage.radius * d.uniform(3, 6)
    radius = min(0.4 * reach / np.sqrt(count), 0.5 * stage.radius)
    material = d.material(radius)
    if kind == "leaves":
        centers = d.rng.uniform(-1, 1, (count, 1, 3)) * (reach, reach, stage.radius)
        corners = centers + d.rng.uniform(-1.5, 1.5, (count, 3, 3)) * radius
        corners[..., 2] = np.abs(corners[..., 2] + stage.radius)
        shapes = [ca.Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))]
        material = d.pick(d.matte(), d.matte(), d.mirror())
    elif kind == "lattice":
        side = round(np.sqrt(count))
        lattice = sdf.sphere(radius).repeat((2 * reach / side,) * 2 + (0,), (side, side, 1))
        shapes = [lattice.translate((0, 0, 1.05 * radius))]
    else:
        model = (d.mesh(12) if kind == "instances" else d.analytic_solid()).scale(radius)
        side = int(np.ceil(np.sqrt(count)))  # one to a cell of a grid, so that none overlap
        cells = np.transpose(np.divmod(d.rng.permutation(side**2)[:count], side))
        places = ((cells + d.rng.uniform(0.35, 0.65, (count, 2))) * 2 / side - 1) * reach
        shapes = [d.turned(model).translate((*p, 1.05 * radius)) for p in places]
    items = [ca.Object(shape, material, priority=10) for shape in shapes]
    return Part(f"{count} {type(material).__name__} {kind}", items)


def _waves(d: Draws, stage: Stage, level: float) -> list[Any]:
    length = stage.radius * d.log_uniform(0.5, 8)
    amplitude = min(length * d.log_uniform(0.002, 0.03), 0.1 * level)
    count = d.count(12)
    sinusoids = [
        ca.Wave(amplitude * s / np.sqrt(count), length * s, *d.rng.uniform(0, 360, 2))
        for s in d.rng.uniform(0.4, 1, count)
    ]
    gerstner = ca.Wave(amplitude, length, d.uniform(0, 360), steepness=1)
    ripple = ca.Ripple(d.rng.normal(0, length, 2), amplitude, length, width=10 * length)
    tile = ca.HeightField(d.rng.normal(0, amplitude / 2, (16, 16)), 6 * length, periodic=True)
    return d.pick([], sinusoids, sinusoids, [gerstner], [ripple], [tile])


def water(d: Draws, stage: Stage) -> Part:
    level = min(stage.radius * d.log_uniform(0.5, 20), 1.2)
    is_sea = d.chance(0.4) and d.palette != "white"  # no light returns from its depths
    sea = ca.Water(
        level,
        _waves(d, stage, level),
        ior=d.ior("water"),
        absorption=d.absorption(0.3 / level),
        scattering=d.pick(0, 0, d.log_uniform(0.03, 2) / level),
        **({} if is_sea else {"size": d.uniform(4, 9), "depth": level}),
    )
    kind = f"{'turbid ' if sea.scattering else ''}{'sea' if is_sea else 'pool'}"
    return Part(f"{kind}, {len(sea.waves)} waves", [sea])


def fog(d: Draws, stage: Stage) -> Part:
    scattering = d.log_uniform(0.003, 0.3)
    anisotropy, top = d.pick(0, d.uniform(-0.3, 0.95)), d.uniform(1, 6)
    haze = ca.Fog(scattering, d.absorption(scattering), anisotropy, top)
    return Part(f"{scattering:.2g} per metre", [haze])


def portals(d: Draws, stage: Stage) -> Part:
    """A window, or two doors that each lie on a wall, since their backs are black."""
    size, outward = stage.radius * d.uniform(1, 2.5), d.direction(0, 0)
    if d.chance(0.4):
        window = ca.Rectangle(2 * stage.radius * outward + (0, 0, 0.55 * size), size, outward)
        return Part("a window", [ca.Portal(window, -4.5 * stage.radius * outward)])
    zoom, doors, walls = d.pick(1, d.uniform(0.4, 1)), [], []
    for side, out in ((size, outward), (zoom * size, np.cross(outward, (0, 0, 1)))):
        center = 2.5 * stage.radius * out + (0, 0, 0.6 * side)
        doors.append(ca.Rectangle(center, side, -out))
        walls.append(ca.Object(ca.Rectangle(center, 1.1 * side, -out), d.matte()))
    return Part(f"doors of ratio {zoom:.2g}", [ca.Portal.pair(*doors), walls])


def room(d: Draws, stage: Stage) -> Part:
    """Walls, and a roof with a hole for a distant key light. The hole may be glazed."""
    half, material = ROOM_WIDTH / 2, ca.Diffuse(d.albedo())
    walls = [
        ca.Rectangle((half * x, half * y, ROOM_HEIGHT / 2), (ROOM_WIDTH, ROOM_HEIGHT), (x, y, 0))
        for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    hole = min(stage.radius * d.log_uniform(1, 30), 3)
    above = stage.subject + stage.direction * (ROOM_HEIGHT - stage.subject[2]) / stage.direction[2]
    x, y = np.clip(above[:2], hole - half, half - hole)
    (left, right), (near, far) = (x - hole / 2, x + hole / 2), (y - hole / 2, y + hole / 2)
    for x0, x1, y0, y1 in (
        (-half, left, -half, half),
        (right, half, -half, half),
        (left, right, -half, near),
        (left, right, far, half),
    ):
        walls.append(ca.Rectangle(((x0 + x1) / 2, (y0 + y1) / 2, ROOM_HEIGHT), (x1 - x0, y1 - y0)))
    pane = ca.Box((x, y, ROOM_HEIGHT + 0.02), (1.5 * hole, 1.5 * hole, 0.01))
    panes = [ca.Object(pane, ca.Glass(1.5))] * d.chance(0.4)
    items = [ca.Object(wall, material) for wall in walls] + panes
    return Part(f"{'glazed' if panes else 'open'} hole of {hole:.2g}", items)


def lamp(d: Draws, kind: str, position: np.ndarray, axis: np.ndarray, intensity: float) -> Any:
    """A local light with about this many W/sr along `axis`."""
    color, radius = d.light_color(), d.log_uniform(1e-3, 0.3)
    emitter = ca.Emitter(intensity / (np.pi * radius**2), color)
    match kind:
        case "point":
            return ca.PointLight(position, intensity, color)
        case "spot":
            angle, softness = d.log_uniform(2, 120), d.uniform(0, 1)
            return ca.SpotLight(position, axis, intensity, color, angle, softness)
        case "globe":
            return ca.Object(ca.Sphere(position, radius), emitter)
        case "panel":
            square = ca.Rectangle(position, np.sqrt(np.pi) * radius, axis)
            return ca.Object(d.pick(square, ca.Disk(position, radius, axis)), emitter)
        case "mesh lamp":
            return ca.Object(d.mesh(8).scale(radius).translate(position), emitter)
        case "bulb":
            bulb = ca.Object(ca.Sphere(position, max(radius, 0.01)), ca.Glass(1.5), priority=20)
            return [bulb, ca.PointLight(position, intensity, color)]
    raise ValueError(f"there is no lamp of kind {kind!r}")


LAMPS = "point", "spot", "globe", "panel", "mesh lamp", "bulb"


def _map_with_bright_patch(d: Draws, stage: Stage) -> ca.Environment:
    rows, (x, y, z) = d.pick(16, 64, 128), -stage.direction
    row, column = int(np.arccos(z) / np.pi * rows), int((1 - np.arctan2(y, x) / np.pi) * rows)
    image = np.full((rows, 2 * rows, 3), 0.02)
    solid_angle = (_BRIGHT_TEXELS * np.pi / rows) ** 2 * np.sin((row + 1) * np.pi / rows)
    columns = (column + np.arange(_BRIGHT_TEXELS)) % (2 * rows)
    image[row : row + _BRIGHT_TEXELS, columns] = IRRADIANCE / solid_angle
    return ca.Environment(image)


def key(d: Draws, stage: Stage) -> Part:
    """The light that is aimed at the subject."""
    match kind := d.pick(*LAMPS, "sun", "sun", "sun", "beam", "map"):
        case "sun":
            diameter = d.pick(0, 0.53, 0.53, d.log_uniform(0.05, 20))
            light = ca.Sun(stage.direction, IRRADIANCE, d.light_color(), diameter)
            kind = f"sun of {diameter:.2g}°"
        case "beam":
            radius = stage.radius * d.log_uniform(0.01, 2)
            power = IRRADIANCE * np.pi * stage.radius**2
            light = ca.Beam(stage.key, stage.direction, radius, power, d.light_color())
        case "map":
            light = _map_with_bright_patch(d, stage)
        case _:
            light = lamp(d, kind, stage.key, stage.direction, IRRADIANCE * stage.distance**2)
    return Part(kind, [light])


def sky(d: Draws, stage: Stage) -> Part:
    radiance = d.log_uniform(0.003, 0.3)
    if d.chance(0.5):
        return Part("even", [ca.Environment(radiance)])
    gradient = np.linspace(2, 0, 16)[:, None, None] ** 2 * d.rng.uniform(0.5, 1, (16, 32, 1))
    return Part("map", [ca.Environment(np.repeat(gradient, 3, axis=2), radiance)])


def scattered_lamps(d: Draws, count: int, reach: float, kinds: tuple[str, ...]) -> list[Any]:
    """Lamps of unequal power above a square of this half width, which they light about as the key
    does. The lowest are at z = 1.8 m."""
    places = d.rng.uniform((-reach, -reach, 1.8), (reach, reach, 5), (count, 3))
    shares = d.rng.lognormal(0, 1.5, count)
    intensities = IRRADIANCE * (reach**2 + 9) * shares / shares.sum()
    return [
        lamp(d, d.pick(*kinds), place, d.direction(-90, -20), intensity)
        for place, intensity in zip(places, intensities, strict=True)
    ]


def lamps(d: Draws, stage: Stage) -> Part:
    count, kinds = d.count(200), tuple(sorted({d.pick(*LAMPS), d.pick(*LAMPS)}))
    items = scattered_lamps(d, count, d.log_uniform(2, 30), kinds)
    return Part(f"{count} of {' and '.join(kinds)}", items)


def spark(d: Draws, stage: Stage) -> Part:
    """A small emitter beside or within the subject, and so most often in view."""
    center = stage.subject + stage.radius * d.uniform(0, 2) * d.direction(0, 90)
    radius = stage.radius * d.log_uniform(1e-3, 0.2)
    emitter = ca.Emitter((stage.radius / radius) ** 2, d.light_color())
    return Part(f"radius {radius:.2g}", [ca.Object(ca.Sphere(center, radius), emitter)])


# Each part, with the share of scenes that have it. New ones go last, so that seeds keep the rest.
PARTS: dict[str, tuple[Callable[[Draws, Stage], Part], float]] = {
    part.__name__: (part, share)
    for part, share in (
        (ground, 1),
        (subject, 1),
        (key, 1),
        (neighbours, 0.5),
        (crowd, 0.35),
        (water, 0.25),
        (fog, 0.15),
        (portals, 0.12),
        (room, 0.15),
        (sky, 0.4),
        (lamps, 0.25),
        (spark, 0.12),
    )
}
