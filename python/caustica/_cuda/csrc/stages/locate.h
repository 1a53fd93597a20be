/* Which solids a path is in: by the surfaces that it crosses; or, where it starts or comes out of a
 * portal, by a sounding. */
#pragma once

#include "stages/cast.h"

KERNEL bool is_glass(const Scene *scene, int32_t object) {
    return scene->glass_count > 0 &&
           scene->materials[scene->objects[object].material].kind == MATERIAL_GLASS;
}

KERNEL bool is_water_inside(const Scene *scene, const Interior *in) {
    return scene->count.waters > 0 && in->count > 0 &&
           is_water(&scene->objects[in->object[in->count - 1]]);
}

KERNEL bool is_in_water(const Wave *wave, int32_t slot) {
    return is_water_inside(wave->job->scene, &wave->interiors[slot]);
}

KERNEL void cross_surface(Wave *wave, Interior *interior, int32_t object, bool entering) {
    if (!entering)
        leave(interior, object);
    else if (!enter(wave->job->scene, interior, object))
        team_fail(wave->team, STATUS_TOO_DEEP);
}

/* Whether any ray is left to cast. A ray crosses this many surfaces in a row only if rounding has
 * trapped it, in a shape too small for its distance from the others. */
#define MAX_CROSSINGS (1 << 16)

/* A wave of one gets on so fast that asking whether to stop would slow it. */
#define CASTS_PER_POLL (WAVE > 1 ? 1 : 64)

KERNEL bool goes_on(Wave *wave, Rays *rays, int32_t crossed) {
    if (crossed == MAX_CROSSINGS ||
        ((wave->depth + crossed + 1) % CASTS_PER_POLL == 0 && team_stopped(wave->team)))
        wave->counts.invalid += drain(rays);
    return rays->count > 0;
}

/* Sends ray i on from just beyond the surface that it hit. */
KERNEL void pass_through(Rays *rays, int32_t i, Surface s, float t) {
    Vec3 direction = get3(&rays->direction, i);
    push_ray(rays, rays->owner[i], step_off(s.position, s.normal, s.margin, direction), direction,
             t);
}

/* Nearly straight up, so that a point under an open sheet of water counts as in it; askew, so as
 * not to run along a face or through the edges of a grid. */
#define PROBE_DIRECTION vec3(0.0123719f, 0.0071293f, 0.9998980f)

KERNEL bool is_under_glass(const Scene *scene, Vec3 p) {
    Bounds b = scene->glass_bounds;
    Vec3 top = advance(p, PROBE_DIRECTION, 1.001f * (b.high.z - p.z));
    return p.z < b.high.z && p.x < b.high.x && p.y < b.high.y && top.x > b.low.x && top.y > b.low.y;
}

KERNEL bool same_point(Vec3 a, Vec3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

/* A sounding through an endless lattice stops once it is above all else, and out of what it has
 * entered. */
KERNEL bool is_past_endless(const Scene *scene, const Interior *entered, Vec3 p) {
    return scene->is_endless && entered->count == 0 && p.z > scene->extent.high.z;
}

/* Follows the soundings, and adds to each owner's interior what it leaves without having entered.
 */
STAGE void sound(Wave *wave, Interior *interiors) {
    const Scene *scene = wave->job->scene;
    Rays *soundings = &wave->soundings;
    for (int32_t crossed = 0; goes_on(wave, soundings, crossed); crossed++) {
        cast_counted(wave, casting_of(wave), soundings);
        for (int32_t i = 0, count = drain(soundings); i < count; i++) {
            int32_t object = soundings->object[i], owner = soundings->owner[i];
            if (object == NONE)
                continue;
            Surface s = surface_of(soundings, i);
            if (is_glass(scene, object)) {
                if (dot(s.normal, PROBE_DIRECTION) < 0)
                    cross_surface(wave, &wave->entered[owner], object, true);
                else if (!leave(&wave->entered[owner], object))
                    cross_surface(wave, &interiors[owner], object, true);
            }
            if (s.position.z < scene->glass_bounds.high.z &&
                !is_past_endless(scene, &wave->entered[owner], s.position))
                pass_through(soundings, i, s, FAR);
        }
    }
}

/* Sets the interiors of the owners of the rays in wave->moved, and empties that. Neighbours that
 * start at one point share a sounding. */
STAGE void find_interiors(Wave *wave, const Rays *rays, Interior *interiors) {
    int32_t count = wave->moved_count;
    wave->moved_count = 0;
    for (int32_t n = 0; n < count; n++) {
        Vec3 origin = get3(&rays->origin, wave->moved[n]);
        int32_t owner = rays->owner[wave->moved[n]];
        interiors[owner].count = wave->entered[owner].count = 0;
        if (is_under_glass(wave->job->scene, origin) &&
            !(n > 0 && same_point(origin, get3(&rays->origin, wave->moved[n - 1]))))
            push_ray(&wave->soundings, owner, origin, PROBE_DIRECTION, FAR);
    }
    if (wave->soundings.count == 0)
        return;
    sound(wave, interiors);
    for (int32_t n = 1; n < count; n++)
        if (same_point(get3(&rays->origin, wave->moved[n]),
                       get3(&rays->origin, wave->moved[n - 1])))
            copy_interior(&interiors[rays->owner[wave->moved[n]]],
                          &interiors[rays->owner[wave->moved[n - 1]]]);
}

/* The same for paths, with their media. */
STAGE void relocate(Wave *wave) {
    int32_t count = wave->moved_count;
    find_interiors(wave, &wave->rays, wave->interiors);
    for (int32_t n = 0; n < count; n++) {
        int32_t slot = wave->rays.owner[wave->moved[n]];
        wave->paths[slot].medium = filling(wave->job->scene, &wave->interiors[slot], 0);
    }
}

/* For the paths of the first `end` rays, which have just started. */
STAGE void locate(Wave *wave, int32_t end) {
    if (wave->job->scene->glass_count == 0)
        return;
    for (int32_t i = 0; i < end; i++)
        wave->moved[i] = i;
    wave->moved_count = end;
    relocate(wave);
}
