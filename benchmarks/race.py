"""Time to equal error beside Mitsuba 3 and LuxCore, as a table and a plot.

Each renderer has its own process and they take turns, so only the ratios mean anything.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from entrants import ENTRANTS, Climb
from scenes import DISPERSIVE, MAX_DEPTH, SCENES

import caustica as ca

RESULTS = Path(__file__).parents[1] / "build" / "benchmarks"


@dataclass(frozen=True)
class Race:
    error: float  # the relative MSE to reach
    reference_spp: int
    seconds: float  # about the longest render; LuxCore's photon cache needs more to pay
    peers: tuple[str, ...]  # the best settings found for each; --peers tries others


RACES = {
    "cornell": Race(5e-4, 256, 4, ("Mitsuba RGB", "LuxCore path")),
    "glass": Race(1e-2, 64, 4, ("Mitsuba RGB", "LuxCore path")),
    "pool": Race(2e-2, 64, 16, ("LuxCore cache",)),
    "underwater": Race(5e-2, 32, 12, ("LuxCore cache", "LuxCore Metropolis")),
    "prism": Race(2e-3, 256, 3, ("Mitsuba ptracer", "LuxCore hybrid", "LuxCore Metropolis")),
    "diamond": Race(2e-1, 256, 4, ("Mitsuba path", "LuxCore hybrid")),
}


@dataclass(frozen=True)
class Curve:
    seconds: np.ndarray
    errors: np.ndarray
    apart: float  # the most by which a region of its last picture differs from the reference

    def time_to(self, error: float) -> float:
        """Between its points on log axes. Beyond them, as if 1 / error grew evenly: from zero, or
        from its first picture if that is sooner, since set-up is paid only once."""
        # A short run can miss every firefly, so an error counts only if no later one is higher.
        errors = np.maximum.accumulate(np.maximum(self.errors, 1e-12)[::-1])[::-1]
        if error < errors[-1]:
            first, last = self.seconds[[0, -1]]
            gained = max(1 / errors[-1] - 1 / errors[0], 1e-12)
            onward = last + (last - first) * (1 / error - 1 / errors[-1]) / gained
            return min(last * errors[-1] / error, onward if last > first else np.inf)
        return float(np.exp(np.interp(-np.log(error), -np.log(errors), np.log(self.seconds))))


def references(name: str) -> np.ndarray:
    """Two, each at twice the resolution, so that photons blur it half as much. Kept on disk."""
    scene, camera = SCENES[name]()
    spp, width, height = RACES[name].reference_spp, camera.width, camera.height
    fingerprint = ca.render(scene, camera, spp=1, photons=0).settings["fingerprint"]
    path = RESULTS / f"{name}-{spp}-{fingerprint}.npy"
    if not path.exists():
        fine = ca.Camera(
            camera.eye, camera.target, camera.up, camera.fov_deg, 2 * width, 2 * height
        )
        options = {"spp": spp, "max_depth": MAX_DEPTH[name], "progress": False}
        pair = [ca.render(scene, fine, seed=seed, **options).rgb for seed in (1000, 1001)]
        np.save(path, np.reshape(pair, (2, height, 2, width, 2, 3)).mean(axis=(2, 4)))
    return np.load(path)


def region_means(image: np.ndarray) -> np.ndarray:
    return image.reshape(4, len(image) // 4, 4, -1).mean(axis=(1, 3))


def judged(climbs: list[Climb], pair: np.ndarray, noise_alone: bool) -> Curve:
    """The product of the differences from two references leaves out their own noise."""
    rungs, truth = sorted(set.intersection(*map(set, climbs))), pair.mean(axis=0, dtype=float)
    seconds, errors = [], []
    for rung in rungs:
        images = np.array([climb[rung][1] for climb in climbs], float)
        if noise_alone:
            squares = (images - np.roll(images, 1, axis=0)) ** 2 / 2
        else:
            squares = (images - pair[0]) * (images - pair[1])
        errors.append(np.mean(squares / (truth**2 + 0.01)))
        seconds.append(np.median([climb[rung][0] for climb in climbs]))
    apart = np.abs(region_means(images.mean(axis=0)) / region_means(truth) - 1).max()
    return Curve(np.array(seconds), np.array(errors), apart)


def run(name: str, entrants: list[str], seconds: float, runs: int, threads: int) -> dict:
    pair, context = references(name), multiprocessing.get_context("spawn")
    pools = {entrant: ProcessPoolExecutor(1, context) for entrant in entrants}
    climbs = {entrant: [] for entrant in entrants}
    for entrant, pool in pools.items():  # Mitsuba compiles a kernel for each number of samples
        warming = seconds if entrant.startswith("Mitsuba") else 0
        if not entrant.startswith("LuxCore"):
            pool.submit(ENTRANTS[entrant], name, threads, warming, runs).result()
    for seed in range(runs):
        for entrant, pool in pools.items():
            allowed = min(seconds, 4) if entrant == "caustica" else seconds
            climb = pool.submit(ENTRANTS[entrant], name, threads, allowed, seed).result()
            climbs[entrant].append(climb)
    for pool in pools.values():
        pool.shutdown()
    last = [own[0][max(own[0])][1] for own in climbs.values()]
    ca.write_image(RESULTS / f"{name}.png", np.hstack([pair.mean(axis=0), *last]))
    # Their dispersion is an approximation, which is not held against them.
    return {
        entrant: judged(own, pair, name in DISPERSIVE and entrant != "caustica")
        for entrant, own in climbs.items()
    }


def plot(races: dict[str, dict[str, Curve]]) -> None:
    from matplotlib.figure import Figure

    rows = -(-len(races) // 3)
    figure = Figure((11, 3.2 * rows), layout="constrained")
    colors = {"caustica": "C3", "Mitsuba": "C0", "LuxCore": "C2"}
    for place, (name, curves) in enumerate(races.items()):
        axes = figure.add_subplot(rows, 3, place + 1, title=name)
        for n, (entrant, curve) in enumerate(curves.items()):
            style = {"color": colors[entrant.split()[0]], "marker": "os^vDP*X"[n % 8]}
            axes.loglog(curve.seconds, curve.errors, label=entrant, markersize=4, **style)
        axes.axhline(RACES[name].error, color="grey", linestyle=":")
        axes.set(xlabel="seconds, with set-up", ylabel="relative MSE")
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.legend(fontsize="small")
    figure.savefig(RESULTS / "race.png", dpi=90)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(RACES), help=", ".join(RACES))
    parser.add_argument("--seconds", type=float, help="about the longest render")
    parser.add_argument("--runs", type=int, default=5, help="at least 2")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--peers", nargs="*", choices=list(ENTRANTS), help="instead of the best")
    asked = parser.parse_args(arguments)
    if unknown := set(asked.scenes) - set(RACES):
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(RACES)}")
    if asked.runs < 2:
        parser.error("--runs must be at least 2, since noise is judged between runs")
    RESULTS.mkdir(parents=True, exist_ok=True)
    print("| Scene | Error | Renderer | Seconds | Over caustica's | Regions differ by |")
    print("|---" * 6 + "|")
    races = {}
    for name in asked.scenes:
        race = RACES[name]
        entrants = ["caustica", *(race.peers if asked.peers is None else asked.peers)]
        curves = races[name] = run(
            name, entrants, asked.seconds or race.seconds, asked.runs, asked.threads
        )
        for entrant, curve in curves.items():
            taken, own = curve.time_to(race.error), curves["caustica"].time_to(race.error)
            note = ", extrapolated" if taken > curve.seconds[-1] else ""
            cells = f"{taken:.3g}{note} | {taken / own:.3g} | {curve.apart:.1%}"
            print(f"| {name} | {race.error:g} | {entrant} | {cells} |", flush=True)
        plot(races)


if __name__ == "__main__":
    main()
