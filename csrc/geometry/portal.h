/* Mapping rays through portals. Radiance is preserved, so power scales with the square of a
 * portal's scale factor. */
#pragma once

#include "scene/tables.h"

/* A ray is dropped after this many consecutive portals, which bounds the cost of an endless
 * chain. */
#define MAX_PORTALS 10000

/* Below this cosine, stepping along the ray alone would go too far to clear the exit. */
#define PORTAL_GRAZING_COSINE 0.1f

/* Squared radians within which two directions count as equal: a few float32 ulps. */
#define PORTAL_CYCLE_ANGLE2 1e-13f

/* These keep cone_intersects_disk conservative under rounding: a factor on the disk's radius, and a
 * padding of the cone's sine that is also the floor on cosines. */
#define PORTAL_DISK_PADDING 1.01f
#define PORTAL_CONE_EPSILON 1e-5f

KERNEL Vec3 map_point(const Similarity *mapping, Vec3 p) {
    return advance(mapping->to, transform(mapping->rotation, sub(p, mapping->from)),
                   mapping->scale_factor);
}

/* A distance as measured beyond a portal. An unbounded one stays FAR. */
KERNEL float scale_distance(float distance, float scale_factor) {
    return distance > 0.5f * FAR ? FAR : minf(distance * scale_factor, FAR);
}

/* The portal that teleports a ray which has hit `object`, or NULL. `is_light` marks a light
 * path. */
KERNEL const Portal *portal_for(const Scene *scene, int32_t object, Vec3 direction, bool is_light) {
    if (object == NONE || scene->objects[object].portal == NONE)
        return NULL;
    const Portal *portal = &scene->portals[scene->objects[object].portal];
    bool is_open = portal->is_two_sided || dot(direction, portal->normal) < 0;
    return is_open && !(is_light && portal->kind == PORTAL_WINDOW) ? portal : NULL;
}

typedef struct {
    Vec3 origin, direction;
    float step; /* the distance advanced along the ray to clear the exit */
} PortalExit;

/* The ray that leaves the exit, moved off it by Portal.clearance. It moves along its own line, and
 * also along the normal if it is grazing. */
KERNEL PortalExit exit_portal(const Portal *portal, Vec3 point, Vec3 direction) {
    const Similarity *mapping = &portal->mapping;
    float cosine = dot(direction, portal->normal);
    Vec3 exit_normal = transform(mapping->rotation, scale(portal->normal, sign(cosine)));
    Vec3 p = map_point(mapping, point), d = normalize(transform(mapping->rotation, direction));
    float height = portal->clearance - dot(sub(p, mapping->to), exit_normal);
    float step = height / maxf(fabsf(cosine), PORTAL_GRAZING_COSINE);
    PortalExit e = {advance(advance(p, d, step), exit_normal, height - step * fabsf(cosine)), d,
                    step};
    return e;
}

/* Brent's cycle detection: whether a ray that has passed `count` consecutive portals has returned
 * to `checkpoint`, which is updated whenever the count is a power of two. */
KERNEL bool detects_cycle(PortalExit *checkpoint, PortalExit current, int32_t count,
                          float tolerance) {
    bool has_returned =
        count > 1 && length2(sub(current.origin, checkpoint->origin)) <= square(tolerance) &&
        length2(sub(current.direction, checkpoint->direction)) < PORTAL_CYCLE_ANGLE2;
    if ((count & (count - 1)) == 0)
        *checkpoint = current;
    return has_returned;
}

/* Conservative test of whether any ray from p, in a cone about `direction`, can cross the disk.
 * `sin_angle` is the sine of the cone's half angle. */
KERNEL bool cone_intersects_disk(Vec3 p, Vec3 direction, float sin_angle, PortalDisk disk) {
    Vec3 offset = sub(disk.center, p);
    float radius = PORTAL_DISK_PADDING * disk.radius, sin_padded = sin_angle + PORTAL_CONE_EPSILON,
          cos2_angle = 1 - sin_angle * sin_angle;
    float along = maxf(dot(offset, direction), 0);
    bool hits_sphere = length2(advance(offset, direction, -along)) * cos2_angle <=
                       square(radius + sin_padded * along);
    float cosine = dot(direction, disk.normal),
          min_cosine = cosine * safe_sqrt(cos2_angle) - sin_padded;
    float t = dot(offset, disk.normal) / maxf(cosine, PORTAL_CONE_EPSILON);
    bool hits_disk = length2(advance(offset, direction, -t)) <=
                     square(radius + t * sin_padded / maxf(min_cosine, PORTAL_CONE_EPSILON));
    return (sin_angle >= 1) | (hits_sphere & (hits_disk | (min_cosine < PORTAL_CONE_EPSILON)));
}
