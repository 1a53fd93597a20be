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

KERNEL void mark_blocked(Rays *rays, int32_t i) {
    rays->t[i] = pick(rays->object[i] == NONE, rays->t[i], -1);
}

KERNEL void mark_all_blocked(Rays *rays) {
    int32_t count = rays->count;
    EACH_LANE (i, 0, count)
        mark_blocked(rays, i);
}

KERNEL void meet_waters(const Scene *scene, Rays *rays, bool any) {
    NOT_UNROLLED
    for (int32_t i = 0; i < scene->count.waters; i++) {
        meet_water(scene, &scene->waters[i], rays, any);
        if (any)
            mark_all_blocked(rays);
    }
}

KERNEL void find_hits(Casting casting, Rays *rays, Wanted wanted) {
    const Scene *scene = casting.scene;
    int32_t count = rays->count;
    bool any = wanted != FIRST_HIT;
    clear_objects(rays);
    /* For a shadow, water is first, as it blocks most rays from under it at no cost. */
    NOT_UNROLLED
    for (int turn = 0; turn < (scene->count.waters > 0 ? 2 : 1); turn++) {
        if (scene->count.waters == 0 || turn == (int)any)
            meet_surfaces(casting, rays, any);
        else if (wanted != ANY_SOLID)
            meet_waters(scene, rays, any);
    }
    if (scene->count.fields > 0)
        meet_fields(casting, rays, any);
    if (any)
        return;
    for (int32_t i = 0; i < count; i++) {
        const Object *object = &scene->objects[maxi(rays->object[i], 0)];
        if (rays->object[i] != NONE && !is_water(object) && !is_field(object))
            set_raw_surface(rays, i, raw_surface_hit(scene, rays, i));
    }
    EACH_LANE (i, 0, count)
        finish_lane(rays, &rays->surfaces, i);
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
    cast(casting, rays, FIRST_HIT);
    count_steps(wave, rays);
}

STAGE void cast_shadows(Wave *wave, Rays *rays) {
    wave->counts.shadow_rays += rays->count;
    cast(casting_of(wave), rays, ANY_HIT);
    count_steps(wave, rays);
}
