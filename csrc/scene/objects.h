/* What kind of shape an object has, and where it is. */
#pragma once

#include "scene/tables.h"

KERNEL bool is_mesh(const Object *object) { return object->shape >= SHAPE_MESH; }

KERNEL bool is_water(const Object *object) { return object->shape == SHAPE_WATER; }

KERNEL bool is_field(const Object *object) { return object->shape == SHAPE_FIELD; }

KERNEL Vec3 to_world(const Object *object, Vec3 local) {
    return add(object->origin, transform(object->axes, local));
}

/* The bounds of a field's surface, in world space. */
KERNEL Bounds field_bounds(const Field *field, const Object *object) {
    Vec3 low = div3(field->bounds.low, field->half);
    Vec3 high = div3(field->bounds.high, field->half);
    Bounds all = empty_bounds();
    for (int corner = 0; corner < 8; corner++) {
        Vec3 p = to_world(object, vec3(corner & 1 ? high.x : low.x, corner & 2 ? high.y : low.y,
                                       corner & 4 ? high.z : low.z));
        Vec3 error = advance(object->error_bound, abs3(p), 0x1p-20f);
        all = bounds_union(all, sub(p, error), add(p, error));
    }
    all.low = max3(all.low, vec3(-1e12f, -1e12f, -1e12f));
    all.high = min3(all.high, vec3(1e12f, 1e12f, 1e12f));
    return all;
}
