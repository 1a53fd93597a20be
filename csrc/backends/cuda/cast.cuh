/* Casting a thread's ray. The stages cast from a dozen places, so this is a call. It takes and
 * gives values, since a wave whose address is taken would leave the registers. */
#pragma once

#include "backends/cuda/sdf_march.cuh"
#include "wavefront/cast.h"

struct CastResult {
    float t;
    int32_t object, part, steps;
    SurfacePoint surface;
    float strain;
    bool is_lost;
};

static __device__ __noinline__ CastResult cast_one(ThreadTeam *team, Vec3 origin, Vec3 direction,
                                                   float t, HitKind wanted, bool is_light,
                                                   bool mixes_paints) {
    Scene scene = this_scene();
    RayBatch rays = {};
    push_ray(&rays, 0, origin, direction, t);
    find_hits({.scene = &scene, .team = team, .is_light = is_light, .mixes_paints = mixes_paints},
              &rays, wanted);
    return {rays.t[0],      rays.object[0],       rays.part[0],
            rays.steps[0],  surface_of(&rays, 0), rays.surfaces.strain[0],
            rays.is_lost[0]};
}

STAGE void cast(CastContext context, RayBatch *rays, HitKind wanted) {
    if (rays->count == 0)
        return;
    CastResult s = cast_one(context.team, get3(&rays->origin, 0), get3(&rays->direction, 0),
                            rays->t[0], wanted, context.is_light, context.mixes_paints);
    rays->t[0] = s.t, rays->object[0] = s.object, rays->part[0] = s.part;
    rays->steps[0] = s.steps, rays->is_lost[0] = s.is_lost;
    set_raw_surface(rays, 0,
                    {s.surface.position, s.surface.normal, s.surface.shading, s.surface.uv, {}});
    rays->surfaces.offset_epsilon[0] = s.surface.offset_epsilon;
    rays->surfaces.strain[0] = s.strain;
}
