"""Each renderer's way to a better picture: by rung, the seconds with set-up, and the image."""

import functools
import time
from collections.abc import Callable

import numpy as np
from luxcore_peer import ENGINES, LuxCore
from mitsuba_peer import Dispersing, Mitsuba
from scenes import DISPERSIVE, MAX_DEPTH, SCENES

import caustica as ca

Climb = dict[float, tuple[float, np.ndarray]]


def caustica(name: str, threads: int, seconds: float, seed: int) -> Climb:
    scene, camera = SCENES[name]()
    options = {"seed": seed, "max_depth": MAX_DEPTH[name], "threads": threads, "progress": False}
    start = time.perf_counter()
    ca.render(scene, ca.Camera(camera.eye, camera.target, camera.up, 1, 1, 1), spp=1, photons=0)
    set_up = time.perf_counter() - start
    return _ladder(lambda spp: ca.render(scene, camera, spp=spp, **options).rgb, set_up, seconds)


def mitsuba(name: str, threads: int, seconds: float, seed: int, **options: object) -> Climb:
    arguments = (*SCENES[name](), MAX_DEPTH[name], threads)
    start = time.perf_counter()
    peer = (Dispersing if name in DISPERSIVE else Mitsuba)(*arguments, **options)
    return _ladder(lambda spp: peer.render(spp, seed), time.perf_counter() - start, seconds)


def luxcore(name: str, threads: int, seconds: float, seed: int, engine: str) -> Climb:
    peer = LuxCore(*SCENES[name](), MAX_DEPTH[name], threads)
    return dict(peer.snapshots(ENGINES[engine], seconds, seed))


def _ladder(draw: Callable[[int], np.ndarray], set_up: float, seconds: float) -> Climb:
    """Whole renders of 1, 4, 16... samples a pixel."""
    climb, spp, taken = {}, 1, 0.0
    while 3 * taken < seconds or len(climb) < 2:
        start = time.perf_counter()
        image = draw(spp)
        taken = time.perf_counter() - start
        climb[spp] = set_up + taken, image
        spp *= 4
    return climb


ENTRANTS = {
    "caustica": caustica,
    "Mitsuba RGB": functools.partial(mitsuba, variant="llvm_ad_rgb", sampler="multijitter"),
    "Mitsuba path": functools.partial(mitsuba, sampler="multijitter"),
    "Mitsuba ptracer": functools.partial(mitsuba, integrator="ptracer"),
} | {f"LuxCore {engine}": functools.partial(luxcore, engine=engine) for engine in ENGINES}
