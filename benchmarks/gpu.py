"""device="cuda": an animated pool, and stills beside our CPU and Mitsuba's GPU variant."""

import argparse
import functools
import importlib.util
import itertools
import os

import numpy as np
from mitsuba_peer import Mitsuba
from scenes import MAX_DEPTH, SCENES
from timing import in_turn, seconds

import caustica as ca
from caustica import gallery
from caustica.backends.cuda.driver import gpu

STILLS = {"cornell": [256], "glass": [64], "sculpture": [32, 128]}  # 128 compiles its tape
OTHERS = [name for name in gallery.__all__ if name not in STILLS]


def wide(make):
    scene, view = make()
    return scene, ca.Camera(view.eye, view.target, view.up, view.fov_deg, 1280, 720)


def draw(scene, camera, **options):
    frame = ca.render(scene, camera, device="cuda", progress=False, **options)
    gpu().wait()
    return frame


def animation() -> None:
    print(
        "| Pool, 4 samples and 4,000,000 photons | Frames a second | Photons, maps, camera in ms |"
    )
    print("|---|---|---|")
    scene, still = wide(SCENES["pool"])

    def circling(frame):
        return ca.Camera(
            np.add(still.eye, (frame / 100, 0, 0)), still.target, width=1280, height=720
        )

    def kept(own, camera, **options):
        return draw(own, camera, keep_on_device=True, **options)

    def rgb_copied(_, **options):
        frame = kept(scene, still, **options)
        np.asarray(frame.on_device("rgb"))
        return frame

    ornate = wide(gallery.pool)
    cases = {
        "kept on the GPU": lambda _, **options: kept(scene, still, **options),
        "kept, and rgb copied to NumPy": rgb_copied,
        "all layers copied to NumPy": lambda _, **options: draw(scene, still, **options),
        "kept, with a moving camera": lambda n, **options: kept(scene, circling(n), **options),
        "the gallery's pool, kept": lambda _, **options: kept(*ornate, **options),
    }
    for name, one_frame in cases.items():
        numbers, stages = itertools.count(), []

        def frames(count, one_frame=one_frame, numbers=numbers, stages=stages):
            for n in itertools.islice(numbers, count):
                frame = one_frame(n, spp=4, photons=4_000_000, time=n / 30, seed=n)
                stages.append(frame.stats["seconds"])

        frames(3)
        rate = 90 / seconds(functools.partial(frames, 90))
        parts = (np.median([s[key] for s in stages]) for key in ("photons", "photon_map", "camera"))
        print(f"| {name} | {rate:.1f} |", ", ".join(f"{1e3 * part:.1f}" for part in parts), "|")


def beside_cpu(views) -> None:
    """views: a name, a scene's maker, a depth and a number of samples."""
    print(
        f"\n| Scene | Samples | GPU, s | {os.cpu_count()} cores, s | Ratio |\n|---|---|---|---|---|"
    )
    for name, make, depth, spp in views:
        view = wide(make)
        on_cpu = functools.partial(ca.render, *view, max_depth=depth, progress=False)
        on_cpu(spp=1)
        cpu = seconds(functools.partial(on_cpu, spp=spp))
        (own,) = in_turn(functools.partial(draw, *view, spp=spp, max_depth=depth), runs=3)
        print(f"| {name} | {spp} | {own:.3f} | {cpu:.1f} | {cpu / own:.1f} |", flush=True)


def stills() -> None:
    beside_cpu(
        (name, SCENES.get(name) or getattr(gallery, name), MAX_DEPTH.get(name), spp)
        for name, counts in STILLS.items()
        for spp in counts
    )


def others() -> None:
    """The rest of the gallery."""
    beside_cpu((name, getattr(gallery, name), None, 16) for name in OTHERS)


def beside_mitsuba() -> None:
    """Two seeds give each one's error, relative to the picture's level."""
    print("\n| Scene | Ours, s | Mitsuba, s | Ratio | Ratio at equal error | Means |")
    print("|---|---|---|---|---|---|")
    for name, integrator in (("cornell", "auto"), ("glass", "path"), ("glass", "auto")):
        scene, camera = wide(SCENES[name])
        spp, depth = STILLS[name][0], MAX_DEPTH[name]
        peer = Mitsuba(scene, camera, depth, os.cpu_count(), "cuda_ad_spectral")

        def ours(spp, seed, view=(scene, camera), depth=depth, integrator=integrator):
            return draw(*view, spp=spp, seed=seed, max_depth=depth, integrator=integrator).rgb

        own, other = in_turn(*(functools.partial(f, spp, 0) for f in (ours, peer.render)), runs=3)
        pairs = [(f(spp, 1), f(spp, 2)) for f in (ours, peer.render)]
        level = np.mean(pairs, axis=(0, 1))
        errors = [np.mean((a - b) ** 2 / (level**2 + 0.01 * level.mean() ** 2)) for a, b in pairs]
        ratios = other / own, other * errors[1] / (own * errors[0])
        means = " and ".join(f"{np.mean(pair):.4f}" for pair in pairs)
        print(
            f"| {name}, {integrator} | {own:.3f} | {other:.3f} |",
            *(f"{r:.2f} |" for r in ratios),
            f"{means} |",
        )


def main() -> None:
    parts = {part.__name__: part for part in (animation, stills, others, beside_mitsuba)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    try:
        print(f"On an {gpu().name}, at 1280 × 720.\n")
    except ca.DeviceError as error:
        print(f"Not run: {error}")
        return
    for name in parser.parse_args().parts:
        if name != "beside_mitsuba" or importlib.util.find_spec("mitsuba"):
            parts[name]()


if __name__ == "__main__":
    main()
