/* The unit sphere. It has one part. */
#pragma once

#include "geometry/shapes/common.h"

KERNEL ShapeHit sphere_intersect(ShapeKind kind, const Object *object, Vec3d o, Vec3 d) {
    (void)kind, (void)object;
    return span_first_hit(unit_sphere_span(o, d), true, true);
}

KERNEL ShapePoint sphere_project(const Object *object, int32_t part, Vec3 p) {
    (void)object, (void)part;
    return project_to_plane(p, normalize(p), 1);
}

KERNEL float sphere_height_above(int32_t part, Vec3 hit, Vec3d p) {
    (void)part, (void)hit;
    return 0.5f * (float)(dot_d(p, p) - 1);
}

KERNEL UvMapping sphere_uv_mapping(int32_t part) {
    (void)part;
    return UV_SPHERICAL;
}

KERNEL Vec3 sphere_part_areas(ShapeKind kind) {
    (void)kind;
    return vec3(4 * PI, 0, 0);
}

KERNEL Vec3 sphere_sample_part(ShapeKind kind, int32_t part, Vec2 u) {
    (void)kind, (void)part;
    return sample_cone(u, 2);
}
