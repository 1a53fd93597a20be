"""`intersect` beside embreex and Open3D: a million rays against a million triangles."""

import functools
import os

import numpy as np
from scenes import lumpy_ball
from timing import interleaved, machine

import caustica as ca


def main() -> None:
    """Each takes float32 arrays, and returns distances, normals and ids. embreex has one thread."""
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
    print(f"{machine(os.cpu_count())}.\n")
    print("| Rays | caustica, s | Speed over embreex's | over Open3D's |\n" + "|---" * 4 + "|")
    for name, batch in batches.items():
        rays = [part.reshape(-1, 3).astype("f4") for part in batch]
        assert ((embree.run(*rays) >= 0) == (ca.intersect(ours, *rays).object >= 0)).mean() > 0.9999
        own, *peers = interleaved(
            functools.partial(ca.intersect, ours, *rays),
            functools.partial(embree.run, *rays, output=1),
            functools.partial(caster.cast_rays, open3d.core.Tensor(np.hstack(rays))),
        )
        print(f"| {name} | {own:.3f} |", *(f"{peer / own:.2f} |" for peer in peers))


if __name__ == "__main__":
    main()
