"""A sweep over one parameter as a GIF, an APNG or a WebP."""

from __future__ import annotations

import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base import runtime
from ..base.extras import require
from ..base.values import Floats, instance, number, unknown_name
from ..imaging.files import PathLike, as_path
from ..imaging.oiio import _replacing
from ..imaging.tone_mapping import ToneMap
from .images import Look, Point, SweptImages, spread


class _Format(NamedTuple):
    options: dict[str, object]
    tick: int = 1  # ms: the unit of its delays
    shortest: int = 11  # ms: browsers show a frame with a shorter delay for 100 ms


_APNG = _Format({"format": "PNG"})
_FORMATS = {
    ".gif": _Format({"format": "GIF"}, 10, 20),
    ".png": _APNG,
    ".apng": _APNG,
    ".webp": _Format({"format": "WEBP", "quality": 90}),
}
_USUAL_FPS = 10
_LONGEST = 60  # seconds for one frame; an APNG holds little more
_SAMPLES = 16  # frames from which the exposure is chosen
_BYTES_PER_PIXEL = 8  # Pillow holds every frame, and a copy


def save_animation(
    dataset: Any,
    path: PathLike,
    over: str = "time",
    variable: str | None = None,
    fps: float | None = None,
    *,
    exposure: float | None = None,
    tonemap: ToneMap = "filmic",
) -> Path:
    """Writes a looping .gif, .png (APNG) or .webp, whole or not at all, and returns its path.

    dataset: what `sweep` returned, a selection from it, or one of its variables.
    over: the parameter that runs. Any other must have been selected.
    variable: by default, the first colour image.
    fps: by default, "time" plays in real time and anything else at 10 frames a second. Frames that
        come faster than the format can play are left out.
    exposure: in stops, for all frames; by default, one that suits them all.
    """
    path = as_path(path)
    kind = _FORMATS.get(path.suffix.lower())
    if kind is None:
        raise ValueError(f"path '{path}' must end in one of {', '.join(_FORMATS)}")
    pillow = require("PIL.Image", "sweep", "save_animation")
    images = SweptImages(dataset, variable)
    dim = _running_dim(images, instance("over", over, str))
    if fps is None and over == "time":
        order, starts = _real_time(images)
    else:
        rate = _USUAL_FPS if fps is None else number("fps", fps, 1 / _LONGEST)
        order, starts = np.arange(images.sizes[dim]), np.arange(images.sizes[dim] + 1) / rate
    kept, delays = _paced(starts, kind)
    points = [dict.fromkeys(images.sizes, 0) | {dim: int(i)} for i in order[kept]]
    runtime.check_memory(
        f"an animation of {len(points):,} frames",
        len(points) * math.prod(images.shape[:2]) * _BYTES_PER_PIXEL,
    )

    def read(point: Point) -> NDArray[Any]:
        if (image := images.read(point)) is None:
            raise ValueError(
                f"dataset has no image at {', '.join(images.label(point))}; finish the sweep, or "
                f"select what is done: dataset.isel({dim}=dataset.sweep_status.values == 1)"
            )
        return image

    samples = (read(points[i]) for i in spread(len(points), _SAMPLES))
    look = Look(images.layer, samples, exposure, tonemap)
    with _replacing(path) as temporary:
        first, *rest = (pillow.fromarray(look.pixels(read(point))) for point in points)
        duration = delays if rest else delays[0]
        first.save(
            temporary, save_all=True, append_images=rest, duration=duration, loop=0, **kind.options
        )
    return path


def _running_dim(images: SweptImages, over: str) -> Hashable:
    """In a list of points, `over` is a coordinate along the one dimension."""
    dims: dict[str, Hashable] = {
        str(name): coord.dims[0] for name, coord in images.coords.items() if coord.ndim == 1
    }
    dims |= {str(dim): dim for dim in images.sizes}
    if over not in dims:
        raise unknown_name("parameter in over:", over, dims)
    if others := [dim for dim, size in images.sizes.items() if size > 1 and dim != dims[over]]:
        raise ValueError(
            f"dataset also varies over {', '.join(map(str, others))}; choose one value of each, "
            f"as in dataset.isel({others[0]}=0)"
        )
    return dims[over]


def _real_time(images: SweptImages) -> tuple[NDArray[np.intp], Floats]:
    """The frames in order; and when each starts and the last ends, in seconds."""
    times = images.coords["time"].values if "time" in images.coords else np.array([""])
    if times.dtype.kind in "mM":
        times = (times - times[0]) / np.timedelta64(1, "s")
    if times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise ValueError("dataset's time is not in seconds, so fps must be given")
    order = np.argsort(times)
    starts = times[order].astype(np.float64) - times.min()
    steps = np.diff(starts) if len(starts) > 1 else np.array([1 / _USUAL_FPS])
    if not steps.all():
        raise ValueError("dataset has several points at one time; select from it, or give fps")
    if steps.max() > _LONGEST:
        raise ValueError(f"dataset's time has a step of {steps.max():g} s, so fps must be given")
    return order, np.append(starts, starts[-1] + steps[-1])


def _paced(starts: Floats, kind: _Format) -> tuple[list[int], list[int]]:
    """The frames to keep, and their delays in ms. Rounding the starts keeps errors from adding."""
    *ms, end = (np.rint(starts * 1000 / kind.tick).astype(int) * kind.tick).tolist()
    kept = [0]
    for i, start in enumerate(ms):
        if start - ms[kept[-1]] >= kind.shortest and end - start >= kind.shortest:
            kept.append(i)
    if len(kept) == 1 and len(ms) > 1:
        raise ValueError(
            f"the animation would last only {starts[-1]:g} s; give a lower fps, such as 10"
        )
    return kept, np.diff([*(ms[i] for i in kept), max(end, kind.shortest)]).tolist()
