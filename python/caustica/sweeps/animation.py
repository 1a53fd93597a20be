"""Animations of a sweep over one parameter, as GIF, APNG or WebP."""

from __future__ import annotations

import math
from collections.abc import Hashable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..base import runtime
from ..base.atomic_file import atomic_replace
from ..base.extras import require
from ..base.values import Floats, instance, number, unknown_name
from ..imaging.files import PathLike, as_path
from ..imaging.tone_mapping import ToneMap
from .images import DisplayTransform, Point, SweepImages, evenly_spaced


class _Format(NamedTuple):
    options: dict[str, object]  # for Pillow's `save`
    tick_ms: int = 1  # the resolution of its frame delays
    min_delay_ms: int = 11  # browsers replace a shorter delay with 100 ms


_APNG = _Format({"format": "PNG"})
_FORMATS = {
    ".gif": _Format({"format": "GIF"}, tick_ms=10, min_delay_ms=20),
    ".png": _APNG,
    ".apng": _APNG,
    ".webp": _Format({"format": "WEBP", "quality": 90}),
}
_DEFAULT_FPS = 10  # for a parameter that is not a time
_MAX_FRAME_SECONDS = 60  # an APNG's delay holds little more
_EXPOSURE_FRAMES = 16  # the exposure is chosen from this many, evenly spaced
_BYTES_PER_PIXEL = 8  # Pillow holds every frame and a copy, at 4 bytes a pixel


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
    """Write a sweep over one parameter as a looping animation. The file is replaced atomically.

    Parameters
    ----------
    dataset : xarray.Dataset or xarray.DataArray
        The result of `sweep`, a selection from it, or one of its variables.
    path : str or path-like
        Ends in .gif, .png or .apng (both APNG), or .webp.
    over : str, default "time"
        The parameter to animate. One value of every other must have been selected.
    variable : str, optional
        The image variable to show. By default, the first colour image.
    fps : float, optional
        Frames per second. By default "time" plays in real time, and any other parameter at 10.
        Frames that come faster than the format can play are dropped.
    exposure : float, optional
        In stops, for all images. By default it is chosen from them.
    tonemap : {"filmic", "reinhard", None}, default "filmic"
        As for `Frame.show`.

    Returns
    -------
    pathlib.Path
        The file written.

    Raises
    ------
    ValueError
        If another parameter varies, a frame's point is unfinished, or the timing cannot be played.
    """
    path = as_path(path)
    container = _FORMATS.get(path.suffix.lower())
    if container is None:
        raise ValueError(f"path '{path}' must end in one of {', '.join(_FORMATS)}")
    pillow = require("PIL.Image", "sweep", "save_animation")
    images = SweepImages(dataset, variable)
    dim = _animated_dim(images, instance("over", over, str))
    if fps is None and over == "time":
        order, starts = _real_time_schedule(images)
    else:
        rate = _DEFAULT_FPS if fps is None else number("fps", fps, 1 / _MAX_FRAME_SECONDS)
        order, starts = np.arange(images.sizes[dim]), np.arange(images.sizes[dim] + 1) / rate
    shown, delays = _quantize_schedule(starts, container)
    points = [dict.fromkeys(images.sizes, 0) | {dim: int(i)} for i in order[shown]]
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

    samples = (read(points[i]) for i in evenly_spaced(len(points), _EXPOSURE_FRAMES))
    display = DisplayTransform(images.layer, samples, exposure, tonemap)
    with atomic_replace(path) as temporary:
        first, *rest = (pillow.fromarray(display.pixels(read(point))) for point in points)
        duration = delays if rest else delays[0]
        first.save(
            temporary,
            save_all=True,
            append_images=rest,
            duration=duration,
            loop=0,
            **container.options,
        )
    return path


def _animated_dim(images: SweepImages, over: str) -> Hashable:
    """The dimension of parameter `over`. In a list of points, that is the one shared by all."""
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


def _real_time_schedule(images: SweepImages) -> tuple[NDArray[np.intp], Floats]:
    """The frames in time order; and, in seconds, the start of each and the end of the last."""
    times = images.coords["time"].values if "time" in images.coords else np.array([""])
    if times.dtype.kind in "mM":
        times = (times - times[0]) / np.timedelta64(1, "s")
    if times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise ValueError("dataset's time is not in seconds, so fps must be given")
    order = np.argsort(times)
    starts = times[order].astype(np.float64) - times.min()
    steps = np.diff(starts) if len(starts) > 1 else np.array([1 / _DEFAULT_FPS])
    if not steps.all():
        raise ValueError("dataset has several points at one time; select from it, or give fps")
    if steps.max() > _MAX_FRAME_SECONDS:
        raise ValueError(f"dataset's time has a step of {steps.max():g} s, so fps must be given")
    return order, np.append(starts, starts[-1] + steps[-1])


def _quantize_schedule(starts: Floats, container: _Format) -> tuple[list[int], list[int]]:
    """The frames to show and their delays in ms. Rounding starts, not delays, prevents drift."""
    tick, min_delay = container.tick_ms, container.min_delay_ms
    *starts_ms, end = (np.rint(starts * 1000 / tick).astype(int) * tick).tolist()
    shown = [0]
    for i, start in enumerate(starts_ms):
        if start - starts_ms[shown[-1]] >= min_delay and end - start >= min_delay:
            shown.append(i)
    if len(shown) == 1 and len(starts_ms) > 1:
        raise ValueError(
            f"the animation would last only {starts[-1]:g} s; give a lower fps, such as 10"
        )
    return shown, np.diff([*(starts_ms[i] for i in shown), max(end, min_delay)]).tolist()
