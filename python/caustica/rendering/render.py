"""`render`: a scene and a camera to a Frame."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from contextlib import closing
from time import perf_counter
from typing import Any, Literal

from ..backends.accumulator import MAX_SPP
from ..backends.launch import Device, checked_depth, checked_device, checked_seed
from ..base import runtime
from ..base.progress import Progress
from ..base.values import flag, instance, integer, length, number, unknown_name
from ..scene.camera import Camera
from ..scene.scene import Scene
from ..scene.shutter import Shutter
from ..spectra.bands import Bands, BandsLike
from . import aovs as _aovs
from .frame import Frame
from .merging import check_refinable, merged
from .settings import Shot

_USUAL_SPP, _OPEN_ENDED_SPP = 64, 1 << 16


def render(
    scene: Scene,
    camera: Camera,
    *,
    spp: int | None = None,
    seed: int = 0,
    time: float = 0,
    shutter: Shutter | None = None,
    aovs: str | Iterable[str] = (),
    max_depth: int | None = None,
    integrator: Literal["auto", "path"] = "auto",
    threads: int | None = None,
    device: Device = "cpu",
    keep_on_device: bool = False,
    bands: BandsLike | None = None,
    caustics: bool = True,
    time_limit: float | None = None,
    target_noise: float | None = None,
    refine: Frame | None = None,
    client: Any = None,
    photons: int | None = None,
    photon_radius: float | None = None,
    progress: bool | str | None = None,
) -> Frame:
    """Renders `scene`, with its caustics and dispersion.

    spp: samples for each pixel; powers of two stratify best. By default 64; or up to 65,536 with
        `time_limit` or `target_noise`.
    seed: the same seed gives the same bytes, whatever the number of `threads`.
    time: in seconds, which moves the waves.
    shutter: for motion blur, how things stood when it opened. The scene, the camera and the time
        are then those when it closes, and so are the layers of surfaces.
    aovs: extra layers. "depth", "position", "normal", "albedo", "object_id" and "foam" are of the
        first surface; "steps" and "portal_depth" count the marching steps and the portals on the
        way to it. "behind_depth", "behind_position", "behind_normal", "behind_object_id", "flow"
        and "water_length" look through glass and water. "direct", "indirect" and "caustic" sum to
        `rgb`.
    bands: adds the layer "spectral", with the radiance in each of some bands: edges in nm, (low,
        high) pairs, or response curves as Spectrum values; the last two may be named in a dict.
    caustics: if False, the same view is lit as if water were calm and glass bent no light.
    max_depth: the most segments in a path, so 2 is direct light. None is no limit.
    integrator: "auto" adds photons for caustics; "path" is the unbiased path tracer alone.
    device: "cuda" renders on an NVIDIA GPU.
    keep_on_device: leaves the layers there, for `frame.on_device`. They come to the host only if
        they are used there.
    time_limit: in seconds; stops short of `spp` if need be, with at least one sample.
    target_noise: stops once the frame's `noise` is at most this, such as 0.01.
    refine: an earlier frame of the same view, to which `spp` more samples are added.
    client: a Dask client, whose workers share the samples.
    photons, photon_radius: the number sent in all, and the gather radius in metres. By default
        they follow the number of samples and the size of a pixel.
    progress: True, False or a label for the bar. By default a terminal or a notebook shows one
        after two seconds.
    """
    start = perf_counter()
    if target_noise is not None:
        target_noise = number("target_noise", target_noise, 0, above=True)
    time_limit = None if time_limit is None else number("time_limit", time_limit, 0, above=True)
    is_open_ended = time_limit is not None or target_noise is not None
    spp = (_OPEN_ENDED_SPP if is_open_ended else _USUAL_SPP) if spp is None else spp
    shot = Shot(
        instance("scene", scene, Scene),
        instance("camera", camera, Camera),
        _aovs.checked(aovs),
        Bands.of(bands),
        spp=integer("spp", spp, 1, MAX_SPP),
        seed=checked_seed(seed),
        time=number("time", time),
        caustics=flag("caustics", caustics),
        max_depth=checked_depth(max_depth),
        integrator=_one_of("integrator", integrator, ("auto", "path")),
        device=checked_device(device, keep_on_device),
        time_limit=time_limit,
        target_noise=target_noise,
        photons=None if photons is None else integer("photons", photons, 0, 10**12),
        photon_radius=None if photon_radius is None else length("photon_radius", photon_radius),
        threads=None if threads is None else runtime.thread_count(threads),
        shutter=None if shutter is None else instance("shutter", shutter, Shutter),
        keep_on_device=keep_on_device,
    )
    if shutter is not None:
        shutter._path(scene, camera, shot.time)  # a mismatch is raised here, and not on a worker
    if not caustics and (integrator == "path" or photons == 0):
        raise ValueError('caustics=False needs photons, and so integrator="auto"')
    if keep_on_device and (refine is not None or client is not None):
        raise ValueError("refine and client add frames on the host, and so take no keep_on_device")
    if refine is not None:
        check_refinable(instance("refine", refine, Frame), shot.settings, shot.aovs)
        shot = dataclasses.replace(shot, taken=refine.stats["spp"])
        if target_noise is not None and refine.noise <= target_noise:
            return refine
    with closing(Progress(progress)) as bar:
        if client is None:
            frame = shot.take(0, shot.spp, bar, refine)
        elif is_open_ended:
            raise ValueError("a render on a client takes spp, and no time_limit or target_noise")
        else:
            from .distributed import split_frame

            frame = split_frame(client, shot.take, shot.spp, bar)
        bar.update(1)
    frame.stats["seconds"]["total"] = perf_counter() - start
    return frame if refine is None else merged(refine, frame)


def _one_of(name: str, value: str, known: tuple[str, ...]) -> str:
    if instance(name, value, str) not in known:
        raise unknown_name(name, value, known)
    return value
