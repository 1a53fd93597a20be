/* A batch of rays and their hits, as a structure of arrays. */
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

/* The SurfacePoint of each ray's hit. */
typedef struct {
    Vec3Lanes position, normal, shading, error_bound;
    Lanes(float) u, v, offset_epsilon;
    Lanes(float) strain; /* of the waves, for foam; set only for hits on PART_SURFACE of water */
} SurfaceLanes;

typedef struct {
    Vec3Lanes origin, direction;
    Lanes(float) t; /* t_max; after a cast, the hit distance, or negative if occluded */
    Lanes(int32_t) object, part; /* these and u, v are as in Hit */
    Lanes(float) u, v;
    Lanes(int32_t) owner; /* the path or queue lane that the ray belongs to */
    Lanes(int32_t) steps; /* SDF marching steps; set, like is_unfinished, only if there are SDFs */
    Lanes(bool) is_unfinished; /* the march ran out of steps at t, without a hit */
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

/* Empties the batch and returns its former count. The old rays can still be read in order, provided
 * that at most one new ray is pushed for each one read. */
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
