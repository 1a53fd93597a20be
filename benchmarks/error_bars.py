"""How true the error bars of pixels and of regions are: `python -m benchmarks.error_bars --help`.

Each scene is compared with a reference of many more samples and a smaller merge kernel, whose own
error is allowed for. "covered" is the share within two standard errors, and "width" the root mean
square of the standard errors over that of the true errors. Ideally they are 95% and 1.
"""

import argparse

import numpy as np

import caustica as ca
from benchmarks.generated import generate
from caustica import gallery

REFERENCE_SAMPLES, REFERENCE_RADIUS = 8, 1 / 3  # over the most samples, and the default radius
ROUNDING = 1e-5  # of float32 sums, relative
REGIONS_ACROSS = 1, 2, 4  # grids of regions, over the whole picture


def compare(values, errors, truth, truth_error) -> tuple[float, float]:
    """The share covered, and the width."""
    difference, error = np.abs(values - truth), np.hypot(errors, truth_error)
    rounding = ROUNDING * np.abs(truth).mean() + np.finfo(np.float32).tiny
    claimed, actual = (np.linalg.norm(np.hypot(a, rounding)) for a in (error, difference))
    return np.mean(difference <= 2 * error + rounding), claimed / actual


def region_means(frame: ca.Frame) -> np.ndarray:
    """(2, regions, 3): the means, and their errors."""
    means = []
    for count in REGIONS_ACROSS:
        rows, columns = (np.arange(count + 1) * side // count for side in frame.shape[:2])
        for y, x in np.ndindex(count, count):
            means.append(
                frame.region_mean(np.s_[rows[y] : rows[y + 1], columns[x] : columns[x + 1]])
            )
    return np.swapaxes(means, 0, 1)


def measure(scene, camera, samples: list[int], seeds: int, **options) -> np.ndarray:
    """For each number of samples: the pixels' share covered and width, then the regions'."""
    options |= {"progress": False}
    radius = REFERENCE_RADIUS * ca.render(scene, camera, **options).stats["radius"] or None
    spp = REFERENCE_SAMPLES * max(samples)
    truth = ca.render(scene, camera, spp=spp, seed=seeds, photon_radius=radius, **options)
    rows = []
    for spp in samples:
        frames = [ca.render(scene, camera, spp=spp, seed=s, **options) for s in range(seeds)]
        pixels = np.swapaxes([(frame.rgb, frame.stderr) for frame in frames], 0, 1).astype(float)
        regions = np.swapaxes(list(map(region_means, frames)), 0, 1)
        rows.append(
            [*compare(*pixels, truth.rgb, truth.stderr), *compare(*regions, *region_means(truth))]
        )
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", help="the gallery's names, or seeds of generated ones")
    parser.add_argument("--spp", type=int, nargs="+", default=[1, 8, 64])
    parser.add_argument("--seeds", type=int, default=3, help="frames of each scene")
    parser.add_argument("--height", type=int, default=24)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    def show(name: str, rows: np.ndarray) -> None:
        print(
            f"{name:12}",
            *("|{:5.0%}{:6.2f}{:6.0%}{:6.2f}".format(*row) for row in rows),
            flush=True,
        )

    print(" " * 12, *(f"|{spp:>5} spp: pixel, region" for spp in args.spp))
    results = []
    for name in args.scenes or map(str, range(100)):
        drawn = generate(int(name)) if name.isdigit() else None
        scene, camera = (drawn.scene, drawn.camera) if drawn else getattr(gallery, name)()
        view = scene, camera.resized(height=args.height)
        results.append(
            measure(*view, args.spp, args.seeds, threads=args.threads, device=args.device)
        )
        show(name, results[-1])
    for summary in (np.mean, np.median, np.min, np.max):
        show(summary.__name__, summary(results, axis=0))


if __name__ == "__main__":
    main()
