/* Portals: where a ray that enters one comes out. Radiance goes through unchanged, so power grows
 * with the square of any zoom. */
#pragma once

#include "scene/tables.h"

/* A ray that has gone through this many in a row is lost. */
#define MAX_PORTALS 10000

KERNEL Vec3 map_point(const Similarity *mapping, Vec3 p) {
    return advance(mapping->to, transform(mapping->rotation, sub(p, mapping->from)),
                   mapping->scale_factor);
}

/* A distance beyond it; one with no end keeps none. */
KERNEL float scale_distance(float distance, float scale_factor) {
    return distance > 0.5f * FAR ? FAR : minf(distance * scale_factor, FAR);
}

/* The portal that takes a ray which has hit `object`; or NULL. */
KERNEL const Portal *portal_for(const Scene *scene, int32_t object, Vec3 direction, bool is_light) {
    if (object == NONE || scene->objects[object].portal == NONE)
        return NULL;
    const Portal *portal = &scene->portals[scene->objects[object].portal];
    bool is_open = portal->is_two_sided || dot(direction, portal->normal) < 0;
    return is_open && !(is_light && portal->kind == PORTAL_WINDOW) ? portal : NULL;
}

typedef struct {
    Vec3 origin, direction;
    float step; /* how far it has gone to get clear of the exit */
} PortalExit;

/* It keeps to its line, unless it grazes the exit. */
KERNEL PortalExit exit_portal(const Portal *portal, Vec3 point, Vec3 direction) {
    const Similarity *mapping = &portal->mapping;
    float cosine = dot(direction, portal->normal);
    Vec3 out = transform(mapping->rotation, scale(portal->normal, sign(cosine)));
    Vec3 p = map_point(mapping, point), d = normalize(transform(mapping->rotation, direction));
    float rise = portal->clearance - dot(sub(p, mapping->to), out);
    float step = rise / maxf(fabsf(cosine), 0.1f);
    PortalExit e = {advance(advance(p, d, step), out, rise - step * fabsf(cosine)), d, step};
    return e;
}

/* Whether a ray that has now gone through `count` portals in a row is back where it was after the
 * last power of two of them, which `mark` keeps. */
KERNEL bool detects_cycle(PortalExit *mark, PortalExit now, int32_t count, float tolerance) {
    bool is_back = count > 1 && length2(sub(now.origin, mark->origin)) <= square(tolerance) &&
                   length2(sub(now.direction, mark->direction)) < 1e-13f;
    if ((count & (count - 1)) == 0)
        *mark = now;
    return is_back;
}

/* Whether a ray from p within a cone about `direction` can cross the circle round a doorway.
 * `spread` is the sine of the cone's half angle. */
KERNEL bool cone_meets_disk(Vec3 p, Vec3 direction, float spread, PortalDisk door) {
    Vec3 offset = sub(door.center, p);
    float radius = 1.01f * door.radius, blur = spread + 1e-5f, across = 1 - spread * spread;
    float along = maxf(dot(offset, direction), 0);
    bool meets_ball =
        length2(advance(offset, direction, -along)) * across <= square(radius + blur * along);
    float cosine = dot(direction, door.normal), least_cosine = cosine * safe_sqrt(across) - blur;
    float t = dot(offset, door.normal) / maxf(cosine, 1e-5f);
    bool meets_circle = length2(advance(offset, direction, -t)) <=
                        square(radius + t * blur / maxf(least_cosine, 1e-5f));
    return (spread >= 1) | (meets_ball & (meets_circle | (least_cosine < 1e-5f)));
}
