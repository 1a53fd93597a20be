/* The GPU's `cast`. The stages cast rays from a dozen places, so it is a real call, not inlined.
 * Its arguments and result are values, since taking the wavefront's address would move it from
 * registers to local memory. */
#pragma once

#include "backends/cuda/sdf_march.cuh"
#include "wavefront/cast.h"

/* What find_hits writes to one lane of a RayBatch. */
struct CastResult {
    float t;
    int32_t object, part, steps;
    SurfacePoint surface;
    float strain;
    bool is_unfinished;
};

static __device__ __noinline__ CastResult cast_one(ThreadTeam *team, Vec3 origin, Vec3 direction,
                                                   float t, HitKind wanted, bool is_light,
                                                   bool mixes_paints) {
    Scene scene = specialized_scene();
    RayBatch rays = {};
    push_ray(&rays, 0, origin, direction, t);
    find_hits({.scene = &scene, .team = team, .is_light = is_light, .mixes_paints = mixes_paints},
              &rays, wanted);
    return {rays.t[0],
            rays.object[0],
            rays.part[0],
            rays.steps[0],
            surface_of(&rays, 0),
            rays.surfaces.strain[0],
            rays.is_unfinished[0]};
}

STAGE void cast(CastContext context, RayBatch *rays, HitKind wanted) {
    if (rays->count == 0)
        return;
    CastResult hit = cast_one(context.team, get3(&rays->origin, 0), get3(&rays->direction, 0),
                              rays->t[0], wanted, context.is_light, context.mixes_paints);
    rays->t[0] = hit.t, rays->object[0] = hit.object, rays->part[0] = hit.part;
    rays->steps[0] = hit.steps, rays->is_unfinished[0] = hit.is_unfinished;
    set_raw_surface(
        rays, 0,
        {hit.surface.position, hit.surface.normal, hit.surface.shading, hit.surface.uv, {}});
    rays->surfaces.offset_epsilon[0] = hit.surface.offset_epsilon;
    rays->surfaces.strain[0] = hit.strain;
}
