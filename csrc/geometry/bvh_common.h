/* What the trees of faces share, on every device. */
#pragma once

#include "scene/tables.h"

/* Boxes grow by this share of their farthest coordinate, and rays by the same of their origin's.
 * That covers the rounding of the tests on both boxes and faces, so the tree stays watertight. */
#define BVH_PADDING 0x1p-20f

KERNEL Bounds padded_bounds(Vec3 low, Vec3 high) {
    float error_bound = BVH_PADDING * max_component(max3(abs3(low), abs3(high)));
    Vec3 pad = vec3(error_bound, error_bound, error_bound);
    return MAKE(Bounds, sub(low, pad), add(high, pad));
}

KERNEL Axes corners_of(const Scene *scene, int32_t mesh_index, int32_t part) {
    const Mesh *mesh = &scene->meshes[mesh_index];
    const Vec3 *vertices = scene->vertices + mesh->first_vertex;
    const int32_t *at = scene->faces[mesh->first_face + part].vertex;
    return MAKE(Axes, vertices[at[0]], vertices[at[1]], vertices[at[2]]);
}

KERNEL Bounds face_bounds(Axes c) {
    return MAKE(Bounds, min3(c.x, min3(c.y, c.z)), max3(c.x, max3(c.y, c.z)));
}

/* Which only light meets. */
KERNEL bool is_outlet(const Scene *scene, const Object *object) {
    return object->portal != NONE && scene->portals[object->portal].kind == PORTAL_OUTLET;
}
