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
from caustica._cuda.driver import gpu

STILLS = {"cornell": [256], "glass": [64], "sculpture": [32, 128]}  # 128 compiles its tape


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

    cases = {
        "kept on the GPU": (scene, lambda _: still, True),
        "copied to NumPy": (scene, lambda _: still, False),
        "kept, with a moving camera": (scene, circling, True),
        "the gallery's pool, kept": (*(pair := wide(gallery.pool))[:1], lambda _: pair[1], True),
    }
    for name, (own, camera, keep) in cases.items():
        numbers, stages = itertools.count(), []

        def frames(count, own=own, camera=camera, keep=keep, numbers=numbers, stages=stages):
            for n in itertools.islice(numbers, count):
                options = {"spp": 4, "photons": 4_000_000, "time": n / 30, "seed": n}
                stages.append(draw(own, camera(n), keep_on_device=keep, **options).stats["seconds"])

        frames(3)
        rate = 30 / seconds(functools.partial(frames, 30))
        parts = (np.median([s[key] for s in stages]) for key in ("photons", "photon_map", "camera"))
        print(f"| {name} | {rate:.1f} |", ", ".join(f"{1e3 * part:.1f}" for part in parts), "|")


def stills() -> None:
    print(
        f"\n| Scene | Samples | GPU, s | {os.cpu_count()} cores, s | Ratio |\n|---|---|---|---|---|"
    )
    for name, counts in STILLS.items():
        view, depth = wide(SCENES.get(name) or getattr(gallery, name)), MAX_DEPTH.get(name)
        on_cpu = functools.partial(ca.render, *view, max_depth=depth, progress=False)
        on_cpu(spp=1)
        each = seconds(functools.partial(on_cpu, spp=32)) / 32  # the time grows evenly from here
        for spp in counts:
            (own,) = in_turn(functools.partial(draw, *view, spp=spp, max_depth=depth), runs=3)
            cpu = each * spp
            print(f"| {name} | {spp} | {own:.3f} | {cpu:.1f} | {cpu / own:.1f} |", flush=True)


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
    parts = {part.__name__: part for part in (animation, stills, beside_mitsuba)}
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
