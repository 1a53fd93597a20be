"""Short jobs: a million rays beside embreex and Open3D, and a small new scene beside Mitsuba."""

import functools

import numpy as np
from mitsuba_peer import Mitsuba
from scenes import cornell, cornell_camera, lumpy_ball
from timing import in_turn

import caustica as ca


def million_rays() -> None:
    """Each gets float32 arrays, and gives distances, normals and ids. embreex has one thread."""
    import open3d
    from embreex import mesh_construction, rtcore_scene

    mesh, rng = lumpy_ball(501), np.random.default_rng(0)
    vertices = mesh.vertices.astype("f4")
    embree, caster = rtcore_scene.EmbreeScene(), open3d.t.geometry.RaycastingScene()
    mesh_construction.TriangleMesh(embree, vertices, mesh.faces.astype("i4"))
    caster.add_triangles(open3d.core.Tensor(vertices), open3d.core.Tensor(mesh.faces.astype("u4")))
    ours = ca.Scene(ca.Object(mesh, ca.Diffuse(0.5)))
    batches = {
        "a camera's": ca.Camera((0, -3.5, 1), (0, 0, 0), width=1000, height=1000).rays(),
        "random": (rng.uniform(-1.5, 1.5, (10**6, 3)), rng.normal(size=(10**6, 3))),
    }
    print("| Rays | caustica, s | Speed over embreex's | over Open3D's |")
    for name, batch in batches.items():
        rays = [part.reshape(-1, 3).astype("f4") for part in batch]
        assert ((embree.run(*rays) >= 0) == (ca.intersect(ours, *rays).object >= 0)).mean() > 0.9999
        own, *peers = in_turn(
            functools.partial(ca.intersect, ours, *rays),
            functools.partial(embree.run, *rays, output=1),
            functools.partial(caster.cast_rays, open3d.core.Tensor(np.hstack(rays))),
        )
        print(f"| {name} | {own:.3f} |", *(f"{peer / own:.2f} |" for peer in peers))


def small_frame(spp: int = 16) -> None:
    """The Cornell box is made anew each time. Mitsuba has its kernel compiled already."""
    camera, rng = cornell_camera(64), np.random.default_rng(0)
    scene = cornell()[0]

    def theirs() -> np.ndarray:
        return Mitsuba(scene, camera, 8, 2, "llvm_ad_spectral").render(spp, 0)

    def ours() -> ca.Frame:
        return ca.render(cornell(rng.random())[0], camera, spp=spp, max_depth=8, threads=2)

    peer, own = in_turn(theirs, ours, runs=9)
    print(f"| 64 x 64, new | Mitsuba {peer:.3f} s | caustica {own:.4f} s | {peer / own:.1f} |")


if __name__ == "__main__":
    million_rays()
    small_frame()
