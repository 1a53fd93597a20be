"""One picture in the making: the main view, or a pass that a technique draws for itself."""

from __future__ import annotations

import math
from collections import ChainMap, Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caustica.base.values import Floats
from caustica.compile import compiled
from caustica.compile.knots import Knots
from caustica.instruments.rays import cast_rays

from ..scene.cache import kept_with
from ..scene.draws import Draw
from ..scene.world import World
from . import lighting, shaders
from .gbuffer import GBuffer, Image, surfaces_hit
from .raster import Raster
from .technique import Technique, checked
from .viewpoint import Viewpoint

_T = TypeVar("_T")
BYTES_PER_PIXEL = 700  # of a view, at its peak
CLEAR_LAYERS = 3  # of glass and water, at one pixel
_KEPT_BAKES = 16


class History(NamedTuple):
    """What a frame leaves for the next. `number` counts frames from 0."""

    world: World
    viewpoint: Viewpoint
    time: float
    number: int
    memory: dict[Hashable, Any]


@dataclass(eq=False, repr=False)
class View:
    """world, viewpoint, time, threads, techniques: what it draws, and how.
    clip: (a, b, c, d), to keep only where a x + b y + c z + d ≥ 0. hidden: ids to leave out.
    sample: where in its pixel coverage and depth are taken; shading is always at the centre.
    where: the pixels to draw, if not all. level: 0 for the main view, and more within it.

    All the views of a frame share these:
    main: the frame's viewpoint. previous: the frame before, or None. number: of this one.
    memory: what the next frame will find in `previous.memory`. shared: anything else.
    layers, wanted: those published, and whether each name was asked for.
    counts: what goes into the frame's stats.
    """

    world: World
    viewpoint: Viewpoint
    main: Viewpoint
    techniques: tuple[Technique, ...]
    time: float
    threads: int
    previous: History | None = None
    clip: Floats | None = None
    hidden: frozenset[int] = frozenset()
    sample: tuple[float, float] = (0.5, 0.5)
    where: NDArray[np.bool_] | None = None
    level: int = 0
    memory: dict[Hashable, Any] = field(default_factory=dict)
    shared: dict[Hashable, Any] = field(default_factory=dict)
    layers: dict[str, NDArray[Any]] = field(default_factory=dict)
    wanted: dict[str, bool] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    #: While a layer is lit: the picture behind it; and for reflections, that with its own light.
    behind: Image = field(init=False)
    lit: Image = field(init=False)

    @property
    def number(self) -> int:
        return 0 if self.previous is None else self.previous.number + 1

    def but(self, **changes: Any) -> View:
        """Another like it, with nothing drawn yet."""
        return replace(self, **changes)

    def subview(self, viewpoint: Viewpoint | None = None, **changes: Any) -> View:
        """A pass within this one, with only the techniques that are `in_subviews`."""
        techniques = tuple(technique for technique in self.techniques if technique.in_subviews)
        fresh: dict[str, Any] = {
            "techniques": techniques,
            "clip": None,
            "sample": (0.5, 0.5),
            "where": None,
        }
        fresh |= {"viewpoint": viewpoint or self.viewpoint, "level": self.level + 1, "layers": {}}
        return self.but(**fresh | changes)

    @cached_property
    def draws(self) -> list[Draw]:
        draws = [draw for draw in self.world.draws if draw.id not in self.hidden]
        for technique in self.uses("geometry"):
            if (given := technique.geometry(self, draws)) is None:
                raise ValueError(f"{type(technique).__name__}.geometry must return draws, not None")
            draws = list(given)
        return draws

    @cached_property
    def opaque(self) -> GBuffer:
        return self._prepared(Raster(self).add([d for d in self.draws if not d.is_clear]))

    @cached_property
    def clear(self) -> list[GBuffer]:
        """The layers of glass and water, from the front. Each object shows its nearest face."""
        draws, eye = [draw for draw in self.draws if draw.is_clear], self.viewpoint.eye
        around = {i for i, waves in self.world.waves.items() if waves.holds(eye)}
        two_sided = [d.id in around or d.is_open_shape for d in draws]
        layers: list[GBuffer] = []
        floor = None
        for _ in range(min(len(draws), CLEAR_LAYERS)):
            raster = Raster(self, self.opaque.z, floor)
            raster.add([d for d, both in zip(draws, two_sided, strict=True) if not both], "backs")
            raster.add([d for d, both in zip(draws, two_sided, strict=True) if both])
            floor, ids = np.where(raster.draw < 0, np.float32(np.inf), raster.z), raster.object
            for nearer in layers:
                raster.draw[ids == nearer.object] = -1
            if (ids < 0).all():
                break
            if (raster.draw >= 0).any():
                layers.append(self._prepared(raster, is_clear=True))
        return layers

    def front(self, name: str) -> NDArray[Any]:
        """An array of the G-buffer, for whichever layer is nearest."""
        array: NDArray[Any] = getattr(self.opaque, name).copy()
        for layer in reversed(self.clear):
            array[layer.mask] = getattr(layer, name)[layer.mask]
        return array

    def draw(self, sky: Image | None = None) -> Image:
        """Over a picture of the sky, which by default has the suns in it."""
        color = lighting.background(self, -self.opaque.toward) if sky is None else sky
        for layer in (self.opaque, *reversed(self.clear)):
            color = lighting.shaded(self, layer, color)
        return self.through("overlay", color)

    def cast(self, origins: ArrayLike, directions: ArrayLike, *, exact: bool = True) -> GBuffer:
        """What rays of (..., 3) meet in the true scene. One with no direction meets nothing.
        If not `exact`, glass is swollen a little, so that no ray slips through what touches it."""
        starts, headings = np.broadcast_arrays(origins, directions)
        shape = starts.shape[:-1]
        if starts.shape[-1:] != (3,):
            raise ValueError(f"origins and directions must have shape (..., 3), not {starts.shape}")
        lengths = np.sqrt(np.einsum("...i,...i", headings, headings))[..., None]
        is_idle = lengths[..., 0] == 0
        if (abs(lengths - 1) > 1e-5).any():
            headings = (headings + is_idle[..., None]) / np.where(lengths, lengths, np.sqrt(3))
        tables = compiled(self.world.scene, self.time, Knots(), "none", exact=exact)
        self.counts["rays"] += int((~is_idle).sum())
        hits = cast_rays(tables, starts, headings, self.threads).reshape(shape)
        if is_idle.any():
            hits[is_idle] = 0
            hits["object"][is_idle], hits["t"][is_idle] = -1, np.inf
        grid = _grid(shape)
        found = surfaces_hit(
            self.world, tables, hits.reshape(grid), headings.reshape(*grid, 3), self.threads
        )
        return found.reshaped(shape)

    def shade(self, surfaces: GBuffer) -> Image:
        """Lights points that are not this view's pixels, such as those of `cast`."""
        grid = surfaces.reshaped(_grid(surfaces.object.shape))
        color = lighting.shaded(self.subview(), grid, self.sky(-grid.toward))
        return color.reshape(*surfaces.object.shape, 3)

    def sky(self, directions: Image) -> Image:
        """The environments, along unit directions (height, width, 3)."""
        return lighting.sky(self, directions)

    def run(
        self, shader: str, shape: tuple[int, ...], surfaces: GBuffer | None = None, /, **inputs: Any
    ) -> Any:
        """Runs one of the C shaders. What is not among the inputs is taken from `surfaces`."""
        return shaders.run(
            shader, shape, ChainMap(inputs, vars(surfaces) if surfaces else {}), self.threads
        )

    def publish(
        self, name: str, picture: NDArray[Any], where: NDArray[np.bool_] | None = None
    ) -> None:
        """Offers a layer to `aovs=`, or paints part of it. Only the main view's are kept."""
        if self.wanted.setdefault(name, False) and self.level == 0:
            layer = self.layers.setdefault(name, np.zeros_like(picture))
            layer[... if where is None else where] = picture[... if where is None else where]

    def baked(self, key: Hashable, make: Callable[[], _T], owner: object = None) -> _T:
        """Made once for the scene, or for an `owner` in any scene; and timed apart from frames."""
        bakes = self.world.bakes if owner is None else kept_with(owner)
        if key not in bakes:
            start, counts = perf_counter(), self.counts.copy()
            bakes[key] = make()
            self.counts.clear()
            self.counts.update(counts, bake_ns=round(1e9 * (perf_counter() - start)))
        result: _T = bakes.pop(key)
        bakes[key] = result
        for old in list(bakes)[:-_KEPT_BAKES]:
            del bakes[old]
        return result

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Made once for the frame, whichever of its views asks first."""
        if key not in self.shared:
            self.shared[key] = make()
        result: _T = self.shared[key]
        return result

    def uses(self, method: str) -> list[Technique]:
        """The techniques that override this method."""
        return [
            t for t in self.techniques if getattr(type(t), method) is not getattr(Technique, method)
        ]

    def through(self, method: str, picture: Image, surfaces: GBuffer | None = None) -> Image:
        """Hands a picture from technique to technique."""
        for technique in self.uses(method):
            given = (self, picture) if surfaces is None else (self, surfaces, picture)
            picture = checked(
                technique, method, getattr(technique, method)(*given), [picture.shape]
            )
        return picture

    def each(self, method: str, surfaces: GBuffer, *more: object) -> Iterator[Image]:
        """The techniques' factors, where they give any."""
        for technique in self.uses(method):
            if (factor := getattr(technique, method)(self, surfaces, *more)) is not None:
                yield checked(technique, method, factor, [surfaces.shape, (*surfaces.shape, 3)])

    def _prepared(self, raster: Raster, is_clear: bool = False) -> GBuffer:
        surfaces = raster.surfaces()
        surfaces.is_clear = is_clear
        for technique in self.uses("surface"):
            technique.surface(self, surfaces)
        return surfaces


def _grid(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Shaders run on two axes."""
    return shape if len(shape) == 2 else (1, math.prod(shape))
