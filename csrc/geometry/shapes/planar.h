/* The square [-1, 1]^2 (SHAPE_RECTANGLE) and the unit disk (SHAPE_DISK), in z = 0 and facing +z. */
#pragma once

#include "geometry/shapes/common.h"

enum { PLANAR_FACE = 2 };

KERNEL bool is_flat(ShapeKind kind) { return kind == SHAPE_RECTANGLE || kind == SHAPE_DISK; }

KERNEL ShapeHit planar_intersect(ShapeKind kind, const Object *object, Vec3d o, Vec3 d) {
    (void)object;
    float t = -(float)o.z / d.z; /* a NaN fails every test below */
    float x = (float)o.x + t * d.x, y = (float)o.y + t * d.y;
    bool inside = kind == SHAPE_DISK ? x * x + y * y <= 1 : (fabsf(x) <= 1) & (fabsf(y) <= 1);
    return shape_hit(selectf(inside & (t > 0), t, FAR), PLANAR_FACE);
}

KERNEL ShapePoint planar_project(const Object *object, int32_t part, Vec3 p) {
    (void)object, (void)part;
    return project_to_plane(p, vec3(0, 0, 1), 0);
}

KERNEL float planar_height_above(int32_t part, Vec3 hit, Vec3d p) {
    (void)part, (void)hit;
    return (float)p.z;
}

KERNEL UvMapping planar_uv_mapping(int32_t part) {
    (void)part;
    return UV_PLANAR_TOP;
}

KERNEL Vec3 planar_part_areas(ShapeKind kind) { return vec3(0, 0, kind == SHAPE_DISK ? PI : 4); }

KERNEL Vec3 planar_sample_part(ShapeKind kind, int32_t part, Vec2 u) {
    (void)part;
    Vec2 p = kind == SHAPE_DISK ? sample_disk(u) : vec2(2 * u.x - 1, 2 * u.y - 1);
    return vec3(p.x, p.y, 0);
}
