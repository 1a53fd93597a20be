"""What a sweep adds to a bare loop, the set-up of a changed scene, and the time to import."""

import functools
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scenes import lumpy_ball
from timing import seconds

import caustica as ca

CAMERA = ca.Camera((0, -3, 1.5), (0, 0, 0.3), width=64, height=64)
BACKDROP = ca.Scene(ca.Object(ca.Rectangle((0, 0, -1), 9), ca.Diffuse(0.5)), ca.Sun((1, 0, -1), 3))


def render_ball(albedo: float, spp: int) -> ca.Frame:
    ball = ca.Object(ca.Sphere((0, 0, 0), 1), ca.Diffuse(albedo))
    return ca.render(ca.Scene(BACKDROP, ball), CAMERA, spp=spp)


def overhead() -> None:
    print("| Samples | A point, ms | In memory, over a bare loop | To a store |")
    grid = {"albedo": np.linspace(0, 1, 200)}
    for spp in (4, 16):
        function, runs = functools.partial(render_ball, spp=spp), []
        for _ in range(10):
            with tempfile.TemporaryDirectory() as out:
                bare = seconds(lambda f=function: [f(albedo) for albedo in grid["albedo"]])
                sweeps = (functools.partial(ca.sweep, function, grid, o) for o in (None, out))
                runs.append((bare / 0.2, *(seconds(sweep) / bare for sweep in sweeps)))
        medians = (statistics.median(column) for column in zip(*runs[1:], strict=True))
        print(f"| {spp} |", *(f"{value:.2f} |" for value in medians))


def reuse() -> None:
    print("| A million triangles | Set-up, s |")
    mesh = lumpy_ball(500)
    changes = {
        "first": (ca.Glass(1.5), CAMERA),
        "another glass": (ca.Glass("N-SF11"), CAMERA),
        "another camera": (ca.Glass("N-SF11"), CAMERA.resized(32)),
        "a metal": (ca.Metal("gold"), CAMERA),
        "a diffuse": (ca.Diffuse(0.5), CAMERA),
    }
    for name, (material, camera) in changes.items():
        frame = ca.render(ca.Scene(BACKDROP, ca.Object(mesh, material)), camera, spp=1)
        print(f"| {name} | {frame.stats['seconds']['scene']:.4f} |")


def peak_megabytes(points: int, on_cluster: bool) -> float:
    client = None
    if on_cluster:
        from distributed import Client

        client = Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with tempfile.TemporaryDirectory() as out:
        ca.sweep(lambda i: np.full((64, 64, 3), i, np.float32), {"i": range(points)}, out, client)
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def run(*arguments: str) -> str:
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, check=True
    ).stdout


def memory() -> None:
    print("| Peak memory, MB | 1,000 points | 10,000 |")
    for place in ("here", "cluster"):
        print(f"| {place} |", *(f"{run(__file__, place, n).strip()} |" for n in ("1000", "10000")))


def importing() -> None:
    codes = ("import numpy", "import caustica", "from caustica import render")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    runs = [[seconds(functools.partial(run, "-c", code)) for code in codes] for _ in range(7)]
    for code, times in zip(codes, zip(*runs, strict=True), strict=True):
        print(f"| {code} | {1000 * statistics.median(times):.0f} ms |")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(round(peak_megabytes(int(sys.argv[2]), sys.argv[1] == "cluster")))
    else:
        overhead()
        reuse()
        memory()
        importing()
