"""Time and memory as the job grows, and the delay after Ctrl-C. Each case has its own process."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable

import numpy as np
from scenes import floor, glass, lumpy_ball, pool
from timing import machine, seconds

import caustica as ca
from caustica import gallery

SMALL = ca.Camera((0, -0.3, 0.25), (0, 0, 0), fov_deg=23, width=64, height=64)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def samples(spp: int) -> float:
    return seconds(lambda: ca.render(gallery.still_life()[0], SMALL, spp=spp, progress=False))


def pixels(count: int) -> float:
    scene, view = pool()
    side = round(count**0.5)
    camera = ca.Camera(view.eye, view.target, width=side, height=side)
    return seconds(lambda: ca.render(scene, camera, spp=4, progress=False))


def triangles(count: int) -> float:
    """A glass mesh, with its set-up."""
    ball, camera = ca.Object(lumpy_ball(round(count**0.5 / 2)), ca.Glass()), glass()[1]
    scene = ca.Scene(ball, floor(-1.15, 8), ca.Sun((1, 1, -2), 3))
    return seconds(lambda: ca.render(scene, camera, spp=8, progress=False))


def photons(count: int) -> float:
    """Photons in one render."""
    return seconds(lambda: ca.render(*pool(), spp=4, photons=count, progress=False))


def lights(count: int) -> float:
    """Point lights over a glass ball, with their set-up."""
    positions = np.random.default_rng(0).uniform((-4, -4, 2), (4, 4, 3), (count, 3))
    point_lights = [ca.PointLight(position, 10 / count) for position in positions]
    scene = ca.Scene(ca.Object(ca.Sphere((0, 0, 0), 1), ca.Glass()), floor(-1.15, 8), point_lights)
    camera = ca.Camera((0, -4.2, 1.8), (0, 0, -0.2), width=256, height=256)
    return seconds(lambda: ca.render(scene, camera, spp=8, progress=False))


def cycles(count: int) -> float:
    """Scenes that are built, rendered and dropped."""
    camera = ca.Camera(SMALL.eye, SMALL.target, width=8, height=8)
    return sum(
        seconds(lambda: ca.render(gallery.still_life()[0], camera, spp=1)) for _ in range(count)
    )


def instances(count: int) -> float:
    """Instances of a mesh of 90,000 triangles."""
    ball, clay = lumpy_ball(150), ca.Diffuse(0.5)
    positions = np.random.default_rng(0).uniform(-100, 100, (count, 3))
    scene = ca.Scene((ca.Object(ball.translate(p), clay) for p in positions), ca.Environment(1))
    return seconds(lambda: ca.render(scene, SMALL, spp=1))


def large_frame(count: int) -> float:
    """3840 × 2160 with `count` photons. At 8 samples the noise estimate takes the most memory."""
    scene, view = pool()
    camera = ca.Camera(view.eye, view.target, width=3840, height=2160)
    return seconds(lambda: ca.render(scene, camera, spp=8, photons=count, progress=False))


def interruption(trials: int) -> float:
    """The longest delay in seconds, at moments from the scene's set-up to its passes."""
    sent, delays = [], []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    for wait in np.geomspace(0.05, 1.5, trials):
        scene, camera = glass()
        threading.Timer(wait, interrupt).start()
        try:
            ca.render(scene, camera, spp=10**6, progress=False)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - sent[-1])
    return max(delays)


def measured(case: Callable[[int], float], size: int) -> tuple[float, float]:
    return case(size), peak_megabytes()


def in_new_process(case: Callable[[int], float], size: int) -> tuple[float, float]:
    with multiprocessing.get_context("spawn").Pool(1) as workers:
        return workers.apply(measured, [case, size])


JOBS = {
    pixels: (10**4, 10**5, 10**6),
    triangles: (4 * 10**4, 4 * 10**5, 4 * 10**6),
    photons: (10**5, 10**6, 10**7),
    lights: (100, 1000, 10_000),
    samples: (40, 400, 4000),
    instances: (100, 1000, 10_000),
    cycles: (10, 100),
    large_frame: (10**8,),
}


def main() -> None:
    print(f"{machine(os.cpu_count())}.\n")
    print("| Job | Sizes | Seconds | Peak memory, MB |\n|---|---|---|---|")
    for case, sizes in JOBS.items():
        if case.__name__ in (sys.argv[1:] or [case.__name__]):
            times, peaks = zip(*(in_new_process(case, size) for size in sizes), strict=True)
            columns = ((sizes, ","), (times, ".2f"), (peaks, ".0f"))
            cells = ("; ".join(format(value, form) for value in row) for row, form in columns)
            print(f"| {case.__name__} |", *(f"{cell} |" for cell in cells), flush=True)
    if not sys.argv[1:]:
        print(f"\nCtrl-C takes up to {in_new_process(interruption, 25)[0]:.2f} s.")


if __name__ == "__main__":
    main()
