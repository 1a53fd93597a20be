"""Rays a second in a whole render, beside Embree alone on rays of the same paths. One thread."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scenes import MAX_DEPTH, SCENES
from timing import interleaved, machine

import caustica as ca
from csrc.builder import CSRC, embree

FAR = 1e18  # m: the length of an unbounded ray
SPP = 8
_OFFSET = 1e-5  # m: moves a new ray off its surface, against self-intersection


@functools.cache
def _library() -> ctypes.CDLL:
    found = embree.locate()
    flags = ["-O3", "-march=native", "-shared", "-fPIC", f"-DCAUSTICA_EMBREE={found.major}"]
    paths = [f"-I{CSRC}", f"-I{found.include}", found.library, f"-Wl,-rpath,{found.library.parent}"]
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), f"{folder}/ceiling.so"
        subprocess.run(["cc", *flags, source, *paths, "-o", library], check=True)
        return ctypes.CDLL(library)


class Embree:
    """Embree's packet traversal of one mesh. ceiling.c holds one scene: the latest instance's."""

    def __init__(self, vertices: np.ndarray, faces: np.ndarray) -> None:
        self._arrays = np.vstack([vertices, np.zeros((2, 3))]).astype("f4"), faces.astype("u4")
        counts = map(ctypes.c_size_t, (len(vertices), len(faces)))
        pairs = zip((array.ctypes for array in self._arrays), counts, strict=True)
        self._width = _library().build(*(item for pair in pairs for item in pair))

    def packed(self, rays: np.ndarray) -> np.ndarray:
        """Packets from rows of origin, direction and length. A partial packet is dropped."""
        whole = rays[: len(rays) // self._width * self._width].reshape(-1, self._width, 7)
        return np.ascontiguousarray(whole.swapaxes(1, 2), np.float32)

    def cast(self, packets: np.ndarray, coherent: bool, are_shadows: bool = False) -> int:
        count = ctypes.c_long(len(packets))
        return _library().cast(packets.ctypes, count, self._width, coherent, are_shadows)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _toward_light(scene: ca.Scene, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shadow rays' directions and lengths: to the environment map, or else the last object."""
    if not scene.lights:
        corners = scene.objects[-1].shape.vertices
        offset = rng.uniform(corners.min(axis=0), corners.max(axis=0), points.shape) - points
        return np.c_[_unit(offset), 0.999 * np.linalg.norm(offset, axis=1)]
    sky = scene.lights[0].radiance.image[..., 0]
    weights = (sky * np.sin((np.arange(len(sky))[:, None] + 0.5) * np.pi / len(sky))).ravel()
    texels = rng.choice(sky.size, len(points), p=weights / weights.sum())
    theta, phi = np.array(np.unravel_index(texels, sky.shape)) * np.pi / len(sky)
    horizontal = np.sin(theta) * [-np.cos(phi), np.sin(phi)]
    return np.c_[horizontal.T, np.cos(theta), np.full(len(points), FAR)]


def paths(scene: ca.Scene, camera: ca.Camera, depth: int) -> Iterator[tuple[np.ndarray, bool]]:
    """A path tracer's rays, by depth and in pixel order, and whether they are shadow rays."""
    rng, size = np.random.default_rng(0), camera.height
    pixels = np.arange(size * size).reshape(-1, 16, size).swapaxes(1, 2).ravel().repeat(SPP)
    origins, directions = (part.reshape(-1, 3) for part in camera.rays())
    steps = directions[[1, size]] - directions[0]
    origins = origins[pixels]
    directions = _unit(directions[pixels] + rng.uniform(-0.5, 0.5, (len(pixels), 2)) @ steps)
    kinds = np.array([type(item.material) for item in scene.objects] + [None])
    for _ in range(depth):
        yield np.c_[origins, directions, np.full(len(origins), FAR)], False
        hits = ca.intersect(scene, origins, directions)
        is_diffuse, is_glass = kinds[hits.object] == ca.Diffuse, kinds[hits.object] == ca.Glass
        cosine = np.sum(hits.normal * directions, axis=1)
        normal, eta = hits.normal * -np.sign(cosine)[:, None], np.where(cosine < 0, 1.5, 1 / 1.5)
        spawned = hits.position + _OFFSET * normal
        shadows = np.c_[spawned[is_diffuse], _toward_light(scene, spawned[is_diffuse], rng)]
        yield shadows[np.sum(shadows[:, 3:6] * normal[is_diffuse], axis=1) > 0], True
        refracts = is_glass & (
            rng.random(len(eta)) > ca.optics.fresnel(abs(cosine).clip(0, 1), eta)
        )
        scattered = directions + 2 * abs(cosine)[:, None] * normal
        scattered[refracts] = ca.optics.refract(
            directions[refracts], normal[refracts], eta[refracts]
        )
        scattered[is_diffuse] = normal[is_diffuse] + _unit(rng.normal(size=(is_diffuse.sum(), 3)))
        spawned[refracts] -= 2 * _OFFSET * normal[refracts]
        alive = (is_diffuse | is_glass) & np.isfinite(scattered).all(axis=1)
        origins, directions = spawned[alive], _unit(scattered[alive])


def compare(name: str) -> None:
    scene, camera = SCENES[name]()
    meshes = [item.shape for item in scene.objects]
    firsts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = np.vstack([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)])
    peer = Embree(np.vstack([mesh.vertices for mesh in meshes]), faces)
    batches = [(peer.packed(rays), kind) for rays, kind in paths(scene, camera, MAX_DEPTH[name])]
    options = {"spp": SPP, "max_depth": MAX_DEPTH[name], "integrator": "path", "threads": 1}
    ours, theirs = interleaved(
        lambda: ca.render(scene, camera, progress=False, **options),
        lambda: [peer.cast(rays, n == 0, kind) for n, (rays, kind) in enumerate(batches)],
    )
    rate = ca.render(scene, camera, progress=False, **options).stats["rays"] / ours / 1e6
    ceiling = sum(rays[:, 0].size for rays, _ in batches) / theirs / 1e6
    print(f"| {name} | {rate:.1f} | {ceiling:.1f} | {rate / ceiling:.2f} |")


if __name__ == "__main__":
    print(f"{machine(1)}.\n")
    print("| Scene | M rays/s in a render | Embree alone | Ratio |\n|---|---|---|---|")
    compare("cornell")
    compare("glass")
