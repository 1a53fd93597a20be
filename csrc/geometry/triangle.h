/* Watertight ray-triangle intersection, after Woop et al. 2013. Each vertex is projected along the
 * ray independently, so triangles that share an edge compute the same edge function for it. */
#pragma once

#include "math/vector.h"

typedef struct {
    Vec3 p0, p1, p2;
} TriangleVertices;

/* x and y are axes perpendicular to the ray, and `offset` is a point relative to its origin. */
KERNEL Vec2 project_along_ray(Vec3 x, Vec3 y, Vec3 offset) {
    return vec2(dot(offset, x), dot(offset, y));
}

/* The 2D edge functions of the projected vertices, which are proportional to the barycentric
 * coordinates of the ray. */
KERNEL Vec3 edge_functions(Vec2 a, Vec2 b, Vec2 c) {
    /* An FMA would round the two products of a pair differently, and break watertightness. */
    Vec3 plus = vec3(mul_unfused(b.x, c.y), mul_unfused(c.x, a.y), mul_unfused(a.x, b.y)),
         minus = vec3(mul_unfused(b.y, c.x), mul_unfused(c.y, a.x), mul_unfused(a.y, b.x));
    return sub(plus, minus);
}

/* True if no two have opposite signs, and not all are zero. */
KERNEL bool is_inside_edges(Vec3 w) { return (min_component(w) >= 0) != (max_component(w) <= 0); }

KERNEL float intersect_plane(Vec3 point, Vec3 normal, Vec3 origin, Vec3 direction) {
    return dot(normal, sub(point, origin)) / dot(normal, direction);
}

typedef struct {
    float t;      /* FAR on a miss */
    Vec3 weights; /* unnormalised barycentric coordinates */
} TriangleHit;

/* `ray` is an orthonormal frame whose z axis is the ray's direction. */
KERNEL TriangleHit intersect_triangle(TriangleVertices v, Vec3 origin, Axes ray) {
    Vec3 w = edge_functions(project_along_ray(ray.x, ray.y, sub(v.p0, origin)),
                            project_along_ray(ray.x, ray.y, sub(v.p1, origin)),
                            project_along_ray(ray.x, ray.y, sub(v.p2, origin)));
    Vec3 normal = cross(sub(v.p1, v.p0), sub(v.p2, v.p0));
    float t = intersect_plane(v.p0, normal, origin, ray.z);
    TriangleHit hit = {selectf(is_inside_edges(w) & (t > 0), t, FAR), w};
    return hit;
}
