"""Samples a second at equal depth, beside Mitsuba 3.

Each renderer has its own process and they take turns, so only the ratios mean anything.
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import numpy as np
from mitsuba_peer import Mitsuba
from race import region_means
from scenes import MAX_DEPTH, SCENES

import caustica as ca

PEER = "llvm_ad_spectral"
RENDERERS = (PEER, "llvm_ad_rgb", "path", "auto")


def prepare(renderer: str, name: str, threads: int) -> Callable[[int, int], np.ndarray]:
    scene, camera = SCENES[name]()
    if renderer.startswith("llvm"):
        return Mitsuba(scene, camera, MAX_DEPTH[name], threads, renderer).render
    options = {
        "max_depth": MAX_DEPTH[name],
        "threads": threads,
        "integrator": renderer,
        "progress": False,
    }
    return lambda spp, seed: ca.render(scene, camera, spp=spp, seed=seed, **options).rgb


def serve(renderer: str, name: str, threads: int, pipe: Connection) -> None:
    """Answers each (spp, seed) with (seconds, image). The first answer includes the set-up."""
    draw = None
    while request := pipe.recv():
        start = time.perf_counter()
        draw = draw or prepare(renderer, name, threads)
        image = draw(*request)
        pipe.send((time.perf_counter() - start, image))


def measure(name: str, spp: int, runs: int, threads: int) -> None:
    context = multiprocessing.get_context("spawn")
    pipes = {}
    for renderer in RENDERERS:
        pipes[renderer], far_end = context.Pipe()
        context.Process(target=serve, args=(renderer, name, threads, far_end), daemon=True).start()
    results: dict[str, list[tuple[float, np.ndarray]]] = {renderer: [] for renderer in RENDERERS}
    for seed in range(runs + 1):
        for renderer, pipe in pipes.items():
            pipe.send((spp, seed))
            results[renderer].append(pipe.recv())
    for pipe in pipes.values():
        pipe.send(None)

    seconds = {r: np.median([s for s, _ in results[r][1:]]) for r in RENDERERS}
    images = {r: np.array([image for _, image in results[r]]) for r in RENDERERS}
    reference = images[PEER].mean(axis=0)
    for r in RENDERERS:
        rate = spp * reference[..., 0].size / seconds[r] / 1e6
        apart = np.abs(region_means(images[r].mean(axis=0)) / region_means(reference) - 1).max()
        print(f"| {name} | {r} | {rate:.2f} | {seconds[PEER] / seconds[r]:.2f} | {apart:.2%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["cornell", "glass"])
    parser.add_argument("--spp", type=int, default=64)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=multiprocessing.cpu_count())
    arguments = parser.parse_args()
    print("| Scene | Renderer | M samples/s | Speed | Regions differ by |\n" + "|---" * 5 + "|")
    for name in arguments.scenes:
        measure(name, arguments.spp, arguments.runs, arguments.threads)


if __name__ == "__main__":
    main()
