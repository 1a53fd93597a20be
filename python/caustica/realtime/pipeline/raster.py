"""A z-buffer, and the G-buffer that comes of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from caustica import _core
from caustica.base import runtime
from caustica.compile import compiled
from caustica.compile.knots import Knots
from caustica.instruments.rays import cast_rays

from ..scene.draws import Draw
from ..scene.models import NOTHING
from .gbuffer import GBuffer, Image, painted, surfaces_hit

if TYPE_CHECKING:
    from .view import View

Cull = Literal["nothing", "backs", "fronts"]
_CULLS = ("nothing", "backs", "fronts")
_NEAR = 1e-6  # metres
_BYTES_PER_PIXEL = 16


class Raster:
    """The nearest fragments that a view has been given. Arrays are (height, width).

    z: the depth along the view's axis; it starts at `ceiling`, or infinite.
    draw, face: an index into `draws`, or −1; and a face of that, or −1 for a field.
    count: how many fragments have passed the depth test.
    floor: fragments must lie beyond it.
    """

    def __init__(
        self, view: View, ceiling: Image | None = None, floor: Image | None = None
    ) -> None:
        shape = view.viewpoint.shape
        runtime.check_memory(
            f"a pass of {shape[1]:,} × {shape[0]:,}", _BYTES_PER_PIXEL * shape[0] * shape[1]
        )
        self._view, self.floor = view.subview(), floor
        self.z: Image = np.full(shape, np.inf, np.float32) if ceiling is None else ceiling.copy()
        if view.where is not None:
            self.z[~view.where] = -np.inf
        self._view.clip, self._view.sample, self._view.hidden = view.clip, view.sample, view.hidden
        self.draw, self.face = np.full((2, *shape), -1, np.int32)
        self.count = np.zeros(shape, np.int32)
        self.draws: list[Draw] = []
        self._marched: list[tuple[Any, ...]] = []

    @property
    def object(self) -> NDArray[np.int32]:
        """The scene's id at each pixel, or −1."""
        return np.array([*(draw.id for draw in self.draws), -1], np.int32)[self.draw]

    def add(self, draws: Sequence[Draw], cull: Cull = "nothing") -> Raster:
        """Draws them, and returns itself. Fields are marched where their proxies cover."""
        first = len(self.draws)
        self.draws += draws
        solid = [d if d.kind != "field" and n >= first else None for n, d in enumerate(self.draws)]
        self._rasterise(solid, cull)
        for is_clear in (False, True):
            fields = {
                d.id: n
                for n, d in enumerate(draws, first)
                if d.kind == "field" and d.is_clear == is_clear
            }
            if fields:
                self._march(fields, is_clear)
        return self

    def count_hidden(self, draws: Sequence[Draw]) -> NDArray[np.int32]:
        """A stencil: the back faces less the front faces that lie at or beyond `z`."""
        stencil = Raster(self._view, self.z)
        stencil._rasterise(draws, "nothing", counts_hidden=True)
        return stencil.count

    def surfaces(self) -> GBuffer:
        view, shape = self._view, self.z.shape
        names = ("position", "shape_normal", "true_normal", "along_u", "along_v")
        arrays: dict[str, Any] = {name: np.zeros((*shape, 3), np.float32) for name in names}
        arrays |= {name: np.zeros((*shape, 2), np.float32) for name in ("uv", "weights")}
        arrays["is_front"] = np.zeros(shape, np.int32)
        outputs, poll = tuple(arrays.values()), runtime.poll()
        _core.interpolate(
            self._described(self.draws), self.draw, self.face, outputs, view.threads, poll
        )
        rows = [*(view.world.finishes.rows[draw.material] for draw in self.draws), -1]
        surfaces = painted(
            view.world,
            view.threads,
            object=self.object,
            material=np.array(rows, np.int32)[self.draw],
            z=np.where(self.draw < 0, np.float32(np.inf), self.z),
            toward=view.run("eye_rays", shape, viewpoint=view.viewpoint.packed)[1],
            **arrays,
        )
        for pixels, numbers, tables, hits, directions in self._marched:
            found = vars(surfaces_hit(view.world, tables, hits, directions, view.threads))
            kept = (self.draw[pixels] == numbers) & (self.face[pixels] < 0)
            for name in found.keys() - {"object", "z", "toward"}:
                if isinstance(found[name], np.ndarray):
                    getattr(surfaces, name)[pixels[0][kept], pixels[1][kept]] = found[name][0, kept]
        surfaces.raster, surfaces.weights = self, arrays["weights"]
        return surfaces

    def _described(self, draws: Sequence[Draw | None]) -> tuple[Any, ...]:
        viewpoint = self._view.viewpoint
        matrices = np.zeros((len(draws), 2, 3, 4))
        matrices[:, 0] = np.reshape(
            [np.eye(3, 4) if d is None else d.matrix for d in draws], (-1, 3, 4)
        )
        matrices[:, 1] = matrices[:, 0]
        matrices[:, 1, :, 3] -= viewpoint.origin
        matrices[:, 1] = viewpoint.to_film[:, :3] @ matrices[:, 1]
        models = tuple(NOTHING if draw is None else draw.model for draw in draws)
        columns = np.ascontiguousarray(matrices.swapaxes(2, 3))
        return models, columns, *viewpoint.shape, viewpoint.is_parallel

    def _rasterise(
        self, draws: Sequence[Draw | None], cull: Cull, counts_hidden: bool = False
    ) -> None:
        view, clip = self._view, (0.0, 0.0, 0.0, 0.0)
        if view.clip is not None:
            normal, viewpoint = view.clip[:3], view.viewpoint
            clip = (*(normal @ viewpoint.from_film), normal @ viewpoint.origin + view.clip[3])
        options = view.sample, _NEAR, clip, _CULLS.index(cull), counts_hidden
        target = self.floor, self.z, self.draw, self.face, self.count
        drawn, fragments = _core.rasterise(
            self._described(draws), *options, *target, view.threads, runtime.poll()
        )
        submitted = [len(draw.model.faces) for draw in draws if draw is not None]
        view.counts.update(draws=len(submitted), triangles=sum(submitted))
        view.counts.update(triangles_rasterised=drawn, fragments=fragments)

    def _march(self, numbers: dict[int, int], is_clear: bool) -> None:
        """`numbers` gives each field's place among the draws, by its id."""
        view, proxies = self._view, [self.draws[n] for n in numbers.values()]
        covered = self.z > 0
        if all(len(draw.model.faces) for draw in proxies):
            outline = Raster(view)
            outline._view.clip = None
            outline._rasterise(proxies, "nothing")
            covered &= outline.draw >= 0
        rows, columns = np.nonzero(covered)
        origins, steps = view.viewpoint.rays(columns + view.sample[0], rows + view.sample[1])
        start, end = np.zeros(len(rows)), self.z[rows, columns].astype(float)
        if self.floor is not None:
            start = np.minimum(self.floor[rows, columns].astype(float) * (1 + 1e-4), 1e12).clip(0)
        if view.clip is not None:
            rise = steps @ view.clip[:3]
            with np.errstate(all="ignore"):
                crossing = np.nan_to_num(-(origins @ view.clip[:3] + view.clip[3]) / rise).clip(
                    -1e12, 1e12
                )
            start = np.where(rise >= 0, np.maximum(start, crossing), start)
            end = np.where(rise < 0, np.minimum(end, crossing), end)
        scene, ids = view.world.fields(is_clear, view.hidden)
        tables, lengths = (
            compiled(scene, 0, Knots(), "none", exact=True),
            np.linalg.norm(steps, axis=1),
        )
        hits = cast_rays(tables, origins + start[:, None] * steps, steps, view.threads)
        z = start + hits["t"] / lengths
        number = np.array([*(numbers.get(i, -1) for i in ids), -1], np.int32)[hits["object"]]
        kept = (z < end) & (number >= 0)
        pixels = rows[kept], columns[kept]
        self.z[pixels], self.draw[pixels], self.face[pixels] = z[kept], number[kept], -1
        self.count[pixels] += 1
        directions = steps[kept] / lengths[kept, None]
        self._marched.append((pixels, number[kept], tables, hits[kept][None], directions[None]))
        view.counts.update(fragments=len(rows), march_steps=int(hits["steps"].sum()))
