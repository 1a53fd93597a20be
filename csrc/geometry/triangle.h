/* Where a ray meets a triangle. Each corner is projected along the ray on its own, so faces that
 * share it agree on where it is, and no ray slips between them (Woop et al. 2013). */
#pragma once

#include "math/vector.h"

/* `x` and `y` are two axes across the ray, and `offset` is from its origin. */
KERNEL Vec2 seen_along(Vec3 x, Vec3 y, Vec3 offset) { return vec2(dot(offset, x), dot(offset, y)); }

/* In proportion to the ray's barycentric coordinates, from the corners as it sees them. */
KERNEL Vec3 corner_weights(Vec2 a, Vec2 b, Vec2 c) {
    /* Both products of a pair must round alike. */
    Vec3 plus = vec3(mul_unfused(b.x, c.y), mul_unfused(c.x, a.y), mul_unfused(a.x, b.y)),
         minus = vec3(mul_unfused(b.y, c.x), mul_unfused(c.y, a.x), mul_unfused(a.y, b.x));
    return sub(plus, minus);
}

KERNEL bool is_within(Vec3 w) { return (min_component(w) >= 0) != (max_component(w) <= 0); }

KERNEL float to_plane(Vec3 point, Vec3 normal, Vec3 origin, Vec3 direction) {
    return dot(normal, sub(point, origin)) / dot(normal, direction);
}

typedef struct {
    float t; /* FAR on a miss */
    Vec3 weights;
} TriangleHit;

/* `ray` is a frame about the ray's direction. */
KERNEL TriangleHit hit_triangle(Axes corners, Vec3 origin, Axes ray) {
    Vec3 w = corner_weights(seen_along(ray.x, ray.y, sub(corners.x, origin)),
                            seen_along(ray.x, ray.y, sub(corners.y, origin)),
                            seen_along(ray.x, ray.y, sub(corners.z, origin)));
    Vec3 normal = cross(sub(corners.y, corners.x), sub(corners.z, corners.x));
    float t = to_plane(corners.x, normal, origin, ray.z);
    TriangleHit hit = {selectf(is_within(w) & (t > 0), t, FAR), w};
    return hit;
}
