/* Rays against all of the scene: surfaces, water and fields. */
#pragma once

#include "stages/device.h"
#include "stages/water.h"

KERNEL void clear_objects(Rays *rays) {
    for (int32_t i = 0, count = rays->count; i < count; i++)
        rays->object[i] = NONE;
}

KERNEL void finish_lane(const Rays *rays, Surfaces *out, int32_t i) {
    RawSurface raw = {vec3(0, 0, 0), get3(&out->normal, i), get3(&out->shading, i), vec2(0, 0),
                      get3(&out->slack, i)};
    Surface s = finish_surface(raw, negate(get3(&rays->direction, i)));
    set3(&out->normal, i, s.normal);
    set3(&out->shading, i, s.shading);
    out->margin[i] = s.margin;
}

KERNEL void find_hits(Casting casting, Rays *rays) {
    const Scene *scene = casting.scene;
    int32_t count = rays->count;
    clear_objects(rays);
    meet_surfaces(casting, rays, false);
    for (int32_t i = 0; i < scene->count.waters; i++)
        meet_water(scene, &scene->waters[i], rays, false);
    if (scene->count.fields > 0)
        meet_fields(casting, rays, false);
    for (int32_t i = 0; i < count; i++) {
        const Object *object = &scene->objects[maxi(rays->object[i], 0)];
        if (rays->object[i] != NONE && !is_water(object) && !is_field(object))
            set_raw_surface(rays, i, raw_surface_hit(scene, rays, i));
    }
    EACH_LANE (i, 0, count)
        finish_lane(rays, &rays->surfaces, i);
}

KERNEL void mark_blocked(Rays *rays, int32_t i) {
    rays->t[i] = pick(rays->object[i] == NONE, rays->t[i], -1);
}

KERNEL void mark_all_blocked(Rays *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        mark_blocked(rays, i);
}

/* Water is first, as it blocks most rays from under it at no cost. */
KERNEL void find_blockers(Casting casting, Rays *rays, bool by_water) {
    const Scene *scene = casting.scene;
    for (int32_t i = 0; by_water && i < scene->count.waters; i++) {
        clear_objects(rays);
        meet_water(scene, &scene->waters[i], rays, true);
        mark_all_blocked(rays);
    }
    meet_surfaces(casting, rays, true);
    if (scene->count.fields > 0)
        meet_fields(casting, rays, true);
}

KERNEL Casting casting_of(const Wave *wave) {
    return MAKE(Casting, .scene = wave->job->scene, .bvh = wave->job->bvh, .team = wave->team,
                .mixes_paints = true);
}

KERNEL void count_steps(Wave *wave, const Rays *rays) {
    for (int32_t i = 0; wave->job->scene->count.fields > 0 && i < rays->count; i++) {
        wave->counts.steps += rays->steps[i];
        wave->counts.unfinished += rays->is_lost[i];
    }
}

STAGE void cast_counted(Wave *wave, Casting casting, Rays *rays) {
    wave->counts.rays += rays->count;
    cast(casting, rays);
    count_steps(wave, rays);
}

STAGE void cast_shadows(Wave *wave, Rays *rays) {
    wave->counts.shadow_rays += rays->count;
    occlude(casting_of(wave), rays, true);
    count_steps(wave, rays);
}
