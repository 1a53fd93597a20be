/* A batch of rays as a structure of arrays. */
#pragma once

#include "base/lanes.h"
#include "geometry/surface.h"

typedef struct {
    ALIGNED Lanes(float) x;
    Lanes(float) y, z;
} Vec3Lanes;

KERNEL Vec3 get3(const Vec3Lanes *v, int32_t i) { return vec3(v->x[i], v->y[i], v->z[i]); }

KERNEL void set3(Vec3Lanes *v, int32_t i, Vec3 value) {
    v->x[i] = value.x;
    v->y[i] = value.y;
    v->z[i] = value.z;
}

/* The surface that each ray of a batch hit. */
typedef struct {
    Vec3Lanes position, normal, shading, error_bound;
    Lanes(float) u, v, offset_epsilon;
} SurfaceLanes;

typedef struct {
    Vec3Lanes origin, direction;
    Lanes(float) t; /* how far to look; then, how far the hit is */
    Lanes(int32_t) object, part;
    Lanes(float) u, v;
    Lanes(int32_t) owner; /* a path, or a lane of a queue */
    Lanes(int32_t) steps; /* through fields; this and the next are set if there are any */
    Lanes(bool) is_lost;  /* it ran out of them at t, and has no object */
    LaneCount count;
    SurfaceLanes surfaces;
} RayBatch;

KERNEL void push_ray(RayBatch *rays, int32_t owner, Vec3 origin, Vec3 direction, float t) {
    int32_t i = rays->count++;
    set3(&rays->origin, i, origin);
    set3(&rays->direction, i, direction);
    rays->t[i] = t;
    rays->owner[i] = owner;
}

/* Empties the batch and returns how many rays it held. They can still be read in order while at
 * most one new ray is pushed for each. */
KERNEL LaneCount drain(RayBatch *rays) {
    LaneCount count = rays->count;
    rays->count = 0;
    return count;
}

KERNEL RawSurfacePoint raw_surface_hit(const Scene *scene, const RayBatch *rays, int32_t i) {
    Hit hit = {rays->t[i], rays->object[i], rays->part[i], vec2(rays->u[i], rays->v[i])};
    return raw_surface_at(scene, hit, get3(&rays->origin, i), get3(&rays->direction, i));
}

KERNEL SurfacePoint surface_of(const RayBatch *rays, int32_t i) {
    const SurfaceLanes *s = &rays->surfaces;
    SurfacePoint at = {get3(&s->position, i), get3(&s->normal, i), get3(&s->shading, i),
                       vec2(s->u[i], s->v[i]), s->offset_epsilon[i]};
    return at;
}

KERNEL void set_raw_surface(RayBatch *rays, int32_t i, RawSurfacePoint raw) {
    SurfaceLanes *out = &rays->surfaces;
    set3(&out->position, i, raw.position);
    set3(&out->normal, i, raw.normal);
    set3(&out->shading, i, raw.shading);
    set3(&out->error_bound, i, raw.error_bound);
    out->u[i] = raw.uv.x;
    out->v[i] = raw.uv.y;
}

KERNEL int32_t material_of_hit(const Scene *scene, const RayBatch *rays, int32_t i) {
    const Object *object = &scene->objects[rays->object[i]];
    return is_field(object) ? scene->paints[object->first_paint + rays->part[i]] : object->material;
}
