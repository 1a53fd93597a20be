"""Error at equal time among 2 to 10,000 lights, as relative variance times CPU seconds.

It uses only the API of 0.1, so that another release can run it: `python -m
benchmarks.generated.many_lights [KIND ...]`.
"""

import sys
import time

import numpy as np

import caustica as ca

from ..timing import machine
from .draws import Draws
from .parts import scattered_lamps

COUNTS = 2, 10, 100, 1000, 10_000
KINDS = "points", "spots", "panels", "mixed", "fog", "rooms"
SEEDS, SPP = 2, 64
_LAMPS = {"points": ("point",), "spots": ("spot",), "panels": ("panel",)}
_SPACING = 2.0  # m, between lamps
_ROOM = 8.0  # m
_DARK = 0.1  # of the mean: a darker pixel's error is taken relative to this, as in `Frame.noise`


def many_lights(kind: str, count: int, seed: int = 0) -> tuple[ca.Scene, ca.Camera]:
    """Lamps above a floor with blocks on it, seen from among them."""
    d, reach = Draws((seed, count), "grey"), _SPACING * np.sqrt(count) / 2
    lamps = scattered_lamps(d, count, reach, _LAMPS.get(kind, ("point", "spot", "panel", "globe")))
    shapes = [ca.Box((*p, 0.3), 0.6) for p in d.rng.uniform(-8, 8, (30, 2))]
    shapes.append(ca.Rectangle((0, 0, 0), 4 * reach + 40))
    if kind == "rooms":
        for x in _ROOM * (np.arange(-(reach // _ROOM) - 1, reach // _ROOM + 1) + 0.5):
            size = 2 * reach + _ROOM, 6
            shapes += [
                ca.Rectangle((x, 0, 3), size, (1, 0, 0)),
                ca.Rectangle((0, x, 3), size, (0, 1, 0)),
            ]
    fog = [ca.Fog(0.03, 0.03, top=6)] if kind == "fog" else []
    scene = ca.Scene([ca.Object(shape, ca.Diffuse(0.5)) for shape in shapes], lamps, fog)
    return scene, ca.Camera((-3, -3, 1.7), (0, 0, 0), fov_deg=45, width=32, height=24)


def variance_and_seconds(scene: ca.Scene, camera: ca.Camera) -> tuple[float, float]:
    """The variance is between two frames. The time includes the pilot pass, but not compiling."""
    options = {"threads": 1, "progress": False}
    ca.render(scene, camera, spp=1, **options)
    start = time.process_time()
    a, b = (ca.render(scene, camera, spp=SPP, seed=seed, **options).rgb[..., 1] for seed in (0, 1))
    seconds, mean = (time.process_time() - start) / 2, (a + b) / 2
    return np.mean((a - b) ** 2 / 2 / np.maximum(mean, _DARK * mean.mean()) ** 2), seconds


def main() -> None:
    print(f"Relative variance × seconds at {SPP} samples a pixel, on {machine(1)}.\n")
    print("| Lights |", " | ".join(f"{count:,}" for count in COUNTS), "|")
    print("|---" * (1 + len(COUNTS)) + "|")
    for kind in sys.argv[1:] or KINDS:
        cells = []
        for count in COUNTS:
            runs = [variance_and_seconds(*many_lights(kind, count, seed)) for seed in range(SEEDS)]
            variance, seconds = np.exp(np.log(runs).mean(axis=0))
            cells.append(f"{variance:.2g} × {seconds:.2g} = {variance * seconds:.2g}")
        print(f"| {kind} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
