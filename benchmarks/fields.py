"""Signed distance fields: steps by marcher, the cost of many parts, and POV-Ray's isosurface.

Everything is on one thread.
"""

import functools
import shutil
import statistics
import time

import numpy as np
import povray_peer
from timing import interleaved

import caustica as ca
from caustica import sdf

LIGHT = np.array([3.0, -2, 5])
WHITE, GREY = ca.Diffuse(1), ca.Diffuse(0.5)


def view(size: int) -> ca.Camera:
    return ca.Camera((2, -2.6, 1.7), (0, 0, 0), fov_deg=34, width=size, height=size)


def in_ball(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    points = rng.normal(size=(count, 3))
    return points * rng.random((count, 1)) ** (1 / 3) / np.linalg.norm(points, axis=1)[:, None]


def metaballs(count: int, fill: float) -> sdf.Field:
    """Scattered through a ball, with `fill` times its volume in all."""
    radius = (fill / count) ** (1 / 3)
    parts = [sdf.sphere(radius).translate(p * (1 - radius / 2)) for p in in_ball(count)]
    return sdf.union(parts, smooth=0.4 * radius)


def colonnade() -> sdf.Field:
    """A detailed model: 24 fluted, twisted columns under a pierced dome."""
    flutes = [
        sdf.cylinder(0.012, 1).translate((0.045, 0, 0)).rotate((0, 0, 1), a)
        for a in range(0, 360, 60)
    ]
    column = sdf.difference(sdf.cylinder(0.045, 0.8), flutes).twist(200)
    column |= sdf.rounded_box((0.13, 0.13, 0.05), 0.01).translate((0, 0, 0.4)).mirror("z")
    columns = [column.translate((0.7, 0, -0.2)).rotate((0, 0, 1), a) for a in range(0, 360, 15)]
    dome = (sdf.sphere(0.7).shell(0.04) & sdf.plane((0, 0, -1)) & sdf.gyroid(0.2, 0.04)).translate(
        (0, 0, 0.25)
    )
    stairs = [
        sdf.cylinder(0.8 + 0.05 * i, 0.04).translate((0, 0, -0.64 - 0.04 * i)) for i in range(3)
    ]
    statue = sdf.menger(0.5).translate((0, 0, -0.35))
    return sdf.union(columns, dome, sdf.torus(0.7, 0.05).translate((0, 0, 0.25)), stairs, statue)


def marchers() -> None:
    print("| Model | Marcher | Proxy | Steps to a hit | Time, over the default's | Hits missed |")
    origins, directions = view(96).rays()
    for name, field in {"colonnade": colonnade(), "1,000 metaballs": metaballs(1000, 0.4)}.items():
        first = None
        for proxy in (True, False):
            for method in ("segment", "sphere", "relaxed", "fixed"):
                scene = ca.Scene(ca.Object(field.marched(method, proxy=proxy), WHITE))
                cast = functools.partial(ca.intersect, scene, origins, directions, threads=1)
                hits, seconds = cast(), interleaved(cast, runs=5 if proxy else 1)[0]
                first = first or (hits, seconds)
                print(
                    f"| {name} | {method} | {proxy} | {hits.steps[hits.object == 0].mean():.1f} "
                    f"| {seconds / first[1]:.1f} | {(hits.t > first[0].t + 1e-3).mean():.2%} |"
                )


def coverage(field: sdf.Field) -> float:
    return float(
        (ca.intersect(ca.Scene(ca.Object(field, GREY)), *view(96).rays()).object == 0).mean()
    )


def many_parts() -> None:
    print("| Metaballs | Parts | Coverage | Set-up, s | Render, over 10 parts' | With set-up |")
    stage = ca.Scene(
        ca.Object(ca.Rectangle((0, 0, -1.1), 50), GREY),
        ca.Sun((-0.3, 0.5, -1), 2.5),
        ca.Environment(0.3),
    )
    for name, fill in {"merged": 1.3, "porous": 0.4}.items():
        first = None
        for count in (10, 100, 1000):
            field = metaballs(count, fill)
            for _ in range(3):
                field = field.scale(np.sqrt(0.45 / coverage(field)))
            covered, start = coverage(field), time.perf_counter()
            scene = ca.Scene(stage, ca.Object(field, GREY))
            ca.intersect(scene, (0, 0, 9), (0, 0, 1), threads=1)
            set_up = time.perf_counter() - start
            draw = functools.partial(ca.render, scene, view(256), spp=16, threads=1, progress=False)
            (seconds,) = interleaved(draw, runs=3)
            first = first or (seconds, seconds + set_up)
            print(
                f"| {name} | {count:,} | {covered:.2f} | {set_up:.2f} | {seconds / first[0]:.2f} "
                f"| {(seconds + set_up) / first[1]:.2f} |"
            )


def _povray_scenes() -> dict[str, tuple[sdf.Field, str, str]]:
    """Each with the same function in POV-Ray's language, and the tighter of its two containers."""
    c, s = "cos(radians(400) * z)", "sin(radians(400) * z)"
    wave = "sin({0} * 2 * pi / 0.5) * cos({1} * 2 * pi / 0.5)"
    level = " + ".join(wave.format(*axes) for axes in ("xy", "yz", "zx"))
    centers = 0.6 * in_ball(8)
    balls = [
        "sqrt(pow(x - {}, 2) + pow(y - {}, 2) + pow(z - {}, 2)) - 0.3".format(*p) for p in centers
    ]
    x, y, z = (2 * np.pi / 0.5 * axis for axis in (sdf.x, sdf.y, sdf.z))
    gyroid = sdf.sin(x) * sdf.cos(y) + sdf.sin(y) * sdf.cos(z) + sdf.sin(z) * sdf.cos(x)
    return {
        "twisted bar": (
            sdf.box((0.9, 0.25, 1.8)).twist(400),
            f"corner(abs({c} * x + {s} * y) - 0.45, abs({c} * y - {s} * x) - 0.125, abs(z) - 0.9)",
            "box { <-0.47, -0.47, -0.901>, <0.47, 0.47, 0.901> }",
        ),
        "gyroid in a ball": (
            sdf.formula(abs(gyroid) / 20 - 0.015) & sdf.sphere(0.95),
            f"max(abs({level}) / 20 - 0.015, sqrt(x * x + y * y + z * z) - 0.95)",
            "sphere { 0, 0.951 }",
        ),
        "rippled ball": (
            sdf.sphere(0.8).displace_sine(0.12, 0.35),
            "sqrt(x * x + y * y + z * z) - 0.8 - 0.12 * "
            + " * ".join(f"sin({axis} * 2 * pi / 0.35)" for axis in "xyz"),
            "sphere { 0, 0.921 }",
        ),
        "8 metaballs": (
            sdf.union([sdf.sphere(0.3).translate(p) for p in centers], smooth=0.15),
            functools.reduce(lambda a, b: f"blend({a}, {b}, 0.15)", balls),
            "sphere { 0, 0.91 }",
        ),
    }


def beside_povray(size: int = 768) -> None:
    print("| Scene | max_gradient | POV-Ray, s | caustica, s | Speed ratio | Pixels that differ |")
    for name, (field, function, container) in _povray_scenes().items():
        draw = functools.partial(povray_peer.render, function, container, light=LIGHT)
        whole = draw(10, view(128))[1]
        gradient = next(  # the least that leaves no holes
            g
            for g in np.geomspace(0.5, 10, 28)
            if (abs(draw(g, view(128))[1] - whole) > 0.2).mean() < 5e-4
        )

        def ours(field: sdf.Field = field) -> ca.Frame:
            scene = ca.Scene(ca.Object(field, WHITE), ca.PointLight(LIGHT, np.pi))
            return ca.render(scene, view(size), spp=1, max_depth=2, threads=1, progress=False)

        runs = [(*draw(gradient, view(size)), *interleaved(ours, runs=3)) for _ in range(3)]
        theirs, seconds = (statistics.median(run[i] for run in runs) for i in (0, 2))
        scene = ca.Scene(ca.Object(field, WHITE))
        hits = ca.intersect(scene, *view(size).rays())
        points = np.nan_to_num(hits.position) + 1e-4 * hits.normal
        toward = (LIGHT - points) / np.linalg.norm(LIGHT - points, axis=-1, keepdims=True)
        lit = np.maximum((hits.normal * toward).sum(axis=-1), 0) * np.isinf(
            ca.intersect(scene, points, toward).t
        )
        differing = (abs(lit - runs[0][1]) > 0.1).mean()
        print(
            f"| {name} | {gradient:.2f} | {theirs:.2f} | {seconds:.3f} "
            f"| {theirs / seconds:.1f} | {differing:.1%} |"
        )


if __name__ == "__main__":
    marchers()
    many_parts()
    if shutil.which("povray"):
        beside_povray()
    else:
        print("POV-Ray is not installed, so it is left out.")
