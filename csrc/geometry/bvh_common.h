/* What the CPU's and the GPU's BVHs share. */
#pragma once

#include "geometry/triangle.h"
#include "scene/objects.h"

/* A box is padded by this fraction of its largest coordinate, and a ray's slab test by the same
 * fraction of its origin's. That bounds the rounding error of both the slab and the triangle tests,
 * so traversal is conservative. */
#define BVH_PADDING POSITION_ERROR

/* Floor on a direction component in the slab test, so that its reciprocal times FAR is finite. */
#define BVH_MIN_DIRECTION 1e-18f

/* Interior nodes store their boxes as rows of planes: low x, high x, low y, high y, low z, high z.
 */
#define BVH_PLANES 6

/* A ray's slab test along one axis. It reaches the plane at coordinate c at t = c * inv_d + near on
 * entry, or + far on exit; the two offsets include the ray's error bound. */
typedef struct {
    float inv_d, near, far;
    int32_t near_row; /* of the entry planes; the exit planes are in near_row ^ 1 */
} RaySlab;

KERNEL RaySlab ray_slab(int axis, float origin, float direction, float error_bound) {
    float inv_d = 1 / copysignf(maxf(fabsf(direction), BVH_MIN_DIRECTION), direction);
    RaySlab slab = {inv_d, -origin * inv_d - error_bound * fabsf(inv_d),
                    -origin * inv_d + error_bound * fabsf(inv_d), 2 * axis + (inv_d < 0)};
    return slab;
}

KERNEL Bounds padded_bounds(Vec3 low, Vec3 high) {
    float error_bound = BVH_PADDING * max_component(max3(abs3(low), abs3(high)));
    Vec3 pad = vec3(error_bound, error_bound, error_bound);
    return MAKE(Bounds, sub(low, pad), add(high, pad));
}

KERNEL TriangleVertices triangle_vertices(const Scene *scene, int32_t mesh_index, int32_t part) {
    const Mesh *mesh = &scene->meshes[mesh_index];
    const Vec3 *vertices = scene->vertices + mesh->first_vertex;
    const int32_t *at = scene->faces[mesh->first_face + part].vertex;
    return MAKE(TriangleVertices, vertices[at[0]], vertices[at[1]], vertices[at[2]]);
}

KERNEL Bounds triangle_bounds(TriangleVertices v) {
    return MAKE(Bounds, min3(v.p0, min3(v.p1, v.p2)), max3(v.p0, max3(v.p1, v.p2)));
}

/* Only light paths hit a window's outlet, so outlets have accelerators of their own. */
KERNEL bool is_outlet(const Scene *scene, const Object *object) {
    return object->portal != NONE && scene->portals[object->portal].kind == PORTAL_OUTLET;
}
