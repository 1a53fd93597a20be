"""The cost of the real-time techniques, and their error against the path-traced image."""

import numpy as np
from timing import RESULTS, interleaved

import caustica as ca
from caustica import gallery
from caustica import realtime as rt

REFERENCE_SPP = 512


def courtyard() -> tuple[ca.Scene, ca.Camera]:
    """A low sun, coloured walls for interreflection, and a fence of thin bars for aliasing."""
    stone, white = ca.Diffuse((0.6, 0.55, 0.45)), ca.Diffuse(0.75)
    scene = ca.Scene(
        ca.Object(ca.Rectangle((0, 0, 0), 12), stone),
        ca.Object(ca.Box((0, 3, 1.5), (8, 0.2, 3)), white),
        ca.Object(ca.Box((3, 0, 1.5), (0.2, 6, 3)), ca.Diffuse((0.75, 0.2, 0.1))),
        ca.Object(ca.Box((0, 2.1, 2.3), (6, 1.8, 0.15)), white),
        [ca.Object(ca.Cylinder((x, 1.4, 0), (x, 1.4, 2.3), 0.13), white) for x in range(-2, 3)],
        [
            ca.Object(ca.Cylinder((x, -1.5, 0), (x, -1.5, 0.8), 0.008), ca.Diffuse(0.05))
            for x in np.arange(0.5, 2.9, 0.12)
        ],
        ca.Object(ca.Sphere((0.2, 0.2, 0.45), 0.45), ca.Diffuse((0.15, 0.35, 0.7))),
        ca.Object(ca.Box((1.9, 0.3, 0.3), 0.6), ca.Diffuse((0.2, 0.55, 0.2))),
        ca.Sun((0.8, 0.35, -0.7), 2.5),
        ca.Environment((0.2, 0.28, 0.42)),
    )
    return scene, ca.Camera((-1.8, -4.2, 1.7), (0.9, 1, 0.8), fov_deg=38)


def water_variants() -> dict[str, list[rt.Technique]]:
    lit = [rt.Ambient(), rt.ShadowMap()]
    tinted = [*lit, rt.DepthTint()]
    caustics = [*tinted, rt.CausticTexture()]
    planar = [*caustics, rt.PlanarReflection()]
    return {
        "ambient, shadow map": lit,
        "+ tint": tinted,
        "+ caustic texture": caustics,
        "and cube map": [*caustics, rt.CubeMap()],
        "or screen reflection": [*caustics, rt.ScreenSpaceReflection()],
        "or planar reflection": planar,
        "and screen refraction": [*planar, rt.ScreenSpaceRefraction()],
        "or vertex refraction": [*planar, rt.VertexRefraction()],
        "or ray refraction": [*planar, rt.RayRefraction()],
    }


def light_variants() -> dict[str, list[rt.Technique]]:
    ambient, shadows = rt.Ambient(), rt.ShadowMap()
    return {
        "ambient": [ambient],
        "ambient, contact shadows": [ambient, rt.ContactShadows()],
        "ambient, shadow volumes": [ambient, rt.ShadowVolumes()],
        "ambient, shadow map": [ambient, shadows],
        "SSAO": [ambient, shadows, rt.SSAO()],
        "traced occlusion": [ambient, shadows, rt.TracedOcclusion()],
        "SSDO": [shadows, rt.SSDO()],
        "voxel cones": [shadows, rt.VoxelConeTracing()],
        "radiosity": [shadows, rt.Radiosity()],
        "light maps": [shadows, rt.LightMaps()],
        **{
            f"light maps, {type(antialiasing).__name__}": [shadows, rt.LightMaps(), antialiasing]
            for antialiasing in (rt.MLAA(), rt.TAA(), rt.MSAA(), rt.Supersampling())
        },
    }


def report(name: str, study: rt.Study, shown: list[str]) -> None:
    print(f"\n| {name.capitalize()} | ms | Bake, ms | FLIP |\n|---|---|---|---|")
    for variant, t in study.trials.items():
        print(f"| {variant} | {t.milliseconds:.0f} | {t.bake_milliseconds:.0f} | {t.flip:.3f} |")
    RESULTS.mkdir(parents=True, exist_ok=True)
    study.plot().figure.savefig(RESULTS / f"{name}_cost.png")
    chosen = rt.Study(study.reference, {variant: study[variant] for variant in shown})
    chosen.show().save(RESULTS / f"{name}_techniques.png")


def pool_against_the_reference() -> None:
    """Each frame has a new time, so the water is tessellated and the shadow maps drawn again."""
    (scene, camera), times = gallery.pool(), iter(np.arange(1000) / 30)
    techniques = [rt.Ambient(), rt.ShadowMap(), rt.PlanarReflection(), rt.CausticTexture()]
    traced, drawn = interleaved(
        lambda: ca.render(scene, camera, spp=64, time=next(times), progress=False),
        lambda: rt.render(scene, camera, techniques, time=next(times)),
        runs=3,
    )
    print(f"The pool takes {traced:.1f} s at 64 samples, and {1e3 * drawn:.0f} ms with shadows,")
    print(f"planar reflection and a caustic texture: {traced / drawn:.0f} times faster.")


def main() -> None:
    water = rt.study(*gallery.pool(), water_variants(), spp=REFERENCE_SPP)
    report("pool", water, ["+ tint", "and screen refraction", "or vertex refraction"])
    light = rt.study(*courtyard(), light_variants(), spp=REFERENCE_SPP, frames=16)
    report("courtyard", light, ["SSAO", "voxel cones", "light maps, TAA"])
    print()
    pool_against_the_reference()  # last, so that the study pays for the bake


if __name__ == "__main__":
    main()
