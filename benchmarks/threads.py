"""Speed over one thread's, for whole renders of 640 × 360 with their pilot pass."""

import argparse
import functools
import os

from scenes import MAX_DEPTH, SCENES
from timing import interleaved

import caustica as ca


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["cornell", "glass", "pool"])
    parser.add_argument("--spp", type=int, default=8 * min(os.cpu_count(), 8))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--threads", type=int, nargs="*")
    asked = parser.parse_args()
    counts = asked.threads or [1 << n for n in range(1, os.cpu_count().bit_length())]
    print("| Scene | One thread, s |", *(f"{count} threads |" for count in counts))
    print("|---" * (2 + len(counts)) + "|")
    for name in asked.scenes:
        scene, view = SCENES[name]()
        camera = view.resized(640, 360)
        draw = functools.partial(
            ca.render, scene, camera, max_depth=MAX_DEPTH[name], progress=False
        )
        draw(spp=1)
        jobs = (functools.partial(draw, spp=asked.spp, threads=count) for count in (1, *counts))
        one, *more = interleaved(*jobs, runs=asked.runs, warm_up=0)
        print(f"| {name} | {one:.1f} |", *(f"{one / taken:.2f} |" for taken in more), flush=True)


if __name__ == "__main__":
    main()
